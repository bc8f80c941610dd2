package rules

import (
	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var needlessYield = Rule{
	Name: "needless-yield", Summary: "runtime.Gosched in code that has work to do",
	Judge: func(s *Subject, cause *attribute.Cause) *Finding {
		yields := cause.Only(goruntime.Yield)
		if len(yields) == 0 {
			return nil
		}
		stats := yields.Waits(exectrace.Yielded)
		waits, _, sure := s.onlyWaits(yields[0])
		if waits && stats.Run.Median() <= brief {
			return nil
		}
		f := s.finding(yields[0].Site, "this yields between pieces of its own work, and waits for nothing")
		if stats.Count > 0 {
			f.measured("%s, a median of %s apart", s.seen(stats.Count, "yields"), units.Duration(stats.Run.Median()))
		}
		f.Remedy = "delete the call: the scheduler preempts a goroutine that has run for 10 ms; if others must get a turn sooner, yield a thousand times less often"
		f.forCaller = "look for an option that turns the yielding off, or call it less often"
		if !sure {
			f.Remedy = "unless the loop is waiting for another goroutine, " + f.Remedy
		}
		f.plan.Remove(saving.NearlyAll, yields.Charges()).RemoveCacheMisses(yields)
		return f
	},
}
