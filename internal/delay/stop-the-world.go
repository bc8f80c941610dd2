package delay

import (
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/units"
)

var stopTheWorld = &check{
	Rule: rules.StopTheWorld,
	describe: func(d *diagnosis, c *cause) *rules.Finding {
		site, _ := largestGroup(c.holders, bySite)
		call := "a call"
		if site != nil && site.Via != "" {
			call = site.Via
		}
		f := d.newFinding(d.line(site), site, call+" stops every goroutine here, and requests wait until it is done")
		f.AddMeasured("the world was stopped for up to %s at a time", units.Duration(c.longestStop()))
		f.Remedy = rules.StopRemedy(call)
		f.WontHelp = []string{"more Ps, or making the call on another goroutine"}
		return f
	},
}

// unpreemptibleCall is the same rule, where the stop would be brief if one goroutine did not keep it waiting.
var unpreemptibleCall = &check{
	Rule: rules.StopTheWorld,
	describe: func(d *diagnosis, c *cause) *rules.Finding {
		line, holders := largestGroup(c.holders, func(h holder) callstack.Frame { return d.line(h.site, h.born) })
		site, _ := largestGroup(holders, bySite)
		f := d.newFinding(line, site, "this call cannot be interrupted, so when the runtime stops the world, "+
			"every other goroutine waits for it to finish")
		f.AddMeasured("it kept the others waiting for up to %s at a time", units.Duration(c.longestStop()))
		f.AddNote("every garbage collection stops the world, and assembly code and large copies cannot be preempted")
		f.AddOther(d.framesOf(site).At(1), "calls it")
		f.Remedy = "work in pieces: pass about 64 kB to each call, in a loop, " +
			"so that the goroutine can be stopped between them"
		f.WontHelp = []string{
			"more Ps, or another goroutine for the call: the world stops for them all",
			"allocating less: collections become rarer, but each waits as long",
		}
		return f
	},
}

func (c *cause) longestStop() (longest time.Duration) {
	for _, h := range c.holders {
		longest = max(longest, h.stop)
	}
	return longest
}
