//go:build amd64 || arm64

package perf

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// These are the sizes of the rings, in pages. The kernel wants powers of two.
const (
	cpuClockPages = 16
	threadPages   = 8
	// A ring of fewer pages than this would not hold one tick's samples.
	fewestPages = 2
)

// openClocks prefers a clock on each CPU, which takes more privilege. A thread's own must be set again at
// each of its switches. If the limit on locked memory leaves no room for all the rings, it tries smaller ones.
// It never settles for some of the threads, since they would be billed for the CPU of the others.
func (w *watcher) openClocks(cpus []int) error {
	for w.shrink = 0; threadPages>>w.shrink >= fewestPages; w.shrink++ {
		w.closeClocks()
		w.unwatched = nil
		w.openCPUClocks(cpus)
		if w.unwatched == nil {
			w.followThreads()
		}
		if !errors.Is(w.unwatched, errLockedMemory) {
			break
		}
	}
	if len(w.clocks) == 0 || errors.Is(w.unwatched, errLockedMemory) {
		return w.unwatched
	}
	return nil
}

func (w *watcher) openCPUClocks(cpus []int) {
	for _, cpu := range cpus {
		clock, err := openClock(-1, cpu, cpuClockPages>>w.shrink)
		if err == nil {
			w.clocks[cpu] = clock
			w.perCPU = true
		} else if w.perCPU || errors.Is(err, errLockedMemory) {
			w.unwatched = err
		}
	}
}

func (w *watcher) closeClocks() {
	for _, clock := range w.clocks {
		clock.close()
	}
	clear(w.clocks)
}

// ringPages keeps the rings of a few hundred threads within the usual limit on locked memory.
func (w *watcher) ringPages(threads int) int {
	const manyThreads = 64
	pages := threadPages >> w.shrink
	if threads > manyThreads {
		pages /= 2
	}
	return max(pages, fewestPages)
}

// followThreads opens clocks on new threads, and closes those of threads that have ended.
func (w *watcher) followThreads() {
	if w.perCPU {
		return
	}
	ids := w.threads()
	for id, clock := range w.clocks {
		if !slices.Contains(ids, id) {
			clock.close()
			delete(w.clocks, id)
		}
	}
	for _, id := range ids {
		if w.clocks[id] != nil {
			continue
		}
		if clock, err := openClock(id, -1, w.ringPages(len(ids))); err == nil {
			w.clocks[id] = clock
		} else if !errors.Is(err, unix.ESRCH) {
			w.unwatched = err
		}
	}
}

// sample takes one tick's samples. The threads' clocks run only for the given part of it, and faster to make up.
func (w *watcher) sample(duty float64) {
	const shortestPeriod, shortestBurst = 100 * time.Microsecond, time.Millisecond
	set := func(period time.Duration) {
		for _, clock := range w.clocks {
			clock.sampleEvery(period)
		}
	}
	if burst := time.Duration(min(duty, 1) * float64(tick)); w.perCPU || rand.N(shortestBurst) > burst {
		time.Sleep(tick)
	} else {
		// All samples have one price, so a short burst must not give many more than a whole tick would.
		set(max(threadPeriod*burst/tick, shortestPeriod))
		time.Sleep(max(burst, shortestBurst))
		if burst < tick {
			set(0)
			time.Sleep(tick - burst)
		}
	}
	for _, clock := range w.clocks {
		w.drain(clock)
	}
}

// watchWindow sets breakpoints for a moment. They are not kept, since even those that are off slow a thread's switches.
func (w *watcher) watchWindow() {
	threads := w.threads()
	group := w.groups.choose(threads)
	// A busy thread soon uses up its hits, so it comes last.
	slices.SortFunc(group, func(a, b int) int { return cmp.Compare(w.lastSample[a], w.lastSample[b]) })
	var rings []*ring
	var full []unix.PollFd
	for _, id := range group {
		r, err := openBreakpoints(id, w.addresses, w.ringPages(len(group)))
		if err == nil {
			rings = append(rings, r)
			full = append(full, unix.PollFd{Fd: int32(r.events[0]), Events: unix.POLLIN})
		} else if !errors.Is(err, unix.ESRCH) {
			w.noBreakpoints = err
		}
	}
	w.open = window{firstArmed: now() - w.began, armed: len(group), threads: len(threads)}
	for _, r := range rings {
		w.open.from = now() - w.began
		_ = r.turnOn(resumed)
	}
	_, _ = unix.Poll(full, int(longestWindow/time.Millisecond))
	w.open.to = now() - w.began
	for _, r := range slices.Backward(rings) {
		_ = unix.IoctlSetInt(r.events[0], unix.PERF_EVENT_IOC_DISABLE, 0)
	}
	for _, r := range slices.Backward(rings) {
		overflowed := r.isFull()
		w.drain(r)
		if n := len(w.open.events); overflowed && n > 0 {
			// Nothing is known of this thread after its last record, so the window ends there.
			w.open.to = min(w.open.to, w.open.events[n-1].at)
		}
		r.close()
	}
	if len(rings) > 0 {
		w.groups.learn(w.open)
		w.addWindow(w.open)
	}
	// Switching threads loads the debug registers, and setting them up interrupts the busy ones.
	// Each costs about a hit.
	w.spent += time.Duration(len(w.open.events)+windowHits/2) * w.hitCost()
}

func (w *watcher) drain(r *ring) {
	r.drain(func(record uint32, flags uint16, body []byte) {
		switch record {
		case unix.PERF_RECORD_SAMPLE:
			if half(body, 0) == uint64(w.process) { // a CPU's clock samples every process
				w.addSample(r, parseSample(body), isInKernel(flags))
			}
		case unix.PERF_RECORD_LOST:
			w.lost += lostCount(body)
		case unix.PERF_RECORD_SWITCH:
			e := event{kind: threadRan, thread: r.thread, at: time.Duration(word(body, 1)) - w.began}
			if flags&unix.PERF_RECORD_MISC_SWITCH_OUT_PREEMPT != 0 {
				e.kind = threadPreempted
			} else if flags&unix.PERF_RECORD_MISC_SWITCH_OUT != 0 {
				e.kind = threadSlept
			}
			w.open.events = append(w.open.events, e)
		}
	})
}

func (w *watcher) addSample(r *ring, s sample, inKernel bool) {
	e := event{kind: sampled, thread: s.thread, at: s.at - w.began}
	point := slices.Index(w.addresses, s.pc)
	// A sample at a breakpoint is the cost of its hit, and not the program's.
	if s.breakpoint == 0 && (point < 0 || !inKernel && e.at > w.open.to) {
		e.stack = w.name(s.registers, s.callers, inKernel)
		w.lastSample[s.thread] = s.at
		w.keep(e)
	}
	if s.breakpoint == 0 || point < 0 {
		return
	}
	e.kind = kind(point)
	switch e.kind {
	case resumed:
		// BX is the start of a new goroutine's function, or else a return address.
		e.g = s.g
		s.pc = s.bx
		if f := w.find(s.pc - w.bias); f != nil && f.entry != s.pc-w.bias {
			s.pc--
		}
	case readied:
		w.someP = s.ax
		e.g = s.bx
	}
	e.stack = w.name(s.registers, s.callers, false)
	w.open.events = append(w.open.events, e)
	r.hits[e.kind]++
	if r.hits[e.kind] == hitLimits[e.kind] {
		w.open.to = min(w.open.to, e.at)
	}
}
