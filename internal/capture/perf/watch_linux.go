//go:build amd64 || arm64

package perf

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/cgroup"
	"github.com/schedtax/schedtax/internal/capture/recording"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// tick is how often the rings are emptied and new threads are looked for.
	tick = 40 * time.Millisecond
	// budget is the share of the target's CPU that the breakpoints may add. The threads' clocks may add half as much.
	budget = 0.012
	// A window ends once some thread has resumed windowHits goroutines, or hit another breakpoint twice as often.
	windowHits = 16
	// Windows grow rarer as the hits pass manyHits, so that a long capture stays small.
	manyHits = 50_000
	// Watching goes on past its least time until it has this many samples.
	enoughSamples = 600
)

// A watcher follows one process.
type watcher struct {
	process
	observed
	*namer
	threads map[int]*thread
	// clocks sample each CPU. Without them, the threads' clocks sample all but the kernel.
	clocks    []*thread
	addresses []uint64
	auxv      []byte
	someP     uint64
	// unwatched and noBreakpoints say why some thread lacks its events.
	unwatched, noBreakpoints error

	began, cpuBefore time.Duration
	// hits is how often a breakpoint has fired, spent is the CPU that they cost, and open is the window under way.
	hits  int
	spent time.Duration
	open  window
}

// Watch records a process until it ends, ctx does, or the limit is reached. It reads the
// executable unless that is given. It calls started, if that is set, once sampling has begun.
func Watch(ctx context.Context, pid int, b *Binary, limit Limit, started func(name string)) (*capture.Capture, error) {
	p := process(pid)
	p = process(cmp.Or(int(status(p.read("status"), "Tgid")), pid)) // top and htop show threads' ids too
	// A process that has just been started may not have been told its addresses yet.
	auxv := p.read("auxv")
	for wait := 0; entry(auxv) == 0 && auxv != nil && wait < 200; wait++ {
		time.Sleep(time.Millisecond)
		auxv = p.read("auxv")
	}
	var name string
	var err error
	if b == nil {
		b, name, err = p.open()
	}
	if err = cmp.Or(err, Available()); err != nil {
		return nil, err
	}
	w := &watcher{process: p, namer: &namer{b, entry(auxv) - b.entry, map[string]*stack{}}, threads: map[int]*thread{}, auxv: auxv, began: now(), cpuBefore: p.cpu()}
	// A thread's own clock must be set again at each of its switches, which slows them. A CPU's clock takes more privilege.
	cpus := p.cpus()
	for _, cpu := range cpus {
		if clock, err := openThread(-1, cpu, 16); err == nil {
			w.clocks = append(w.clocks, clock)
		} else if w.clocks != nil {
			w.unwatched = err
		}
	}
	if runtime.GOARCH != "amd64" {
		w.noBreakpoints = errors.New("schedtax sets them only on amd64")
	} else if w.addresses = w.breakpointAddresses(); w.addresses == nil {
		w.noBreakpoints = errors.New("this release of Go lacks a function that they are set on")
	}
	defer func() {
		for _, t := range w.rings() {
			t.close()
		}
	}()
	if w.followThreads(); len(w.threads) == 0 && w.unwatched != nil {
		return nil, fmt.Errorf("cannot sample process %d: %w", p, w.unwatched)
	}
	if started != nil {
		started(name)
	}
	c := &capture.Capture{Program: capture.Program{
		Origin: capture.FromAttach, Name: name, PID: int(p), Prebuilt: true, Modules: b.modules(),
		GoVersion: b.info.GoVersion, OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: len(cpus),
	}}
	w.run(ctx, limit, c)
	return c, w.finish(c)
}

