// Package read converts the windows of a capture to segments of evidence.
// It is the last stage that knows which tool made them.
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
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/format/exectrace"
	"github.com/schedtax/schedtax/internal/format/plain"
	"github.com/schedtax/schedtax/internal/format/profiles"
	"github.com/schedtax/schedtax/internal/format/schedtrace"
	"github.com/schedtax/schedtax/internal/report"
)

// A Result is a capture's content.
type Result struct {
	// Program is the capture's, completed with what its windows show.
	Program  capture.Program
	Segments evidence.Segments
	Warnings []string
	// Logs sums up the schedtrace logs, and is nil if there are none.
	Logs *report.SchedTrace
}

// Progress is told how many of the traces' bytes have been read.
type Progress func(done, total int64)

// Capture converts every window. A bad one only costs a warning, unless no
// file can be used. Files of different programs are an error.
func Capture(ctx context.Context, c *capture.Capture, progress Progress) (*Result, error) {
	windows := slices.Clone(c.Windows)
	slices.SortStableFunc(windows, func(a, b capture.Window) int {
		return cmp.Or(cmp.Compare(a.Replica, b.Replica), cmp.Compare(a.Start, b.Start))
	})
	r := &reader{
		Result: &Result{Program: c.Program}, progress: progress,
		traces: exectrace.NewReader(), builds: map[string]*build{}, heaps: map[string]*heapSeries{},
	}
	if err := r.readAll(ctx, windows); err != nil {
		return nil, err
	}
	if len(r.files) > 1 {
		if err := r.checkBuilds(); err != nil {
			return nil, err
		}
	}
	nameCreators(r.snapshots, r.dumps)
	r.chooseCensuses()
	r.Segments.Sort()
	r.Program.OS = cmp.Or(r.Program.OS, guessOS(r.Segments))

	logs, warnings := r.logs.Summary()
	r.Logs = logs
	r.Warnings = append(r.Warnings, warnings...)
	return r.Result, nil
}

type reader struct {
	*Result
	traces      *exectrace.Reader
	progress    Progress
	done, total int64

	profiles profiles.Reader
	logs     schedtrace.Logs
	// heaps holds each replica's latest heap profile.
	heaps map[string]*heapSeries
	// snapshots are the goroutine profiles, and dumps the stack dumps that only name their go statements.
	snapshots, dumps evidence.Segments
	// files lists those that gave something, and builds what each shows of its program.
	files  []string
	builds map[string]*build
}

func (r *reader) readAll(ctx context.Context, windows []capture.Window) error {
	for _, w := range windows {
		if w.Kind == capture.Trace {
			r.total += w.Data.Size
		}
	}
	var firstSkipped error
	usable := 0
	for i, w := range windows {
		isLooseFile := w.End == 0
		if isLooseFile || i > 0 && windows[i-1].Replica != w.Replica {
			r.traces.Forget()
		}
		segments, err := r.read(ctx, w)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s is left out: %v", w.Name, err))
			if isLooseFile && firstSkipped == nil {
				firstSkipped = fmt.Errorf("%s: %w", w.Name, err)
			}
			continue
		}
		usable++
		for _, s := range segments {
			s.Name = w.Name
			s.Replica = w.Replica
		}
		r.Segments = append(r.Segments, segments...)
		r.noteFile(w, segments)
	}
	if usable == 0 {
		return firstSkipped
	}
	return nil
}

const maxLog = 2 << 30

var errLongLog = errors.New("it is over 2 GiB unpacked, which is the limit for a log; " +
	"keep only the scheduler's lines: grep -a SCHED FILE | schedtax report -")

func (r *reader) read(ctx context.Context, w capture.Window) (evidence.Segments, error) {
	in, err := w.Data.Open()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	switch w.Kind {
	case capture.Segments:
		return evidence.Read(in)
	case capture.Recording:
		return readRecording(w, in)
	case capture.Trace:
		return r.readTrace(ctx, w, in)
	case capture.CPUProfile:
		return r.readCPU(w, in)
	case capture.HeapProfile:
		return r.readHeap(w, in)
	case capture.GoroutineProfile, capture.Creators:
		return r.readGoroutines(w, in)
	case capture.SchedTrace:
		if w.Data.Size > maxLog {
			return nil, errLongLog
		}
		return nil, r.logs.Read(w.Name, plain.Limit(in, maxLog, errLongLog))
	}
	return nil, nil
}

// countersOf returns what a window's readings say, if it has them.
func countersOf(w capture.Window) (counters evidence.Counters, gauges evidence.Gauges) {
	if w.After == nil {
		return counters, gauges
	}
	if w.Before != nil {
		counters = w.After.Since(*w.Before, w.End-w.Start)
	}
	return counters, w.After.Gauges()
}

func readRecording(w capture.Window, in io.Reader) (evidence.Segments, error) {
	recorded, err := recording.Read(in)
	if err != nil {
		return nil, err
	}
	return recorded.Segments(countersOf(w)), nil
}

func (r *reader) readTrace(ctx context.Context, w capture.Window, in io.Reader) (evidence.Segments, error) {
	summary, err := r.traces.Read(ctx, countingReader{in, r})
	if err != nil {
		return nil, err
	}
	if summary.Cut != nil {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s is cut short or corrupt (%v); only its first %.2f s were read",
			w.Name, summary.Cut, summary.Span.Seconds()))
	}
	segment := summary.Segment()
	segment.Shift(w.Start)
	segment.End = w.End
	segment.Census.At = w.End
	counters, gauges := countersOf(w)
	segment.Counters = counters
	gauges.Update(segment.Gauges)
	segment.Gauges = gauges
	return evidence.Segments{segment}, nil
}

// chooseCensuses drops the traces' counts of goroutines where they would mislead. Before Go 1.23 a trace
// names an older goroutine only once it has run, so in a service a steady number would seem to grow.
func (r *reader) chooseCensuses() {
	const enoughSnapshots = 3
	if len(r.snapshots) < enoughSnapshots && r.Program.Origin != capture.FromAttach {
		return
	}
	for _, s := range r.Segments.WithSchedule() {
		s.Census = nil
	}
}

// noteTime takes the start of the capture from the earliest profile, if it is not known.
func (r *reader) noteTime(w capture.Window, taken time.Time) {
	if w.End == 0 && !taken.IsZero() && (r.Program.Started.IsZero() || taken.Before(r.Program.Started)) {
		r.Program.Started = taken
	}
}

type countingReader struct {
	in io.Reader
	r  *reader
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	c.r.done += int64(n)
	if c.r.progress != nil {
		c.r.progress(c.r.done, c.r.total)
	}
	return n, err
}
