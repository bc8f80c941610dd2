package delay

import (
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
)

// framesOf returns the frames of the user's code that a site is in or works for, the innermost first.
func (d *diagnosis) framesOf(site *evidence.Site) callstack.Stack {
	frames, known := d.userFrames[site]
	if !known {
		frames = d.WorksFor(site)
		d.userFrames[site] = frames
	}
	return frames
}

// line returns the innermost line of the user's code for the first of the sites that has one, or the zero Frame.
func (d *diagnosis) line(sites ...*evidence.Site) callstack.Frame {
	for _, site := range sites {
		if frames := d.framesOf(site); len(frames) > 0 {
			return frames[0]
		}
	}
	return callstack.Frame{}
}

// startLine returns the user's line that started a holder's goroutine.
func (d *diagnosis) startLine(h holder) callstack.Frame { return d.line(h.born) }

// library returns the package that owns a site's lock or timer, or "" if the user's code does.
func (d *diagnosis) library(site *evidence.Site) string {
	if site == nil {
		return ""
	}
	// site.At skips the frames of package context as it does the runtime's, so they are looked for here.
	if site.Stack[:site.Caller].HasPackage("context") {
		return "context"
	}
	if at := site.At(); !d.Owners.Of(at).User {
		return at.Package()
	}
	return ""
}

// computingLine returns the line at which a holder computes. That is the innermost
// one in the package of the goroutine's own function, outside any helper that others share.
func (d *diagnosis) computingLine(h holder) callstack.Frame {
	frames := d.framesOf(h.site)
	if len(frames) == 0 {
		return d.startLine(h)
	}
	own := slices.DeleteFunc(slices.Clone(frames), func(f callstack.Frame) bool {
		return f.Package() != frames.Root().Package()
	})
	if i := slices.IndexFunc(own, func(f callstack.Frame) bool { return !d.isHelper(f.Func) }); i >= 0 {
		return own[i]
	}
	// A long request begins as a short one, so all its functions may look shared.
	return own[0]
}

// isHelper reports whether quick requests run a function too, or it has several callers.
func (d *diagnosis) isHelper(function string) bool {
	if d.helpers == nil {
		d.findHelpers()
	}
	return d.helpers[function]
}

func (d *diagnosis) findHelpers() {
	d.helpers = map[string]bool{}
	firstCallers := map[string]string{}
	noteCallers := func(frames callstack.Stack) {
		for i := range len(frames) - 1 {
			function := frames[i].Func
			caller := frames[i+1].Func
			switch first, seen := firstCallers[function]; {
			case caller == function:
			case !seen:
				firstCallers[function] = caller
			case first != caller:
				d.helpers[function] = true
			}
		}
	}
	for _, c := range d.Charges {
		noteCallers(d.Owners.UserFrames(c.Stack))
	}
	for _, t := range d.timelines {
		for _, turn := range t.Turns {
			frames := d.framesOf(turn.Stack)
			noteCallers(frames)
			if d.isRequest(turn.Trigger) && turn.Ran == 0 {
				for _, f := range frames {
					d.helpers[f.Func] = true
				}
			}
		}
	}
}
