package delay

import (
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/rules"
)

var wakeBurst = &check{
	Rule: rules.Rule{Name: "wake-burst", Summary: "one line starts or wakes a crowd, which fills the run queues"},
	describe: func(d *diagnosis, c *cause) *rules.Finding {
		waker, holders := largestGroup(c.holders, byWaker)
		member := holders[0]
		f := d.newFinding(d.line(waker, member.born), waker,
			"this line wakes a crowd of goroutines at once, and requests queue behind them")
		f.Remedy = "if they do not wait for each other, wake a few at a time, " +
			"or let fewer than GOMAXPROCS of them work at once, by a semaphore that they take first"
		switch {
		case waker == member.born:
			f.Headline = "this line starts a crowd of goroutines at once, and requests queue behind them"
			f.Remedy = "if they do not wait for each other, do the same work on at most GOMAXPROCS-1 goroutines " +
				"(errgroup's SetLimit does that), or spread the starts over time"
		case waker.Op == goruntime.Sleep || waker.Op == goruntime.TimerArm || waker == member.root:
			f.Headline = "a crowd of timers here fire at once, and requests queue behind their goroutines"
			f.Remedy = "give each timer a random offset, so that they are spread over the period"
		}
		// A trace shows only where a short turn ended, which is not where it computed.
		if computing, there := largestGroup(holders, d.computingLine); c.worst().timeline.Sampled ||
			longestTime(there) >= longBackground {
			f.AddOther(computing, "where they compute")
		}
		start, _ := largestGroup(holders, d.startLine)
		f.AddOther(start, "starts them")
		f.AddMeasured("the crowd had %s of the Ps' time in those episodes; at least %d of its goroutines ran in the worst",
			c.share(), countGoroutines(c.worst().holders))
		f.WontHelp = []string{"runtime.Gosched: a request still waits behind the whole queue"}
		return f
	},
}