// run watches, and notes in c what can be read only while the process lives.
func (w *watcher) run(ctx context.Context, limit Limit, c *capture.Capture) {
	before, quota, usage := w.usage(), cgroup.Of(int(w.process)), new(capture.Usage)
	c.Program.Usage, c.Program.Quota = usage, quota.Quota
	nextWindow, duty := time.Duration(0), 0.1
	for round := 0; ; round++ {
		kept := len(w.samples)
		w.sample(duty)
		w.drain()
		reading := recording.Reading{At: now() - w.began, CPU: w.cpu() - w.cpuBefore}
		// Every program gets its own auxv, so a change is an exec, or another process under the same id.
		if auxv := w.read("auxv"); !bytes.Equal(auxv, w.auxv) || entry(auxv) == 0 {
			if w.samples = w.samples[:kept]; entry(auxv) != 0 {
				c.Warnings = append(c.Warnings, "the process replaced itself by exec, which ended the capture; attach again to see the new program")
			}
			return
		}
		w.readings = append(w.readings, reading)
		over := ctx.Err() != nil || limit.Most > 0 && reading.At >= limit.Most || limit.Least > 0 && reading.At >= limit.Least && len(w.samples) >= enoughSamples
		if round%8 == 0 || over {
			after := w.usage()
			usage.User, usage.System = max(after.User-before.User, usage.User), max(after.System-before.System, usage.System)
			usage.Voluntary, usage.Involuntary = max(after.Voluntary-before.Voluntary, usage.Voluntary), max(after.Involuntary-before.Involuntary, usage.Involuntary)
			duty = budget / 2 * float64(reading.CPU) / float64(max(usage.Voluntary+usage.Involuntary, 1)) / float64(w.hitCost())
			c.Program.Throttled = max(cgroup.Of(int(w.process)).Throttled-quota.Throttled, c.Program.Throttled)
			if round%64 == 8 || usage.GOMAXPROCS == 0 && round < 64 || over {
				usage.GOMAXPROCS = cmp.Or(w.procs(w.namer, w.someP), usage.GOMAXPROCS)
			}
		}
		if c.Program.Stopped = over; over {
			return
		}
		w.followThreads()
		if hits := w.hits; w.addresses != nil && float64(w.spent) < budget*float64(reading.CPU) && reading.At >= nextWindow {
			w.watchWindow()
			nextWindow = reading.At + reading.At*time.Duration(w.hits-hits)/manyHits
		}
		w.thin()
	}
}

// sample waits out a tick. The threads' clocks run only for the part of it in which their cost at switches fits the budget, and faster to make up.
func (w *watcher) sample(duty float64) {
	const shortestPeriod, shortestBurst = 100 * time.Microsecond, time.Millisecond
	burst := time.Duration(min(duty, 1) * float64(tick))
	set := func(period time.Duration) {
		for _, t := range w.threads {
			t.sampleEvery(period)
		}
	}
	if w.clocks != nil || rand.N(shortestBurst) > burst {
		time.Sleep(tick)
		return
	}
	set(max(samplePeriod*burst/tick, shortestPeriod))
	if time.Sleep(max(burst, shortestBurst)); burst < tick {
		set(0)
		time.Sleep(tick - burst)
	}
}

// followThreads opens events on new threads, and closes those of threads that have ended.
func (w *watcher) followThreads() {
	ids := w.process.threads()
	for id, t := range w.threads {
		if !slices.Contains(ids, id) {
			t.close()
			delete(w.threads, id)
		}
	}
	for _, id := range ids {
		if w.threads[id] != nil {
			continue
		}
		pages := 32
		if len(ids) > 32 {
			pages = 8 // 200 such rings fit the usual limit of 8 MB
		}
		t, err := openThread(id, -1, pages)
		if err == nil {
			w.threads[id] = t
		} else if !errors.Is(err, unix.ESRCH) {
			w.unwatched = err
		}
	}
}

// watchWindow turns the breakpoints on for a moment. A busy thread soon uses up its hits, so it comes last.
func (w *watcher) watchWindow() {
	threads := slices.SortedFunc(maps.Values(w.threads), func(a, b *thread) int { return cmp.Compare(a.lastSample, b.lastSample) })
	for _, t := range threads {
		// On some kernels, a breakpoint that has used up its hits never reports again.
		if slices.Min(t.credit[:]) <= 0 {
			if err := t.setBreakpoints(w.addresses); err != nil && !errors.Is(err, unix.ESRCH) {
				w.noBreakpoints = err
			}
		}
		for k := left; k < breakpoints; k++ {
			t.refresh(k, 2*windowHits)
		}
	}
	hits := w.hits
	w.open = window{}
	for _, t := range threads {
		w.open.from = now() - w.began
		t.refresh(resumed, windowHits)
	}
	for w.open.to == 0 && now()-w.began < w.open.from+longestWindow {
		time.Sleep(time.Millisecond)
		w.drain()
	}
	w.open.to = cmp.Or(w.open.to, now()-w.began)
	for _, t := range slices.Backward(threads) {
		t.pause()
	}
	w.drain()
	w.addWindow(w.open)
	// While the breakpoints are on, every switch of threads also loads the debug registers, which costs about as much as a hit.
	w.spent += time.Duration(max(len(w.open.events), w.hits-hits, windowHits/4)) * w.hitCost()
}

func (w *watcher) rings() []*thread {
	return slices.AppendSeq(slices.Clone(w.clocks), maps.Values(w.threads))
}

