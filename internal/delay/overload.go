package delay

import (
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/units"
)

var overload = &check{
	Rule: rules.Rule{Name: "overload", Summary: "there is more work than CPU, and no line is to blame", WholeProcess: true},
	describe: func(d *diagnosis, c *cause) *rules.Finding {
		f := d.newFinding(callstack.Frame{}, nil,
			"requests arrive faster than the Ps can serve them, and wait for each other")
		f.AddMeasured("the requests' own work had %s of the Ps' time in those episodes", c.share())
		line, holders := largestGroup(c.holders, func(h holder) callstack.Frame { return d.line(h.site) })
		if at := d.Locate(line); !line.IsZero() {
			f.AddNote("%s of that work is at %s:%d", units.Percent(ratio(totalTime(holders), totalTime(c.holders))),
				at.Display, at.Line)
		}
		if !c.worst().timeline.Sampled {
			f.AddNote("a trace cannot show whether other processes or a CPU limit slowed that work down; schedtax run can")
		}
		f.Remedy = "add CPUs or replicas, make each request cheaper, " +
			"or turn requests away once a bounded number are in progress"
		f.WontHelp = []string{"more goroutines, or a GOMAXPROCS above the number of CPUs"}
		return f
	},
}
