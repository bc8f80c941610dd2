package delay

import (
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
)

var longRunner = &Rule{
	Name: "long-runner", Summary: "long computations hold every P",
	describe: func(d *diagnosis, c *cause) *Finding {
		line, held := largestGroup(c.held, func(h holder) callstack.Frame { return d.hotLine(h) })
		site, _ := largestGroup(held, bySite)
		born, _ := largestGroup(held, func(h holder) callstack.Frame { return d.line(h.born) })
		f := d.at(line, site, "long computations here hold every P, and requests wait for them to be preempted")
		d.relate(f, born, "starts them")
		f.measured("long computations had %s of the Ps' time in those episodes, on up to %d goroutines; the runtime lets each run for 10 to 20 ms at a time",
			c.share(), countGoroutines(c.worst().held))
		f.Remedy = "leave a P to the requests: let at most GOMAXPROCS-1 goroutines do this at once, which makes the work itself take longer"
		if c.worst().in.Procs == 1 {
			f.Remedy = "give the process a second P, or call runtime.Gosched about every millisecond of this work"
		}
		f.WontHelp = []string{"cutting the work into more goroutines: requests then queue behind them all"}
		return f
	},
}

// hotLine returns the innermost line of the job's own package, outside any helper that requests run too.
func (d *diagnosis) hotLine(h holder) callstack.Frame {
	if d.shared == nil {
		d.shared = map[string]bool{}
		for _, t := range d.timelines {
			for _, turn := range t.Turns {
				if d.isRequest(turn.Errand) && turn.Ran == 0 {
					for _, f := range d.userFrames(turn.Stack) {
						d.shared[f.Func] = true
					}
				}
			}
		}
	}
	frames := d.userFrames(h.site)
	if len(frames) == 0 {
		return d.line(h.born)
	}
	own := slices.DeleteFunc(slices.Clone(frames), func(f callstack.Frame) bool { return f.Package() != frames.Root().Package() })
	// A long request begins as a short one, so all its frames may look shared.
	return own[max(slices.IndexFunc(own, func(f callstack.Frame) bool { return !d.shared[f.Func] }), 0)]
}
