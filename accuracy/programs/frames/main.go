// Command frames makes a new 64 kB buffer for every small frame that it encodes.
package main

import (
	"bufio"
	"hash/crc32"
	"runtime"
	"strconv"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const (
	frames     = 100_000
	bufferSize = 64 << 10
)

func main() {
	work.Main("reuse one buffer for each client", func(fixed bool) uint64 {
		buffers := make([]*bufio.Writer, runtime.GOMAXPROCS(0))
		return work.Load(len(buffers), frames, func(client int, i uint64) uint64 {
			if !fixed || buffers[client] == nil {
				buffers[client] = bufio.NewWriterSize(nil, bufferSize) // CULPRIT
			}
			checksum := crc32.NewIEEE()
			out := buffers[client]
			out.Reset(checksum)
			work.Must(out.WriteString(strconv.FormatUint(work.Mix(i, 2500), 10)))
			work.Check(out.Flush())
			return uint64(checksum.Sum32())
		})
	})
}
