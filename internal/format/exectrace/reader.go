package exectrace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/exp/trace"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// A Reader summarises the traces of one process, in order. It remembers who
// created each goroutine from one trace to the next.
type Reader struct {
	families map[familyKey]*Family
	known    map[trace.GoID]*Family
	seam     seam
	// interned holds the stacks of the generation that is being read.
	interned map[trace.Stack]*evidence.Site
}

type familyKey struct {
	entry   string
	creator *evidence.Site
	timer   bool
}

// NewReader returns a Reader that has seen nothing.
func NewReader() *Reader {
	return &Reader{families: map[familyKey]*Family{}, interned: map[trace.Stack]*evidence.Site{}}
}

// Forget drops what r knows of goroutines, before a trace of another process.
// Stacks and families stay equal across processes.
func (r *Reader) Forget() {
	r.known = nil
	r.seam = seam{}
}

// Read summarises one trace. A trace that is cut short after some whole part
// gives a Summary with Cut set; one with nothing whole gives an error.
func (r *Reader) Read(ctx context.Context, in io.Reader) (*Summary, error) {
	t := newTracker(r)
	err := r.eachEvent(in, func(e *event) error {
		t.observe(e)
		if t.summary.Events%(1<<10) == 0 {
			return ctx.Err()
		}
		return nil
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if t.summary.Goroutines == 0 {
		return nil, unreadable(err)
	}
	t.summary.Cut = err
	return t.finish(), nil
}

// Check returns the error that Read would for a trace with no whole first
// generation, at a small part of the cost.
func Check(in io.Reader) error {
	enough := errors.New("enough")
	err := NewReader().eachEvent(in, func(e *event) error {
		if e.Kind == transition {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		return nil
	}
	return unreadable(err)
}

func unreadable(err error) error {
	switch {
	case err == nil:
		return errors.New("the trace holds no events; capture it again, and let trace.Stop run before the program exits")
	case errors.Is(err, errTooDense):
		return err
	case strings.Contains(err.Error(), "unsupported trace version"):
		return fmt.Errorf("the trace's format is not one from Go 1.11 to 1.27 (%w); install a newer schedtax, or capture it again with one of those", err)
	default:
		return fmt.Errorf("the trace is corrupt, or is cut short before its first whole second (%w); capture it again, and let trace.Stop run before the program exits", err)
	}
}

func (r *Reader) family(key familyKey, parent *Family) *Family {
	f := r.families[key]
	if f == nil {
		f = &Family{Entry: key.entry, Creator: key.creator, Parent: parent, Callback: key.timer, System: goruntime.IsSystem(key.entry)}
		f.wrapped = goruntime.IsWrapper(key.entry)
		f.capture = goruntime.IsCapture(key.entry)
		r.families[key] = f
	}
	return f
}
