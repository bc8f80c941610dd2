package perf

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

// TestWindowsCountTheWaitsOfManyThreads simulates a process whose busy threads each resume a goroutine
// every 25 µs. Arming a thread takes 10 µs, and a thread has hits for 16 resumptions.
func TestWindowsCountTheWaitsOfManyThreads(t *testing.T) {
	const period, arming, resumptions = 25 * µs, 10 * µs, 16
	parked := at("runtime.gopark", "runtime.chanrecv", "main.serve")
	for _, machine := range []struct{ threads, busy int }{{6, 2}, {48, 40}, {80, 64}, {300, 256}, {300, 64}} {
		random := rand.New(rand.NewPCG(1, 2))
		groups := grouper{random: random}
		o := new(observed)
		threads := make([]int, machine.threads)
		for i := range threads {
			threads[i] = i
		}
		const windows = 200
		for range windows {
			group := groups.choose(threads)
			w := window{threads: len(threads), armed: len(group), to: longestWindow}
			for i, thread := range group {
				w.from = time.Duration(i) * arming
				if thread >= machine.busy {
					continue
				}
				next := w.from + time.Duration(random.Int64N(int64(period)))
				for range resumptions {
					// The event between two hits keeps their distance from being taken for a hit's cost.
					w.events = append(w.events,
						event{kind: resumed, thread: thread, g: random.Uint64(), at: next, stack: parked},
						event{kind: threadRan, thread: thread, at: next + 1})
					next += period
				}
				w.to = min(w.to, next-period)
			}
			groups.learn(w)
			o.addWindow(w)
		}
		var waits int64
		for _, w := range o.waits {
			waits += w.Count
		}
		watched := time.Duration(len(o.windows)) * longestWindow
		got := float64(waits) / watched.Seconds()
		want := float64(machine.busy) / period.Seconds()
		if watched < windows*longestWindow*3/4 || math.Abs(got/want-1) > 0.15 {
			t.Errorf("%+v: %.0f waits a second in %s, want %.0f", machine, got, watched, want)
		}
	}
}
