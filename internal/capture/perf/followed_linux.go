//go:build amd64 || arm64

package perf

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/cgroup"
	"github.com/schedtax/schedtax/internal/evidence"
)

const (
	// thinBudget is the share of a followed process's CPU that the breakpoints may add.
	thinBudget = 0.004
	// limitsEvery is how often GOMAXPROCS and the container's limits are read again, which is expensive.
	limitsEvery = 5 * time.Minute
)

// A Followed is one process of a Sampler's.
type Followed struct {
	*watcher
	file *sharedFile
	// Program describes the process. Its Started is when the evidence that has yet to be cut began.
	Program capture.Program
	// Failure is set if the process's executable turned out to be unreadable.
	Failure error

	// ended is set once the process is gone, and replaced if it has started another program.
	ended, replaced bool
	// usedCPU is the latest reading of the process's clock, and counted that of its other counters at the last cut.
	usedCPU time.Duration
	counted capture.Usage
	// saved is the credit for breakpoints that was left at the last cut.
	saved      time.Duration
	gomaxprocs int
	limitsRead time.Duration
}

func newFollowed(w *watcher, name string, file *sharedFile) *Followed {
	f := &Followed{watcher: w, file: file, usedCPU: w.cpuBefore, counted: w.usage()}
	f.Program = w.describe(name, len(w.cpus()))
	f.Program.Usage = nil
	f.readLimits()
	return f
}

// Version returns the version of the program's main module, or else its revision, or "".
func (f *Followed) Version() string {
	if version := f.info.Main.Version; version != "" && version != "(devel)" {
		return version
	}
	return f.Program.Revision
}

// Samples counts the samples that have yet to be cut.
func (f *Followed) Samples() int { return len(f.samples) }

// IsOver reports whether the process is known to have ended, or to be no longer the program that was followed.
func (f *Followed) IsOver() bool { return f.ended || f.replaced || f.Failure != nil }

// checkAlive notes whether the process is still the same program, and if so reads its clock.
func (f *Followed) checkAlive() {
	used := f.cpu()
	switch current := f.layout(); {
	case current == f.loaded:
		f.usedCPU = max(used, f.usedCPU)
	case current.isLoaded():
		f.replaced = true
	default:
		f.ended = true
	}
}

// guard runs code that reads the executable. Once its process has ended, anyone may cut that file short.
func (f *Followed) guard(read func()) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if problem := recover(); problem != nil {
			f.Failure = fmt.Errorf("its executable cannot be read: %v", problem)
		}
	}()
	read()
}

// credit returns how much more CPU time the breakpoints may cost the process.
func (f *Followed) credit() time.Duration {
	return f.saved + time.Duration(thinBudget*float64(f.usedCPU-f.cpuBefore)) - f.spent
}

func (f *Followed) canBeGlimpsed() bool {
	return f.addresses != nil && !f.IsOver() && len(f.samples) > 0 && f.credit() > 0
}

// Cut returns the evidence since the last cut, whose times count from the program's Started.
func (f *Followed) Cut() (capture.Program, evidence.Segments) {
	f.checkAlive()
	cut := now()
	counters := evidence.Counters{Span: cut - f.began}
	// CPU time that no sample saw is left for the next cut that has one.
	if len(f.samples) > 0 {
		if !f.IsOver() {
			usage := f.usage()
			counters.ThreadSleeps = max(usage.Voluntary-f.counted.Voluntary, 0)
			counters.ThreadPreemptions = max(usage.Involuntary-f.counted.Involuntary, 0)
			f.counted = usage
			if f.gomaxprocs == 0 && f.someP != 0 || cut-f.limitsRead >= limitsEvery {
				f.readLimits()
			}
		}
		counters.CPU = max(f.usedCPU-f.cpuBefore-f.spent, 0)
		// A debt is paid in full, but credit is not hoarded.
		f.saved = min(f.credit(), f.credit()/2)
		f.cpuBefore = f.usedCPU
		f.spent = 0
	}
	segments := f.segments(totals{counters: counters, gauges: evidence.Gauges{GOMAXPROCS: max(f.gomaxprocs, 0)}})
	program := f.Program
	program.Wall = counters.Span
	f.Program.Started = time.Now()
	program.Started = f.Program.Started.Add(-program.Wall)

	f.began = cut
	f.observed = observed{gaps: f.gaps}
	f.open = window{}
	f.stacks = map[string]*stack{}
	clear(f.lastSample)
	return program, segments
}

func (f *Followed) readLimits() {
	const unknown = -1 // so that a search that failed is not repeated at every cut
	f.limitsRead = now()
	limits := cgroup.Of(int(f.process))
	f.Program.Quota = limits.Quota
	f.Program.MemoryLimit = limits.Memory
	f.Program.PeakMemory = status(f.read("status"), "VmHWM") << 10
	if f.someP != 0 {
		f.gomaxprocs = cmp.Or(f.procs(f.namer, f.someP), unknown)
	}
}
