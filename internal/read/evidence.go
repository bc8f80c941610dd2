// Package read turns the files of a capture into one Evidence.
package read

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/recording"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/read/plain"
	"github.com/schedtax/schedtax/internal/read/profiles"
	"github.com/schedtax/schedtax/internal/read/schedtrace"
	"github.com/schedtax/schedtax/internal/report"
)

// Evidence is a capture's content. Each list is in order of replica, then time.
type Evidence struct {
	Program    capture.Program
	Profiles   []Profile
	Traces     []Trace
	Heaps      []Heap
	Goroutines []Goroutines
	Recordings []Recording
	Warnings   []string
	// Logs sums up the schedtrace logs, and is nil if there are none.
	Logs *report.SchedTrace
}

// A Recording is what was recorded from inside one process.
type Recording struct {
	capture.Window
	*recording.Recording
}

// A Profile is one window of CPU samples.
type Profile struct {
	capture.Window
	*profiles.CPU
}

// A Trace is one window of events.
type Trace struct {
	capture.Window
	*exectrace.Summary
}

// A Heap is one snapshot of allocations.
type Heap struct {
	capture.Window
	Samples []profiles.HeapSample
}

// Goroutines is one snapshot of what goroutines were doing.
type Goroutines struct {
	capture.Window
	Samples []profiles.GoroutineSample
	// At places it in time beside the others, and is zero if nothing does.
	At time.Duration
}

// Progress is told how many of the traces' bytes have been read.
type Progress func(done, total int64)

// Capture parses every window. A bad one only costs a warning, unless no
// file can be used. Files of different programs are an error.
func Capture(ctx context.Context, c *capture.Capture, progress Progress) (*Evidence, error) {
	windows := slices.Clone(c.Windows)
	slices.SortStableFunc(windows, func(a, b capture.Window) int {
		return cmp.Or(cmp.Compare(a.Replica, b.Replica), cmp.Compare(a.Start, b.Start))
	})
	r := reader{Evidence: &Evidence{Program: c.Program}, traces: exectrace.NewReader(), progress: progress, builds: map[string]*build{}}
	for _, w := range windows {
		if w.Kind == capture.Trace {
			r.total += w.Data.Size
		}
	}
	var skipped error
	usable := 0
	for i, w := range windows {
		loose := w.End == 0
		if loose || i > 0 && windows[i-1].Replica != w.Replica {
			r.traces.Forget()
		}
		switch err := r.read(ctx, w); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s is left out: %v", w.Name, err))
			if loose {
				skipped = cmp.Or(skipped, fmt.Errorf("%s: %w", w.Name, err))
			}
		default:
			usable++
			r.noteFile(w)
		}
	}
	if usable == 0 && skipped != nil {
		return nil, skipped
	}
	if len(r.files) > 1 {
		if err := r.checkBuilds(); err != nil {
			return nil, err
		}
	}
	nameCreators(r.Goroutines, r.dumps)
	logs, warnings := r.logs.Summary()
	r.Logs, r.Warnings = logs, append(r.Warnings, warnings...)
	return r.Evidence, nil
}

type reader struct {
	*Evidence
	traces      *exectrace.Reader
	progress    Progress
	done, total int64

	profiles profiles.Reader
	logs     schedtrace.Logs
	dumps    []Goroutines
	// files lists those that gave something, and builds what each shows of its program.
	files  []string
	builds map[string]*build
}

const maxLog = 2 << 30

var errLongLog = errors.New("it is over 2 GiB unpacked, which is the limit for a log; keep only the scheduler's lines: grep -a SCHED FILE | schedtax report -")

func (r *reader) read(ctx context.Context, w capture.Window) error {
	in, err := w.Data.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	switch w.Kind {
	case capture.CPUProfile:
		cpu, err := r.profiles.ReadCPU(in)
		if err == nil {
			r.Profiles = append(r.Profiles, Profile{w, cpu})
		}
		return err
	case capture.Recording:
		recorded, err := recording.Read(in)
		if err == nil {
			r.Recordings = append(r.Recordings, Recording{w, recorded})
		}
		return err
	case capture.HeapProfile:
		samples, err := r.profiles.ReadHeap(in)
		if err == nil {
			r.Heaps = append(r.Heaps, Heap{w, samples})
		}
		return err
	case capture.GoroutineProfile:
		samples, at, err := r.profiles.ReadGoroutines(in)
		if r.Program.Origin != capture.FromFiles {
			at = w.End // a capture has a clock of its own
		}
		if err == nil {
			r.Goroutines = append(r.Goroutines, Goroutines{w, samples, at})
		}
		return err
	case capture.Creators:
		samples, _, err := r.profiles.ReadGoroutines(in)
		r.dumps = append(r.dumps, Goroutines{Window: w, Samples: samples})
		return err
	case capture.SchedTrace:
		if w.Data.Size > maxLog {
			return errLongLog
		}
		return r.logs.Read(w.Name, plain.Limit(in, maxLog, errLongLog))
	case capture.Trace:
		return r.readTrace(ctx, w, in)
	}
	return nil
}

func (r *reader) readTrace(ctx context.Context, w capture.Window, in io.Reader) error {
	summary, err := r.traces.Read(ctx, countingReader{in, r})
	if err != nil {
		return err
	}
	if summary.Cut != nil {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s is cut short or corrupt (%v); only its first %.2f s were read", w.Name, summary.Cut, summary.Span.Seconds()))
	}
	r.Traces = append(r.Traces, Trace{w, summary})
	return nil
}

type countingReader struct {
	in io.Reader
	r  *reader
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	if c.r.done += int64(n); c.r.progress != nil {
		c.r.progress(c.r.done, c.r.total)
	}
	return n, err
}

// GOMAXPROCS returns the value that held for most of the capture, or zero if it is unknown.
func (e *Evidence) GOMAXPROCS() (procs int) {
	held := map[int]time.Duration{}
	note := func(value int, length time.Duration) {
		if held[value] += max(length, 1); value > 0 && (procs == 0 || held[value] > held[procs]) {
			procs = value
		}
	}
	for _, p := range e.Profiles {
		if p.After != nil {
			note(p.After.GOMAXPROCS, p.End-p.Start)
		}
	}
	for _, r := range e.Recordings {
		if r.After != nil {
			note(r.After.GOMAXPROCS, r.Length)
		}
	}
	for _, t := range e.Traces {
		note(t.GOMAXPROCS, t.Span)
	}
	return procs
}
