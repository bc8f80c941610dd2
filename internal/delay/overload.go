package delay

import (
	"fmt"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/units"
)

var overload = &Rule{
	Name: "overload", Summary: "there is more work than CPU, and no line is to blame",
	describe: func(d *diagnosis, c *cause) *Finding {
		f := d.at(callstack.Frame{}, nil, "requests arrive faster than the Ps can serve them, and wait for each other")
		f.measured("the requests' own work had %s of the Ps' time in those episodes", c.share())
		if line, held := largestGroup(c.held, func(h holder) callstack.Frame { return d.line(h.site) }); !line.IsZero() {
			at := d.Locate(line)
			f.Notes = append(f.Notes, fmt.Sprintf("%s of that work is at %s:%d", units.Percent(ratio(total(held), total(c.held))), at.Display, at.Line))
		}
		if !c.worst().in.Sampled {
			f.Notes = append(f.Notes, "a trace cannot show whether other processes or a CPU limit slowed that work down; schedtax run can")
		}
		f.Remedy = "add CPUs or replicas, make each request cheaper, or turn requests away once a bounded number are in progress"
		f.WontHelp = []string{"more goroutines, or a GOMAXPROCS above the number of CPUs"}
		return f
	},
}
