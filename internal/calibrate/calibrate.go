// Package calibrate measures what the scheduler's operations cost on this machine.
package calibrate

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"
)

// TaxLimit is the share of CPU that the rule of thumb keeps the tax under.
const TaxLimit = 0.05

// quietShare is the least share of the CPUs that a quiet machine leaves free.
const quietShare = 0.85

// A Spread is the median of some rounds, with their first and third quartiles.
type Spread struct {
	Median float64 `json:"median"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
}

// A Price is the time that one operation takes.
type Price struct {
	Name string `json:"name"`
	What string `json:"what"`
	// CPU is summed over all threads, so it can exceed Wall.
	CPU  Spread `json:"cpu_ns"`
	Wall Spread `json:"wall_ns"`
	// Published is a much-quoted figure from another machine, if there is one.
	Published float64 `json:"published_ns,omitempty"`
}

// A Footprint is the memory that one parked goroutine or thread takes.
type Footprint struct {
	Name     string `json:"name"`
	Reserved Spread `json:"reserved_bytes"`
	// Resident is nil where the system does not tell.
	Resident       *Spread `json:"resident_bytes,omitempty"`
	PublishedStack float64 `json:"published_stack_bytes"`
}

// LeastWork is the work per operation that keeps the tax under the limit.
type LeastWork struct {
	// Busy holds while operations come too fast for a thread to go to sleep.
	Busy float64 `json:"busy_ns"`
	// Idle holds when each operation wakes an idle P. It is absent with one P.
	Idle float64 `json:"idle_ns,omitempty"`
}

// A RuleOfThumb is derived from the prices, not measured.
type RuleOfThumb struct {
	TaxShare  float64   `json:"tax_share"`
	Handoff   LeastWork `json:"work_per_handoff"`
	Goroutine LeastWork `json:"work_per_goroutine"`
}

// A Result holds one machine's prices.
type Result struct {
	Schema    int    `json:"schema"`
	GoVersion string `json:"go_version"`
	Platform  string `json:"platform"`
	Procs     int    `json:"procs"`
	Rounds    int    `json:"rounds"`
	// Available is the share of Procs CPUs that the process got when it asked for all.
	Available   float64     `json:"available_cpu_share"`
	Prices      []Price     `json:"prices"`
	Memory      []Footprint `json:"memory"`
	RuleOfThumb RuleOfThumb `json:"rule_of_thumb"`
	Warnings    []string    `json:"warnings"`
}

// A Plan says how long to measure.
type Plan struct {
	Rounds int
	Sample time.Duration // the length of one operation's turn in a round
	Limit  time.Duration // no round but the first starts after this
}

// DefaultPlan takes about 10 s, and stays under 20 s on a busy machine.
var DefaultPlan = Plan{Rounds: 15, Sample: 40 * time.Millisecond, Limit: 13 * time.Second}

// Run measures every price. Operations take turns, round after round, so that a
// passing disturbance widens the spreads instead of shifting one price. It
// changes GOMAXPROCS meanwhile and reads the whole process's CPU time, so
// nothing else should be running in the process.
func Run(ctx context.Context, plan Plan, progress func(round int)) (*Result, error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	deadline := time.Now().Add(plan.Limit)
	r := &Result{
		Schema:    1,
		GoVersion: runtime.Version(),
		Platform:  runtime.GOOS + "/" + runtime.GOARCH,
		Procs:     min(runtime.GOMAXPROCS(0), runtime.NumCPU()),
		Warnings:  []string{},
	}
	meters, closeAll, err := newMeters(r.Procs)
	if err != nil {
		return nil, err
	}
	defer closeAll()
	saturation := &meter{procs: r.Procs, run: saturate}
	turns := append(slices.Clone(meters), saturation)
	for ; r.Rounds < plan.Rounds && (r.Rounds == 0 || time.Now().Before(deadline)); r.Rounds++ {
		progress(r.Rounds + 1)
		for _, m := range turns {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			m.sample(plan.Sample)
		}
	}
	for _, m := range meters {
		r.Prices = append(r.Prices, m.price())
	}
	full := saturation.price()
	r.Available = min(1, full.CPU.Median/full.Wall.Median/float64(r.Procs))
	r.Memory = footprints()
	r.conclude(plan)
	return r, nil
}

// price returns the named price, which is zero if it was not measured.
func (r *Result) price(name string) Price {
	if i := slices.IndexFunc(r.Prices, func(p Price) bool { return p.Name == name }); i >= 0 {
		return r.Prices[i]
	}
	return Price{}
}

// conclude derives the rule of thumb and the warnings from the measurements.
func (r *Result) conclude(plan Plan) {
	// price/(price+work) is under the limit once work is over this.
	least := func(name string) float64 { return r.price(name).CPU.Median * (1 - TaxLimit) / TaxLimit }
	r.RuleOfThumb = RuleOfThumb{
		TaxShare:  TaxLimit,
		Handoff:   LeastWork{least(nameHandoff), least(nameHandoffAcross)},
		Goroutine: LeastWork{least(nameStart), least(nameStartAcross)},
	}
	warn := func(format string, args ...any) { r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...)) }
	if r.Available < quietShare {
		warn("the machine was busy: only %.0f%% of its CPU was to be had, so wall times and prices across Ps are unreliable; run it again when the machine is quiet",
			100*r.Available)
	}
	if r.Rounds < plan.Rounds {
		warn("time ran out after %d of %d rounds, so the spreads are rough", r.Rounds, plan.Rounds)
	}
	if r.Procs == 1 {
		warn("only one CPU or P is usable, so nothing across Ps was measured")
	}
	if r.Memory[0].Resident == nil {
		warn("resident memory, and the memory of a thread, need Linux's /proc and were not measured")
	}
}

func spreadOf(values []float64) Spread {
	sorted := slices.Sorted(slices.Values(values))
	last := len(sorted) - 1
	return Spread{
		Median: (sorted[last/2] + sorted[(last+1)/2]) / 2,
		Low:    sorted[last/4],
		High:   sorted[last-last/4],
	}
}
