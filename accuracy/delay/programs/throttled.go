package main

import (
	"runtime"
	"sync"
	"time"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

func init() {
	programs["limited"], programs["sidecar"], programs["neighbours"], programs["roomy"] = limited, sidecar, neighbours, roomy
	programs["spin"] = func() {
		for end := time.Now().Add(*length); time.Now().Before(end); {
			compute(time.Millisecond)
		}
	}
}

// limited needs a little more than its quota for the requests alone, in bursts.
func limited() {
	offer(func(i int) {
		if i%1000 < 200 {
			compute(800 * time.Microsecond)
		}
	})
}

// sidecar would leave a P free, but one background goroutine uses the quota up.
func sidecar() {
	every(700*time.Millisecond, func() { compute(120 * time.Millisecond) })
	serveEcho(quickReply)
}

// neighbours shares its CPUs with other processes.
func neighbours() {
	var wg sync.WaitGroup
	for range 8 * runtime.NumCPU() {
		wg.Go(func() { work.Check(self("spin").Run()) })
	}
	offer(func(int) { compute(200 * time.Microsecond) })
	wg.Wait()
}

// roomy has a quota, and stays far within it.
func roomy() { offer(quickReply) }
