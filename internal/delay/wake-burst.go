package delay

import (
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
)

var wakeBurst = &Rule{
	Name: "wake-burst", Summary: "one line starts or wakes a crowd, which fills the run queues",
	describe: func(d *diagnosis, c *cause) *Finding {
		site, held := largestGroup(c.held, bySite)
		born, _ := largestGroup(held, func(h holder) callstack.Frame { return d.line(h.born) })
		f := d.at(d.line(site, held[0].born), site, "this line wakes a crowd of goroutines at once, and requests queue behind them")
		f.Remedy = "if they do not wait for each other, wake a few at a time, or let fewer than GOMAXPROCS of them work at once, by a semaphore that they take first"
		switch op := goruntime.Locate(site.Stack).Op; {
		case site == held[0].born:
			f.Headline = "this line starts a crowd of goroutines at once, and requests queue behind them"
			f.Remedy = "if they do not wait for each other, do the same work on at most GOMAXPROCS-1 goroutines (errgroup's SetLimit does that), or spread the starts over time"
		case op == goruntime.Sleep || op == goruntime.TimerArm || site == held[0].root:
			f.Headline = "a crowd of timers here fire at once, and requests queue behind their goroutines"
			f.Remedy = "give each timer a random offset, so that they are spread over the period"
		}
		d.relate(f, born, "starts them")
		f.measured("the crowd had %s of the Ps' time in those episodes; at least %d of its goroutines ran in the worst", c.share(), countGoroutines(c.worst().held))
		f.WontHelp = []string{"runtime.Gosched: a request still waits behind the whole queue"}
		return f
	},
}
