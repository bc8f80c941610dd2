package bill

import (
	"time"

	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
)

// nominalSwitch is a typical price for one goroutine switch.
const nominalSwitch = 300 * time.Nanosecond

// Nominal returns charges for a bill that has traces but no profile, at typical
// prices. They serve only to pick and rank suspects, and are never reported.
func (b *Bill) Nominal() *Bill {
	nominal := New(b.Evidence, b.Owners)
	for _, t := range b.Evidence.Traces {
		nominal.CPU += t.Busy
	}
	costs := make([]time.Duration, len(nominal.Flows))
	for i, f := range nominal.Flows {
		if f.To == nil || f.Kind == exectrace.Syscall {
			continue
		}
		costs[i] = time.Duration(f.Count)*nominalSwitch + time.Duration(f.ProcStarts)*threadWake
		nominal.CPU += costs[i]
	}
	for i, f := range nominal.Flows {
		if costs[i] > 0 {
			nominal.add(&Charge{
				Share: nominal.shareOf(costs[i]), Category: report.Scheduler, Evidence: report.Estimated,
				Class: goruntime.Class{Op: f.To.Op, Pool: goruntime.Switching}, Goroutine: f.Family.Entry, Entry: f.To, Flow: f,
			})
		}
	}
	sortDearestFirst(nominal.Entries)
	return nominal
}
