package delay

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/delay/timeline"
)

var longRunner = &Rule{
	Name: "long-runner", Summary: "long computations hold every P",
	describe: func(d *diagnosis, c *cause) *Finding {
		line, held := largestGroup(c.held, d.hotLine)
		site, _ := largestGroup(held, bySite)
		born, _ := largestGroup(held, func(h holder) callstack.Frame { return d.line(h.born) })
		f := d.at(line, site, "long computations here hold every P, and requests wait for them to be preempted")
		if frames := d.userFrames(site); slices.Contains(frames, line) && frames.Root() != line && !d.shared[frames[slices.Index(frames, line)+1].Func] {
			d.relate(f, frames[slices.Index(frames, line)+1], "calls it")
		}
		d.relate(f, born, "starts them")
		f.measured("long computations had %s of the Ps' time in those episodes, on up to %d goroutines; the runtime lets each run for 10 to 20 ms at a time",
			c.share(), countGoroutines(c.worst().held))
		f.Remedy = "leave a P to the requests: unless they wait for each other, let at most GOMAXPROCS-1 goroutines do this at once, which makes the work itself take longer"
		if c.worst().in.Procs == 1 {
			f.Remedy = "give the process a second P, or call runtime.Gosched about every millisecond of this work"
		}
		f.WontHelp = []string{"cutting the work into more goroutines: requests then queue behind them all"}
		return f
	},
}

// hotLine returns the innermost line of the job's own package, outside any shared helper.
func (d *diagnosis) hotLine(h holder) callstack.Frame {
	if d.shared == nil {
		d.findHelpers()
	}
	frames := d.userFrames(h.site)
	if len(frames) == 0 {
		return d.line(h.born)
	}
	own := slices.DeleteFunc(slices.Clone(frames), func(f callstack.Frame) bool { return f.Package() != frames.Root().Package() })
	// A long request begins as a short one, so all its frames may look shared.
	return own[max(slices.IndexFunc(own, func(f callstack.Frame) bool { return !d.shared[f.Func] }), 0)]
}

// findHelpers marks the functions that quick requests run, or that have several callers.
func (d *diagnosis) findHelpers() {
	d.shared = map[string]bool{}
	callers := map[string]string{}
	note := func(frames callstack.Stack, request bool) {
		for i, f := range frames {
			if i+1 < len(frames) && frames[i+1].Func != f.Func {
				callers[f.Func] = cmp.Or(callers[f.Func], frames[i+1].Func)
				d.shared[f.Func] = d.shared[f.Func] || callers[f.Func] != frames[i+1].Func
			}
			d.shared[f.Func] = d.shared[f.Func] || request
		}
	}
	for _, t := range d.timelines {
		for _, turn := range t.Turns {
			note(d.userFrames(turn.Stack), d.isRequest(turn.Errand) && turn.Ran == 0)
		}
	}
	for _, p := range d.Evidence.Profiles {
		for _, s := range p.Samples {
			note(d.userFrames(&timeline.Site{Stack: s.Stack}), false)
		}
	}
}
