package story

import (
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/report"
)

func (t *teller) addProcs() {
	p := &t.Procs
	p.GOMAXPROCS = t.bill.Gauges.GOMAXPROCS
	p.Working = []float64{}
	var queue evidence.Histogram
	for _, trace := range t.traces {
		o := &trace.Schedule.Occupancy
		p.Working = append(p.Working, make([]float64, max(len(o.Working)-len(p.Working), 0))...)
		for n, length := range o.Working {
			p.Working[n] += t.share(length)
			p.MeanWorking += float64(n) * t.share(length)
		}
		for _, s := range o.Slices {
			p.MeanQueued += s.Queued * t.share(s.Length)
		}
		p.Wakeups += o.ProcStarts
		p.WastedWakeups += o.WastedStarts
		queue.Merge(&o.Queue)
	}
	p.QueueP50 = queue.Median().Seconds()
	p.QueueP99 = queue.Quantile(0.99).Seconds()
}

// share returns a length as a share of the traced time.
func (t *teller) share(length time.Duration) float64 { return length.Seconds() / t.Seconds }

// addSeries gives each trace a point, and the rest of the points by its length.
// Of very many traces, it takes an even sample.
func (t *teller) addSeries() {
	stride := ceilDiv(len(t.traces), report.MaxSchedPoints)
	spare := report.MaxSchedPoints - ceilDiv(len(t.traces), stride)
	var end time.Duration
	for i := 0; i < len(t.traces); i += stride {
		trace := t.traces[i]
		slices := trace.Schedule.Occupancy.Slices
		perPoint := ceilDiv(len(slices), 1+int(float64(spare)*t.share(trace.Watched)))
		end = max(end, trace.Start)
		for ; len(slices) > 0; slices = slices[min(perPoint, len(slices)):] {
			var s evidence.Slice
			for _, next := range slices[:min(perPoint, len(slices))] {
				s = s.Join(next)
			}
			t.Series = append(t.Series, report.TracePoint{
				Window: i, Seconds: end.Seconds(), Length: s.Length.Seconds(),
				GOMAXPROCS: float64(s.GOMAXPROCS), Working: s.Running, Queued: s.Queued, Alive: s.Alive,
			})
			end += s.Length
		}
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
