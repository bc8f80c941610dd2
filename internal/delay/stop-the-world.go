package delay

import (
	"cmp"
	"time"

	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/units"
)

var stopTheWorld = &Rule{
	Name: "stop-the-world", Summary: "a call stops every goroutine",
	describe: func(d *diagnosis, c *cause) *Finding {
		site, _ := largestGroup(c.held, bySite)
		var via string
		if site != nil {
			via = goruntime.Locate(site.Stack).Via
		}
		f := d.at(d.line(site), site, cmp.Or(via, "a call")+" stops every goroutine here, and requests wait until it is done")
		f.measured("the world was stopped for up to %s at a time", units.Duration(longest(c.held)/time.Duration(c.worst().in.Procs)))
		f.Remedy = rules.StopRemedy(via)
		f.WontHelp = []string{"more Ps, or making the call on another goroutine"}
		return f
	},
}
