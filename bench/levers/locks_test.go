package levers

import (
	"bufio"
	"io"
	"log"
	"log/slog"
	"math/rand"
	randv2 "math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// logFile needs no lock for its buffer, since the logger holds its own while it writes.
func logFile(b *testing.B, buffered bool) io.Writer {
	file, err := os.Create(filepath.Join(b.TempDir(), "log"))
	must(b, err)
	b.Cleanup(func() { file.Close() })
	if buffered {
		return bufio.NewWriterSize(file, 64<<10)
	}
	return file
}

func bufferedLog(b *testing.B, pulled bool) func(int) error {
	logger := log.New(logFile(b, pulled), "", log.LstdFlags)
	return repeat(1000, func() error { return logger.Output(1, "served a request") })
}

func bufferedSlog(b *testing.B, pulled bool) func(int) error {
	logger := slog.New(slog.NewTextHandler(logFile(b, pulled), nil))
	return repeat(1000, func() error {
		logger.Info("served a request", "status", 200)
		return nil
	})
}

func sharedRandom(b *testing.B, pulled bool) func(int) error {
	b.Setenv("GODEBUG", "randseednop=0") // Seed works as it does in a module older than Go 1.24
	rand.Seed(1)                         //nolint:staticcheck // it is what puts the functions behind one lock
	draw := map[bool]func() int64{false: rand.Int63, true: randv2.Int64}[pulled]
	return repeat(50_000, func() error {
		draw()
		return nil
	})
}