func (w *watcher) drain() {
	for _, t := range w.rings() {
		t.drain(func(record uint32, flags uint16, body []byte) {
			switch record {
			case unix.PERF_RECORD_SAMPLE:
				w.addSample(t, parseSample(body), flags&unix.PERF_RECORD_MISC_CPUMODE_MASK == unix.PERF_RECORD_MISC_KERNEL)
			case unix.PERF_RECORD_SWITCH:
				e := event{kind: threadRan, thread: t.id, at: time.Duration(word(body, 1)) - w.began}
				if flags&unix.PERF_RECORD_MISC_SWITCH_OUT_PREEMPT != 0 {
					e.kind = threadPreempted
				} else if flags&unix.PERF_RECORD_MISC_SWITCH_OUT != 0 {
					e.kind = threadSlept
				}
				w.open.events = append(w.open.events, e)
			case unix.PERF_RECORD_LOST:
				t.credit = [breakpoints]int{} // it is unknown now, so the breakpoints are set anew
			}
		})
	}
}

func (w *watcher) addSample(t *thread, s sample, inKernel bool) {
	e, point := event{kind: sampled, thread: s.thread, at: s.at - w.began}, slices.Index(w.addresses, s.pc)
	if s.process != int(w.process) {
		return
	}
	// A sample at a breakpoint is the cost of its hit, and not the program's.
	if s.breakpoint == 0 && (point < 0 || !inKernel && e.at > w.open.to && w.open.to > 0) {
		e.stack, cmp.Or(w.threads[s.thread], t).lastSample = w.name(s.registers, s.callers, inKernel), s.at
		w.keep(e)
	}
	if s.breakpoint == 0 || point < 0 {
		return
	}
	switch e.kind = kind(point); e.kind {
	case resumed:
		// BX is the start of a new goroutine's function, or else a return address.
		if e.g, s.pc = s.g, s.bx; w.find(s.pc-w.bias) != nil && w.find(s.pc-w.bias).entry != s.pc-w.bias {
			s.pc--
		}
	case readied:
		w.someP, e.g = s.ax, s.bx
	}
	e.stack = w.name(s.registers, s.callers, false)
	w.open.events, w.hits = append(w.open.events, e), w.hits+1
	if t.credit[e.kind]--; t.credit[e.kind] <= 0 && (w.open.to == 0 || e.at < w.open.to) {
		w.open.to = e.at
	}
}

// finish adds the recording to c, and says what it lacks.
func (w *watcher) finish(c *capture.Capture) error {
	warn := func(format string, args ...any) { c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...)) }
	var last recording.Reading
	if n := len(w.readings); n > 0 {
		last = w.readings[n-1]
	}
	// The OS's split is in whole ticks and its total is exact. What the breakpoints cost is all in the kernel.
	usage := c.Program.Usage
	system := time.Duration(float64(last.CPU) * float64(usage.System) / float64(max(usage.CPU(), 1)))
	usage.User, usage.System = last.CPU-system, max(system-w.spent, 0)
	sampledCPU := usage.CPU()
	if w.clocks == nil {
		sampledCPU = usage.User
	}
	r := w.recording(c.Program.Modules, sampledCPU)
	if r.Length, r.Unsampled = last.At, usage.CPU()-sampledCPU; r.Unsampled > 0 && len(r.Samples) > 0 {
		r.Samples = append(r.Samples, recording.Sample{CPU: r.Unsampled, Stack: r.Site(kernelStack, 0)})
		if share := float64(r.Unsampled) / float64(usage.CPU()); share >= 0.05 {
			warn("%s of CPU was in the kernel, which this user may not sample; it counts as work, so the cost of waking threads is understated. To see it, use sudo, CAP_PERFMON or kernel.perf_event_paranoid=0", units.Percent(share))
		}
	}
	if w.unwatched != nil {
		warn("some threads were not sampled: %v", w.unwatched)
	}
	if w.noBreakpoints != nil {
		warn("hardware breakpoints could not be set (%v), so time in the scheduler may not be tied to a line; detach any debugger, use 'schedtax run' on the source, or %s", w.noBreakpoints, usePprof)
	}
	var data bytes.Buffer
	err := r.Write(&data)
	c.Program.Wall = r.Length
	c.Windows = []capture.Window{{Kind: capture.Recording, Name: "the recording", End: max(r.Length, 1), Before: new(capture.Usage), After: usage, Data: capture.BytesData(data.Bytes())}}
	return err
}
