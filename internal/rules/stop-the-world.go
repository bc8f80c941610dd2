package rules

import (
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

// StopTheWorld is a rule about both CPU and delay.
var StopTheWorld = Rule{
	Name: "stop-the-world", Summary: "a call that stops every goroutine", Pages: pages,
	judge: func(s *Subject, cause *attribute.Cause) *Finding {
		stops := cause.Only(goruntime.StopWorld)
		if len(stops) == 0 {
			return nil
		}
		at := stops[0]
		f := s.finding(at.Site, at.Via+" stops every goroutine here, and each thread must be parked and woken again")
		var count int64
		var stopped time.Duration
		for _, stop := range s.Stops {
			if stop.Site.Frames().Has(at.Via) {
				count += stop.Count
				stopped += stop.Time
			}
		}
		if count > 0 {
			f.AddMeasured("%s, which took %s in all", s.counted(count, "stops"), units.Duration(stopped))
		}
		f.Remedy = StopRemedy(at.Via)
		f.callerRemedy = "call it far less often, or turn off the option that makes it do this"
		f.plan.Remove(saving.NearlyAll, stops.Charges())
		f.plan.RemoveCacheMisses(stops)
		f.plan.RemoveUpTo(stops.Share()/2, saving.NearlyAll, s.monitor())
		if forcesCollection(at.Via) {
			f.plan.Remove(saving.Most, s.collector())
			return f
		}
		// What the other threads spend on stopping is counted as the collector's.
		stopping := s.collector().Where(func(c *attribute.Charge) bool { return goruntime.StopsThread(c.Stack) })
		f.plan.RemoveUpTo(stops.Share(), saving.Most, stopping)
		return f
	},
}

func forcesCollection(function string) bool {
	return function == "runtime.GC" || strings.HasSuffix(function, "freeOSMemory")
}

// StopRemedy says how to do without a function that stops the world.
func StopRemedy(function string) string {
	switch {
	case function == "runtime.ReadMemStats":
		return "read the same figures from runtime/metrics, which does not stop the world, " +
			"or call it about once a second and share the result"
	case forcesCollection(function):
		return "do not force collections; to bound memory, set GOMEMLIMIT"
	case function == "runtime.Stack" || strings.Contains(strings.ToLower(function), "goroutineprofile"):
		return "dump all goroutines only on demand; to count them, use runtime.NumGoroutine, which does not stop the world"
	}
	return "call it once, at start-up, or far less often"
}
