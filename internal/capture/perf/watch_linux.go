//go:build amd64 || arm64

package perf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/cgroup"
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
	loaded     layout
	groups     grouper
	// shrink is how many times the rings were halved to fit the limit on locked memory.
	shrink int
	someP  uint64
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
	loaded := p.awaitLayout()
	var name string
	if b == nil || loaded.endCode == hiddenAddress {
		var err error
		b, name, err = p.open()
		if err != nil {
			return nil, err
		}
	}
	if err := Available(); err != nil {
		return nil, err
	}
	w := newWatcher(p, b, loaded)
	cpus := p.cpus()
	c := &capture.Capture{Program: w.describe(name, len(cpus))}
	defer w.closeClocks()
	if err := w.openClocks(cpus); err != nil {
		return nil, fmt.Errorf("cannot sample process %d: %w", p, err)
	}
	if started != nil {
		started(name)
	}
	w.run(ctx, limit, c)
	if len(w.samples) == 0 && w.unwatched != nil {
		return nil, fmt.Errorf("cannot sample the busy threads of process %d: %w", p, w.unwatched)
	}
	return c, w.finish(c)
}

func newWatcher(p process, b *Binary, loaded layout) *watcher {
	w := &watcher{
		process:    p,
		namer:      &namer{Binary: b, bias: loaded.endCode - b.endCode, stacks: map[string]*stack{}},
		clocks:     map[int]*ring{},
		lastSample: map[int]time.Duration{},
		loaded:     loaded,
		groups:     grouper{random: rand.New(rand.NewPCG(rand.Uint64(), 0))},
		began:      now(),
		cpuBefore:  p.cpu(),
	}
	w.findBreakpoints()
	return w
}

func (w *watcher) findBreakpoints() {
	if runtime.GOARCH != "amd64" {
		w.noBreakpoints = errors.New("schedtax sets them only on amd64")
		return
	}
	w.addresses = w.breakpointAddresses()
	if w.addresses == nil {
		w.noBreakpoints = errors.New("this release of Go lacks a function that they are set on")
	}
}

func (w *watcher) describe(name string, cpus int) capture.Program {
	host, _ := os.Hostname()
	return capture.Program{
		Origin:    capture.FromAttach,
		Name:      name,
		PID:       int(w.process),
		Prebuilt:  true,
		Modules:   w.modules(),
		GoVersion: w.info.GoVersion,
		OS:        runtime.GOOS,
		Arch:      runtime.GOARCH,
		CPUs:      cpus,
		Started:   time.Now(),
		Host:      host,
		Revision:  capture.BuildSetting(w.info, "vcs.revision"),
		GODEBUG:   capture.RuntimeSettings(capture.BuildSetting(w.info, "DefaultGODEBUG"), w.getenv("GODEBUG")),
		Usage:     new(capture.Usage),
	}
}

// run watches, and notes in c what can be read only while the process lives.
func (w *watcher) run(ctx context.Context, limit Limit, c *capture.Capture) {
	// The counters are read every few rounds. GOMAXPROCS is dear to find, so once known it is read more seldom.
	const countersEvery, procsEvery = 8, 64
	before := w.usage()
	limits := cgroup.Of(int(w.process))
	c.Program.Quota = limits.Quota
	c.Program.MemoryLimit = limits.Memory
	usage := c.Program.Usage
	var nextWindow time.Duration
	duty := 0.1
	for round := 0; ; round++ {
		kept := len(w.samples)
		w.sample(duty)
		reading := reading{At: now() - w.began, CPU: w.cpu() - w.cpuBefore}
		if current := w.layout(); current != w.loaded || !current.isLoaded() {
			w.samples = w.samples[:kept]
			if current.isLoaded() {
				c.Warnings = append(c.Warnings,
					"the process replaced itself by exec, which ended the capture; attach again to see the new program")
			}
			return
		}
		w.latest = reading
		over := ctx.Err() != nil || limit.isReached(reading.At, len(w.samples))
		if round%countersEvery == 0 || over {
			w.readCounters(&c.Program, before, limits)
			switches := max(usage.Voluntary+usage.Involuntary, 1)
			duty = budget / 2 * float64(reading.CPU) / float64(switches) / float64(w.hitCost())
			if round%procsEvery == countersEvery || usage.GOMAXPROCS == 0 && round < procsEvery || over {
				usage.GOMAXPROCS = cmp.Or(w.procs(w.namer, w.someP), usage.GOMAXPROCS)
			}
		}
		if over {
			c.Program.Stopped = true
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

func (l Limit) isReached(elapsed time.Duration, samples int) bool {
	if l.Most > 0 && elapsed >= l.Most {
		return true
	}
	return l.Least > 0 && elapsed >= l.Least && samples >= enoughSamples
}

// readCounters brings the OS's figures up to date. None may fall, as they would when threads or the process end.
func (w *watcher) readCounters(p *capture.Program, before capture.Usage, limits cgroup.Limits) {
	after, usage := w.usage(), p.Usage
	usage.User = max(after.User-before.User, usage.User)
	usage.System = max(after.System-before.System, usage.System)
	usage.Voluntary = max(after.Voluntary-before.Voluntary, usage.Voluntary)
	usage.Involuntary = max(after.Involuntary-before.Involuntary, usage.Involuntary)
	p.Throttled = max(cgroup.Of(int(w.process)).Throttled-limits.Throttled, p.Throttled)
	p.PeakMemory = max(status(w.read("status"), "VmHWM")<<10, p.PeakMemory)
}

// finish adds the segments to c, and says what it lacks.
func (w *watcher) finish(c *capture.Capture) error {
	warn := func(format string, args ...any) { c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...)) }
	last := w.latest
	// The OS's split is in whole ticks and its total is exact. What the breakpoints cost is all in the kernel.
	usage := c.Program.Usage
	system := time.Duration(float64(last.CPU) * float64(usage.System) / float64(max(usage.CPU(), 1)))
	usage.User = last.CPU - system
	usage.System = max(system-w.spent, 0)
	counted := totals{counters: usage.Since(capture.Usage{}, last.At), gauges: usage.Gauges()}
	if !w.perCPU {
		counted.unsampled = usage.System
	}
	const notableShare = 0.05
	if share := float64(counted.unsampled) / float64(max(usage.CPU(), 1)); share >= notableShare && len(w.samples) > 0 {
		warn("%s of CPU was in the kernel, which this user may not sample; it counts as work, "+
			"so the cost of waking threads is understated. To see it, use sudo, "+
			"CAP_PERFMON or kernel.perf_event_paranoid=0", units.Percent(share))
	}
	if w.unwatched != nil {
		warn("some threads were not sampled: %v", w.unwatched)
	}
	if w.noBreakpoints != nil {
		warn("hardware breakpoints could not be set (%v), so time in the scheduler may not be tied to a line; "+
			"detach any debugger, use 'schedtax run' on the source, or %s", w.noBreakpoints, usePprof)
	}
	window, err := capture.WindowOf("the recording", w.segments(counted))
	c.Program.Wall = last.At
	c.Windows = []capture.Window{window}
	return err
}
