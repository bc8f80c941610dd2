// Command programs holds the programs of the delay benchmark, and runs the one
// that it is named. Each prints how late its own requests were answered.
// "CULPRIT name" marks the lines that a right finding may name.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"runtime"
	"runtime/trace"
	"slices"
	"time"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

var programs = map[string]func(){}

var length = flag.Duration("for", 4*time.Second, "how long to offer requests")

func main() {
	traceFile := flag.String("trace", "", "write an execution trace to this file")
	flag.Parse()
	run := programs[flag.Arg(0)]
	if run == nil {
		log.Fatal("name one of ", slices.Sorted(maps.Keys(programs)))
	}
	if *traceFile != "" {
		work.Check(trace.Start(work.Must(os.Create(*traceFile))))
		defer trace.Stop()
	}
	run()
}

// compute uses the CPU for about d.
//
//go:noinline
func compute(d time.Duration) { runtime.KeepAlive(work.Mix(1, int(d/2))) }

func quickReply(int) { compute(50 * time.Microsecond) }

// every runs a chore in the background.
func every(period time.Duration, chore func()) {
	go func() {
		for range time.Tick(period) {
			chore()
		}
	}()
}

func printLatency(took []time.Duration) {
	slices.Sort(took)
	fmt.Printf("p99_seconds=%f max_seconds=%f\n", took[len(took)*99/100].Seconds(), took[len(took)-1].Seconds())
}
