package examples

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/schedtax/schedtax/batch"
)

func writeEachLine(out *os.File, lines []string) error {
	for _, line := range lines {
		if _, err := out.WriteString(line); err != nil { // a call each
			return err
		}
	}
	return nil
}

func writeBuffered(out *os.File, lines []string) error {
	buffer := bufio.NewWriter(out)
	for _, line := range lines {
		if _, err := buffer.WriteString(line); err != nil {
			return err
		}
	}
	return buffer.Flush()
}

func writeInBatches(ctx context.Context, out *os.File, lines []string) error {
	batcher := batch.New(func(lines []string) error {
		_, err := out.WriteString(strings.Join(lines, ""))
		return err
	}, batch.Limits{})
	for _, line := range lines { // any goroutine may call Add
		if _, err := batcher.Add(ctx, line); err != nil {
			return errors.Join(err, batcher.Close())
		}
	}
	return batcher.Close()
}
