package rules

import (
	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var needlessYield = Rule{
	Name: "needless-yield", Summary: "runtime.Gosched in code that has work to do",
	judge: func(s *Subject, cause *attribute.Cause) *Finding {
		yields := cause.Only(goruntime.Yield)
		if len(yields) == 0 {
			return nil
		}
		stats := yields.Waits(evidence.Yielded)
		w := s.waitingAt(yields[0])
		if w.onlyWaits && stats.Run.Median() <= brief {
			return nil // this is a busy loop
		}
		f := s.finding(yields[0].Site, "this yields between pieces of its own work, and waits for nothing")
		if stats.Count > 0 {
			f.AddMeasured("%s, a median of %s apart", s.counted(stats.Count, "yields"), units.Duration(stats.Run.Median()))
		}
		f.Remedy = "delete the call: the scheduler preempts a goroutine that has run for 10 ms; " +
			"if others must get a turn sooner, yield a thousand times less often"
		f.callerRemedy = "turn the library's yielding off if it has an option for that; " +
			"otherwise the cost falls only with fewer calls"
		if !w.fromSource {
			f.Remedy = "unless the loop is waiting for another goroutine, " + f.Remedy
		}
		f.plan.Remove(saving.NearlyAll, yields.Charges())
		f.plan.RemoveCacheMisses(yields)
		return f
	},
}
