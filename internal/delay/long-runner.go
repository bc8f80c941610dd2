package delay

import (
	"slices"

	"github.com/schedtax/schedtax/internal/rules"
)

var longRunner = &check{
	Rule: rules.Rule{Name: "long-runner", Summary: "long computations hold every P"},
	describe: func(d *diagnosis, c *cause) *rules.Finding {
		line, holders := largestGroup(c.holders, d.computingLine)
		site, _ := largestGroup(holders, bySite)
		start, _ := largestGroup(holders, d.startLine)
		f := d.newFinding(line, site, "long computations here hold every P, and requests wait for them to be preempted")
		frames := d.framesOf(site)
		if i := slices.Index(frames, line); i >= 0 && !d.isHelper(frames.At(i+1).Func) {
			f.AddOther(frames.At(i+1), "calls it")
		}
		f.AddOther(start, "starts them")
		f.AddMeasured("long computations had %s of the Ps' time in those episodes, on up to %d goroutines; "+
			"the runtime lets each run for 10 to 20 ms at a time", c.share(), countGoroutines(c.worst().holders))
		f.Remedy = "leave a P to the requests: unless these computations wait for each other, " +
			"let at most GOMAXPROCS-1 goroutines do this at once, " +
			"which makes the work itself take longer"
		if c.worst().timeline.Procs == 1 {
			f.Remedy = "give the process a second P, or call runtime.Gosched about every millisecond of this work"
		}
		f.WontHelp = []string{"cutting the work into more goroutines: requests then queue behind them all"}
		return f
	},
}
