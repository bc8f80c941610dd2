package watch

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/watch/store"
)

func TestTheBudgetHoldsHoweverMuchWorkWaits(t *testing.T) {
	const share, length = 0.02, 30 * time.Minute
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		var now time.Time
		var used time.Duration
		b := newBudget(share, func() (time.Time, time.Duration) { return now, used })
		done := map[priority]int{}
		for start := now; now.Sub(start) < length; now = now.Add(time.Second) {
			for _, p := range []priority{essential, useful, extra} {
				for range random.IntN(100) {
					if b.allows(p) {
						used += time.Duration(random.Int64N(int64(20 * time.Millisecond)))
						done[p]++
					}
				}
			}
		}
		if got := float64(used) / float64(length); got > share || got < 0.8*share || done[extra] > done[essential]/10 {
			t.Errorf("seed %d: used %.4f of a CPU on %v, want just under %v, and nearly all on essential work", seed, got, done, share)
		}
	}
}

// gather returns the values of the findings' series.
func gather(t *testing.T, m *metrics) (values []float64) {
	t.Helper()
	families, err := m.registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		for _, series := range family.Metric {
			if family.GetName() == "schedtax_finding_cpu_seconds_total" {
				values = append(values, series.GetCounter().GetValue())
			}
		}
	}
	return values
}

func testMetrics(t *testing.T) *metrics {
	writer, err := store.Create(t.TempDir(), store.Limits{Size: store.SmallestSize})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(writer.Close)
	return newMetrics(0.02, writer)
}

func costing(line int) *report.Report {
	finding := report.Finding{Rule: "polling", Location: report.Location{Display: "main.go", Line: line}, Cost: &report.Cost{Measured: 0.25}}
	return &report.Report{Overhead: &report.Overhead{Scheduler: 0.25, OwnCode: 0.75}, Findings: []report.Finding{finding}}
}

func TestACounterStartsAtZeroAndGoesOnAcrossARestart(t *testing.T) {
	m := testMetrics(t)
	now := time.Now()
	for pid, want := range []float64{0, 20, 30} {
		m.add(store.Target{Program: label("a\"\n\xff"), PID: pid}, costing(7), 40, now)
		if got := gather(t, m); len(got) != 1 || got[0] != want {
			t.Errorf("scrape %d gave %v, want %v", pid, got, want)
		}
	}
	m.expire(now.Add(time.Hour))
	if got := gather(t, m); len(got) > 0 {
		t.Errorf("an hour later there is still %v", got)
	}
}

func TestSeriesAreBoundedAndStillAddUp(t *testing.T) {
	m := testMetrics(t)
	for program := range 2 * maxLabelSets {
		for line := range 2 * maxFindings {
			m.add(store.Target{Program: fmt.Sprint(program)}, costing(line+1), 4, time.Now())
		}
	}
	gather(t, m)
	values := gather(t, m)
	var sum float64
	for _, value := range values {
		sum += value
	}
	if len(values) > (maxLabelSets+1)*(maxFindings+1) || sum != 4*maxLabelSets*maxFindings {
		t.Errorf("got %d series that add up to %v", len(values), sum)
	}
}
