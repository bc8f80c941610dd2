// Package watch samples processes and pprof addresses thinly for as long as it runs. It stores their
// segments, and passes them through the usual stages now and then to keep its metrics up to date.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/httppprof"
	"github.com/schedtax/schedtax/internal/selfcpu"
	"github.com/schedtax/schedtax/internal/terminal"
	"github.com/schedtax/schedtax/internal/watch/store"
)

// Options say what to watch.
type Options struct {
	PIDs []int
	// All adds every Go process on the machine.
	All       bool
	Addresses []httppprof.Target
	Access    httppprof.Access
	// Budget is the share of one CPU that the watcher may use.
	Budget float64
	// Interval is how often a busy process's evidence is stored.
	Interval time.Duration
	// SourceDirs are folders that hold the programs' source.
	SourceDirs []string
	Log        *log.Logger
}

// A Watcher drives the sources of evidence.
type Watcher struct {
	Options
	store     *store.Writer
	budget    *budget
	metrics   *metrics
	diagnoses *diagnoses
	processes *processes

	mu sync.Mutex
	// said holds when each recent message was logged.
	said map[string]time.Time
}

// New checks that the processes can be sampled, and starts to sample them.
func New(options Options, writer *store.Writer) (*Watcher, error) {
	w := &Watcher{Options: options, store: writer, said: map[string]time.Time{}}
	w.budget = newBudget(options.Budget, func() (time.Time, time.Duration) { return time.Now(), selfcpu.Used() })
	w.metrics = newMetrics(options.Budget, writer)
	w.diagnoses = newDiagnoses(options, w.metrics)
	if !options.All && len(options.PIDs) == 0 {
		return w, nil
	}
	var err error
	w.processes, err = newProcesses(w)
	return w, err
}

// Metrics returns the metrics of the targets and of the watcher itself.
func (w *Watcher) Metrics() prometheus.Gatherer { return w.metrics.registry }

// HasCPUToSpare reports whether work that somebody else asks for fits in the budget.
func (w *Watcher) HasCPUToSpare() bool { return w.budget.allows(essential) }

// Run watches until ctx ends, and then stores what is still open.
func (w *Watcher) Run(ctx context.Context) {
	var sources sync.WaitGroup
	if w.processes != nil {
		sources.Go(func() { w.processes.run(ctx) })
	}
	for i, target := range w.Addresses {
		// The rounds of different addresses are spread over the period.
		offset := httppprof.PollEvery * time.Duration(i) / time.Duration(len(w.Addresses))
		sources.Go(func() { w.poll(ctx, target, offset) })
	}
	w.maintain(ctx)
	sources.Wait()
}

// maintain does the work that can wait for CPU to be free.
func (w *Watcher) maintain(ctx context.Context) {
	const tidyEvery = time.Minute
	var tidied time.Time
	mayWork := func() bool { return ctx.Err() == nil && w.budget.allows(useful) }
	for sleep(ctx, w.Interval/2) {
		now := time.Now()
		w.diagnoses.runDue(now, mayWork)
		if now.Sub(tidied) < tidyEvery {
			continue
		}
		tidied = now
		w.metrics.expire(now)
		w.store.Expire(now)
		if err := w.store.Merge(now, mayWork); err != nil {
			w.logf("cannot merge old evidence: %v", err)
		}
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// record stores a target's latest evidence, and queues it for the metrics.
func (w *Watcher) record(target store.Target, e store.Evidence) {
	e.Program.Origin = capture.FromWatch
	e.Program.Name = target.Program
	// The store keeps nothing of the environment, apart from which timers the process uses.
	const oldTimers = "asynctimerchan=1"
	if slices.Contains(strings.Split(e.Program.GODEBUG, ","), oldTimers) {
		e.Program.GODEBUG = oldTimers
	} else {
		e.Program.GODEBUG = ""
	}
	if err := w.store.Add(target, e); err != nil {
		w.logf("cannot write to the store, so new evidence waits in memory until there is room: %v", withoutPath(err))
	}
	w.diagnoses.add(target, e)
}

// withoutPath makes the failures to write different files one message.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// logf logs a message, unless it was logged a short while ago. A process
// chooses its own name, so the text is made safe.
func (w *Watcher) logf(format string, args ...any) {
	const quietFor = 10 * time.Minute
	message := terminal.Safe(fmt.Sprintf(format, args...))
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.said, func(_ string, at time.Time) bool { return time.Since(at) > quietFor })
	if _, repeated := w.said[message]; !repeated {
		w.said[message] = time.Now()
		w.Log.Print(message)
	}
}

// label makes a name that a process chose fit to be stored and used as a metric's label.
func label(name string) string {
	const longest = 100
	return strings.ToValidUTF8(name[:min(len(name), longest)], "\uFFFD")
}
