package main

import (
	"crypto/sha512"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

// In these programs, the line at which requests wait is not the line that makes them wait.
func init() {
	programs["wholefile"] = wholefile
	programs["pieces"] = pieces
	programs["recompute"] = recompute
	programs["nudge"] = nudge
	programs["chain"] = chain
	programs["nested"] = nested
	programs["crowded"] = crowded
	programs["limiter"] = limiter
}

// collectOften serves requests beside a collection every 50 ms, each of which must stop the world.
func collectOften() {
	every(50*time.Millisecond, runtime.GC)
	offer(quickReply)
}

// wholefile copies a large file in one call, which the runtime cannot interrupt.
func wholefile() {
	file := make([]byte, 256<<20)
	every(500*time.Millisecond, func() {
		copy(file, file[1:]) // CULPRIT wholefile
	})
	collectOften()
}

// pieces works on a large file too, but a little at a time.
func pieces() {
	file := make([]byte, 32<<20)
	every(500*time.Millisecond, func() {
		hash := sha512.New()
		for piece := range slices.Chunk(file, 64<<10) {
			work.Must(hash.Write(piece))
		}
	})
	collectOften()
}

// wakeWorkers has a broadcast wake twice as many workers as there are Ps.
func wakeWorkers(job func()) {
	changed := sync.NewCond(new(sync.Mutex))
	for range 2 * runtime.GOMAXPROCS(0) {
		go func() {
			for {
				changed.L.Lock()
				changed.Wait()
				changed.L.Unlock()
				job()
			}
		}()
	}
	every(600*time.Millisecond, changed.Broadcast)
	offer(quickReply)
}

// recompute's workers each compute for long, so the line that wakes them is not the one to change.
func recompute() {
	wakeWorkers(func() {
		runtime.KeepAlive(work.Mix(1, 20_000_000)) // CULPRIT recompute
	})
}

// nudge wakes the same workers for very little.
func nudge() { wakeWorkers(func() { compute(100 * time.Microsecond) }) }

// serveBehindTwoLocks has half of its requests hold an outer lock while they take the inner one.
func serveBehindTwoLocks(inner *sync.Mutex) {
	var outer sync.Mutex
	offer(func(i int) {
		if i%2 == 0 {
			outer.Lock()
			defer outer.Unlock()
		}
		inner.Lock()
		defer inner.Unlock()
		quickReply(i)
	})
}

// chain keeps the inner lock for long. The outer one is then held for as long, through no fault of its own.
func chain() {
	var inner sync.Mutex
	every(600*time.Millisecond, func() {
		inner.Lock()                      // CULPRIT chain
		time.Sleep(50 * time.Millisecond) // CULPRIT chain
		inner.Unlock()                    // CULPRIT chain
	})
	serveBehindTwoLocks(&inner)
}

// nested takes the same locks, and nobody keeps either.
func nested() { serveBehindTwoLocks(new(sync.Mutex)) }

// startJobs has a rare request start many jobs in the background.
func startJobs(job func()) {
	offer(func(i int) {
		if i%700 == 300 {
			for range 60 {
				go job() // CULPRIT crowded
			}
		}
		quickReply(i)
	})
}

// crowded lets all of its jobs run at once.
func crowded() { startJobs(func() { compute(2 * time.Millisecond) }) }

// limiter follows the advice for crowded. Its jobs now wait for long, and its requests do not.
func limiter() {
	slots := make(chan struct{}, max(runtime.GOMAXPROCS(0)-1, 1))
	startJobs(func() {
		slots <- struct{}{}
		compute(2 * time.Millisecond)
		<-slots
	})
}
