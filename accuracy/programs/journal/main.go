// Command journal writes each short record straight to its file.
package main

import (
	"bufio"
	"fmt"
	"io"
	"os"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const records = 1_000_000

func main() {
	work.Main("write through a buffer", func(fixed bool) (sum uint64) {
		file := work.Must(os.CreateTemp("", "journal"))
		defer os.Remove(file.Name())
		defer file.Close()
		buffer := bufio.NewWriterSize(file, 64<<10)
		out := work.If[io.Writer](fixed, buffer, file)
		for i := range uint64(records) {
			sum += uint64(work.Must(fmt.Fprintln(out, work.Mix(i, 200)))) // CULPRIT
		}
		work.Check(buffer.Flush())
		return sum
	})
}
