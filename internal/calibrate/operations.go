package calibrate

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"
)

// The prices from which conclusions are drawn.
const (
	nameSwitch        = "goroutine-switch"
	nameStart         = "goroutine-start"
	nameStartAcross   = "goroutine-start-across-ps"
	nameHandoff       = "channel-handoff"
	nameHandoffAcross = "channel-handoff-across-ps"
)

const (
	// idlingSteps of work last long enough for another P to go back to sleep.
	idlingSteps = 100_000
	// heldSteps of work are done under the contended lock.
	heldSteps = 100
	// burst bounds the goroutines and timers that exist at once.
	burst = 1000
)

// newMeters returns the operations that can be measured on procs Ps.
func newMeters(procs int) (meters []*meter, closeAll func(), err error) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("opening the null device, to time a system call: %w", err)
	}
	all := []*meter{
		{name: nameSwitch, what: "two goroutines yield to each other on one P", published: 54, procs: 1, run: yield},
		{name: nameStart, what: "start, run and exit, in bursts", published: 400, procs: procs, run: startInBursts},
		{name: nameStartAcross, what: "the same, when each wakes an idle P", procs: max(procs, 2), run: startOnIdleP, padding: idlingSteps},
		{name: nameHandoff, what: "unbuffered, on one P", procs: 1, run: handOff},
		{name: nameHandoffAcross, what: "to a receiver on an idle P", procs: max(procs, 2), run: handOffToIdleP, padding: idlingSteps},
		{name: "select", what: "a hand-off on one P, with two cases at each end", procs: 1, run: handOffBySelect},
		{name: "timer", what: "make, arm and stop", procs: 1, run: armAndStop},
		{name: "timer-fired", what: "make, arm and let fire, in bursts", procs: procs, run: armAndFire},
		{name: "contended-lock", what: "lock and unlock, four goroutines a P", procs: max(procs, 2), run: contend, padding: heldSteps},
		{name: "syscall", what: "a write to the null device", procs: 1, run: func(n int) { writeTo(null, n) }},
		{name: "thread-switch", what: "a hand-off between two locked OS threads", published: 3500, procs: procs, run: switchThreads},
	}
	for _, m := range all {
		if m.procs <= procs {
			meters = append(meters, m)
		}
	}
	return meters, func() { null.Close() }, nil
}

// together runs each function on a goroutine of its own, and waits for them.
func together(fs ...func()) {
	var wg sync.WaitGroup
	for _, f := range fs {
		wg.Go(f)
	}
	wg.Wait()
}

// saturate keeps every P busy.
func saturate(n int) {
	together(slices.Repeat([]func(){func() { work(n) }}, runtime.GOMAXPROCS(0))...)
}

func yield(n int) {
	half := func() {
		for range n / 2 {
			runtime.Gosched()
		}
	}
	together(half, half)
}

// inBursts calls start n times, each with a function to call when it is done.
func inBursts(n int, start func(done func())) {
	var wg sync.WaitGroup
	done := wg.Done
	for ; n > 0; n -= burst {
		wg.Add(min(n, burst))
		for range min(n, burst) {
			start(done)
		}
		wg.Wait()
	}
}

func startInBursts(n int) {
	inBursts(n, func(done func()) { go done() })
}

func startOnIdleP(n int) {
	inBursts(n, func(done func()) {
		go done()
		work(idlingSteps)
	})
}

// rally passes a token to and fro n times. Each pass parks one goroutine and
// readies the other. Both ends first call enter.
func rally(n int, enter func() (leave func())) {
	ping, pong := make(chan int), make(chan int)
	together(func() {
		defer enter()()
		for i := range n / 2 {
			ping <- i
			<-pong
		}
	}, func() {
		defer enter()()
		for range n / 2 {
			pong <- <-ping
		}
	})
}

func handOff(n int) {
	rally(n, func() func() { return func() {} })
}

func switchThreads(n int) {
	rally(n, func() func() {
		runtime.LockOSThread()
		return runtime.UnlockOSThread
	})
}

// handOffToIdleP keeps the sender busy. If it waited instead, the receiver
// would simply run next on the sender's P.
func handOffToIdleP(n int) {
	items := make(chan int, burst)
	together(func() {
		for i := range n {
			items <- i
			work(idlingSteps)
		}
	}, func() {
		for range n {
			<-items
		}
	})
}

func handOffBySelect(n int) {
	ping := make(chan int)
	pong := make(chan int)
	never := make(chan struct{})
	send := func(c chan int) {
		select {
		case c <- 1:
		case <-never:
		}
	}
	receive := func(c chan int) {
		select {
		case <-c:
		case <-never:
		}
	}
	together(func() {
		for range n / 2 {
			send(ping)
			receive(pong)
		}
	}, func() {
		for range n / 2 {
			receive(ping)
			send(pong)
		}
	})
}

// armAndStop uses AfterFunc, as contexts do. A timer with a channel enters the
// P's heap only while a goroutine waits on it.
func armAndStop(n int) {
	for range n {
		time.AfterFunc(time.Hour, func() {}).Stop()
	}
}

func armAndFire(n int) {
	inBursts(n, func(done func()) { time.AfterFunc(time.Microsecond, done) })
}

func contend(n int) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	workers := 4 * runtime.GOMAXPROCS(0)
	for worker := range workers {
		wg.Go(func() {
			for i := worker; i < n; i += workers {
				mu.Lock()
				work(heldSteps)
				mu.Unlock()
			}
		})
	}
	wg.Wait()
}

func writeTo(null *os.File, n int) {
	one := []byte{0}
	for range n {
		_, _ = null.Write(one) // a failed call enters the kernel all the same
	}
}
