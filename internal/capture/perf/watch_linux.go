//go:build amd64 || arm64

package perf

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/cgroup"
	"github.com/schedtax/schedtax/internal/capture/recording"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// tick is how often the rings are emptied and new threads are looked for.
	tick = 40 * time.Millisecond
	// budget is the share of the target's CPU that the breakpoints may add. The threads' clocks may add half as much.
	budget = 0.01
	// Windows grow rarer as their events pass manyEvents, so that a long capture stays small.
	manyEvents = 50_000
	// Watching goes on past its least time until it has this many samples.
	enoughSamples = 400
)

// A watcher follows one process.
type watcher struct {
	process
	observed
	*namer
	// clocks holds one for each CPU, or else one for each thread. lastSample is by thread.
	clocks     map[int]*ring
	perCPU     bool
	lastSample map[int]time.Duration
	addresses  []uint64
	auxv       []byte
	someP      uint64
	// unwatched and noBreakpoints say why some thread lacks its events.
	unwatched, noBreakpoints error

	began, cpuBefore time.Duration
	// spent is the CPU that the windows have cost, and open is the latest.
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
	if b == nil || auxv == nil && status(p.read("status"), "VmSize") > 0 { // it is alive, and has raised its privileges
		b, name, err = p.open()
	}
	if err = cmp.Or(err, Available()); err != nil {
		return nil, err
	}
	w := &watcher{process: p, namer: &namer{b, entry(auxv) - b.entry, map[string]*stack{}}, clocks: map[int]*ring{}, lastSample: map[int]time.Duration{}, auxv: auxv, began: now(), cpuBefore: p.cpu()}
	if runtime.GOARCH != "amd64" {
		w.noBreakpoints = errors.New("schedtax sets them only on amd64")
	} else if w.addresses = w.breakpointAddresses(); w.addresses == nil {
		w.noBreakpoints = errors.New("this release of Go lacks a function that they are set on")
	}
	defer func() {
		for _, clock := range w.clocks {
			clock.close()
		}
	}()
	cpus := p.cpus()
	if w.openClocks(cpus); len(w.clocks) == 0 && w.unwatched != nil {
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
		if w.addresses != nil && float64(w.spent) < budget*float64(reading.CPU) && reading.At >= nextWindow {
			w.watchWindow()
			nextWindow = reading.At + reading.At*time.Duration(len(w.open.events))/manyEvents
		}
		w.thin()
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
	if !w.perCPU {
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
