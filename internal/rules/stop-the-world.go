package rules

import (
	"fmt"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var stopTheWorld = Rule{
	Name: "stop-the-world", Summary: "a call that stops every goroutine",
	Judge: func(s *Subject, cause *attribute.Cause) *Finding {
		stops := cause.Only(goruntime.StopWorld)
		if len(stops) == 0 {
			return nil
		}
		at := stops[0]
		f := s.finding(at.Site, fmt.Sprintf("%s stops every goroutine here, and each thread must be parked and woken again", at.Via))
		var count int64
		var stopped time.Duration
		for _, r := range s.Evidence.Recordings {
			for _, p := range r.Pauses {
				if r.Stack(p.Site).Has(at.Via) {
					count, stopped = count+p.Count, stopped+(p.Ended-p.Began)*time.Duration(p.Count)
				}
			}
		}
		if count > 0 {
			f.measured("%s, which took %s in all", s.seen(count, "stops"), units.Duration(stopped))
		}
		f.Remedy, f.forCaller = StopRemedy(at.Via), "call it far less often, or turn off the option that makes it do this"
		f.plan.Remove(saving.NearlyAll, stops.Charges()).RemoveCacheMisses(stops).RemoveUpTo(stops.Share()/2, saving.NearlyAll, s.monitor())
		// What the other threads spend on stopping looks like the collector's, as does a collection that is forced.
		gc := s.Charges.In(report.GC)
		if at.Via == "runtime.GC" || strings.HasSuffix(at.Via, "freeOSMemory") {
			f.plan.Remove(saving.Most, gc)
		} else {
			f.plan.RemoveUpTo(stops.Share(), saving.Most, gc.Where(func(c *attribute.Charge) bool { return goruntime.StopsThread(c.Stack) }))
		}
		return f
	},
}

// StopRemedy says how to do without a function that stops the world.
func StopRemedy(function string) string {
	switch {
	case function == "runtime.ReadMemStats":
		return "read the same figures from runtime/metrics, which does not stop the world, or call it about once a second and share the result"
	case function == "runtime.GC" || strings.HasSuffix(function, "freeOSMemory"):
		return "do not force collections; to bound memory, set GOMEMLIMIT"
	case function == "runtime.Stack" || strings.Contains(function, "oroutineProfile"):
		return "dump all goroutines only on demand; to count them, use runtime.NumGoroutine, which does not stop the world"
	}
	return "call it once, at start-up, or far less often"
}
