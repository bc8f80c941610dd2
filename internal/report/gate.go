package report

import (
	"fmt"
	"slices"
	"strings"
)

// Gate fails if a finding would save more than a share of CPU, or one could have
// been missed. It says why either way. More waste never turns a failure into a pass.
func (r *Report) Gate(limit float64) (passed bool, why string) {
	var over []string
	var largest *Saving
	for _, f := range slices.Concat(r.Findings, r.Leads) {
		// A lead counts if only the other waste keeps it from being a finding.
		lead := f.Uncertain != ""
		if f.TradeOff || f.Lever == ProcsLever || lead && r.alone(f.Sure) < FindingThreshold {
			continue
		}
		said := fmt.Sprintf("%s would save %.1f%% of CPU", f.Name(), 100*f.Saving.Share)
		if alone := r.alone(f.Saving.Share); f.Saving.Share > limit {
			over = append(over, said)
		} else if alone > limit {
			over = append(over, fmt.Sprintf("%s, or %.1f%% without the other waste", said, 100*alone))
		}
		if !lead && (largest == nil || f.Saving.Share > largest.Share) {
			largest = f.Saving
		}
	}
	switch doubt := r.Doubt(); {
	case len(over) > 0:
		return false, "tripped: " + strings.Join(over, "; ")
	case doubt != "":
		return false, fmt.Sprintf("cannot pass on thin evidence: %s; capture for longer, under load", doubt)
	case largest != nil:
		return true, fmt.Sprintf("the largest saving is %.1f%% (%.0f%% to %.0f%%)", 100*largest.Share,
			100*largest.Low, 100*largest.High)
	case len(r.Findings) > 0:
		return true, "the only findings are trade-offs, or depend on the load"
	}
	return true, "there is no finding"
}

// Name returns a finding's rule, and its line if it has one.
func (f Finding) Name() string {
	if f.Display == "" {
		return f.Rule
	}
	return fmt.Sprintf("%s at %s:%d", f.Rule, f.Display, f.Line)
}

// Gate fails if the tax grew by more than a share of CPU, or may have.
func (d *Diff) Gate(limit float64) (passed bool, why string) {
	for _, side := range []DiffSide{d.Before, d.After} {
		if side.Doubt != "" {
			return false, fmt.Sprintf("cannot pass on thin evidence: in %s, %s; capture it again, "+
				"for longer and under load", side.Name, side.Doubt)
		}
	}
	growth := d.Tax.Delta() - d.AcceptedGrowth
	change := fmt.Sprintf("the tax changed by %+.1f points", 100*growth)
	if d.AcceptedGrowth > 0 {
		change += fmt.Sprintf(", not counting %.1f from accepted findings", 100*d.AcceptedGrowth)
	}
	switch {
	case growth <= limit:
		return true, change
	case !d.Tax.Significant:
		return false, fmt.Sprintf("cannot pass on thin evidence: %s, but these runs cannot tell that from noise; "+
			"add runs, or raise the limit", change)
	}
	return false, "tripped: " + change
}

// lostDoubt says that records were lost, or is "". What was lost may be what a gate looks for.
func (r *Report) lostDoubt() string {
	if r.Profile == nil || r.Profile.LostRecords == 0 {
		return ""
	}
	return fmt.Sprintf("schedtax fell behind the program and lost %d records", r.Profile.LostRecords)
}
