package main

import (
	"io"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

func init() {
	programs["watchdog"], programs["heapdump"], programs["memstats"] = watchdog, heapdump, memstats
	programs["trim"], programs["importer"], programs["litter"] = trim, importer, litter
}

// watchdog logs every goroutine's stack, by way of runtime/pprof.
func watchdog() {
	for range 12_000 {
		go func() { select {} }()
	}
	every(700*time.Millisecond, func() {
		work.Check(pprof.Lookup("goroutine").WriteTo(io.Discard, 2)) // CULPRIT watchdog
	})
	serveEcho(quickReply)
}

type node struct{ left, right *node }

func tree(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{tree(depth - 1), tree(depth - 1)}
}

// heapdump stalls only once.
func heapdump() {
	live := tree(20)
	time.AfterFunc(*length*2/3, func() {
		debug.WriteHeapDump(work.Must(os.OpenFile(os.DevNull, os.O_WRONLY, 0)).Fd()) // CULPRIT heapdump
	})
	offer(quickReply)
	runtime.KeepAlive(live)
}

// memstats stops the world often, and briefly.
func memstats() {
	every(50*time.Millisecond, func() { runtime.ReadMemStats(new(runtime.MemStats)) })
	offer(quickReply)
}

// trim forces collections of a large heap, which its requests must help with.
func trim() {
	live := tree(23)
	every(700*time.Millisecond, func() {
		debug.FreeOSMemory() // CULPRIT trim
	})
	serveHTTP(func(http.ResponseWriter, *http.Request) { tree(11) })
	runtime.KeepAlive(live)
}

// importer makes garbage fast beside a large heap.
func importer() {
	live := tree(22)
	var garbage atomic.Value
	every(5*time.Millisecond, func() {
		garbage.Store(make([]*node, 1<<17)) // CULPRIT importer
	})
	offer(func(int) { tree(8) })
	runtime.KeepAlive(live)
}

// litter collects all the time, but its heap is small.
func litter() { offer(func(int) { tree(10) }) }
