package report

import (
	"slices"
	"time"
)

// A History lists what happened to the targets of schedtax watch.
type History struct {
	Schema  int             `json:"schema"`
	Targets []HistoryTarget `json:"targets"`
	// Next is the command that reports on the largest spike, if there is one.
	Next string `json:"next,omitempty"`
}

// A HistoryTarget is one process, or one build of the program at a pprof address.
type HistoryTarget struct {
	Program   string `json:"program"`
	Version   string `json:"version,omitempty"`
	Container string `json:"container,omitempty"`
	Pod       string `json:"pod,omitempty"`
	PID       int    `json:"pid,omitempty"`
	Address   string `json:"address,omitempty"`
	// Where says the last four in words.
	Where   string           `json:"-"`
	Periods []*HistoryPeriod `json:"periods"`
}

// A HistoryPeriod is a stretch in which a target was calm throughout, or in one spike.
type HistoryPeriod struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Spike is "cpu" or "delay", or empty for a calm stretch.
	Spike string `json:"spike,omitempty"`
	// Cores is the average, and DelaySeconds the longest that is known.
	Cores        float64 `json:"cores"`
	DelaySeconds float64 `json:"delay_seconds,omitempty"`
	// Cause is the first finding of a spike that was diagnosed. With no finding, it may be the busiest function.
	Cause string `json:"cause,omitempty"`
}

// CPUSeconds returns the CPU time that the target used in the period.
func (p *HistoryPeriod) CPUSeconds() float64 { return p.Cores * p.To.Sub(p.From).Seconds() }

// SetCause takes the cause of a spike from the report on it.
func (p *HistoryPeriod) SetCause(r *Report) {
	findings := slices.Concat(r.Findings, r.Latency.Findings)
	if p.Spike == "delay" {
		findings = r.Latency.Findings
	}
	switch {
	case len(findings) > 0:
		p.Cause = findings[0].Name()
	case p.Spike == "cpu" && r.Verdict == Healthy && r.Overhead != nil && r.Overhead.TopFunction != nil:
		p.Cause = "the program's own work, most of all in " + r.Overhead.TopFunction.Func
	}
}
