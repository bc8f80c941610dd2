// Command yamux ships log lines from several streams over one connection with HashiCorp's Yamux.
package main

import (
	"bufio"
	"fmt"
	"io"
	"runtime"

	"github.com/hashicorp/yamux"

	"github.com/schedtax/schedtax/accuracy/internal/loopback"
	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const streams = 4

func main() {
	work.Main("buffer the writes, or use one P at a light load", func(fixed bool) uint64 {
		if fixed && work.Light() {
			runtime.GOMAXPROCS(1)
		}
		near, far := loopback.Pair()
		client, server := work.Must(yamux.Client(near, nil)), work.Must(yamux.Server(far, nil))
		total := make(chan uint64)
		go func() {
			total <- work.Sum(streams, func(uint64) (sum uint64) {
				for lines := bufio.NewScanner(work.Must(server.Accept())); lines.Scan(); {
					sum += work.Mix(uint64(len(lines.Bytes())), 100)
				}
				return sum
			})
		}()
		var logs [streams]io.WriteCloser
		var buffers [streams]*bufio.Writer
		for i := range logs {
			logs[i] = work.Must(client.Open())
			buffers[i] = bufio.NewWriter(logs[i])
		}
		work.Load(streams, 150_000, func(stream int, i uint64) uint64 {
			log := work.If[io.Writer](fixed && !work.Light(), buffers[stream], logs[stream])
			work.Must(fmt.Fprintf(log, "request %d served\n", i)) // CULPRIT
			return 0
		})
		for i, log := range logs {
			work.Check(buffers[i].Flush())
			work.Check(log.Close())
		}
		return <-total
	})
}
