package text

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

// WriteTune prints the recommendation, and what was measured at each value.
func WriteTune(w io.Writer, r *report.Tuning, style Style) error {
	p := &printer{Style: style}
	look := blue
	if r.Clear && r.Verdict != report.TuneOverridden {
		look = green
	}
	p.sentence(bold, "schedtax: ", look, tuneOutcome(r))
	if len(r.Values) > 0 {
		facts := fmt.Sprintf("%s, %s on %s; means with 95%% intervals",
			r.Program, plural(r.Rounds, "round"), plural(r.CPUs, "CPU"))
		p.sentence("", "  ", faint, facts)
		p.table(tuneTable(r))
	}
	p.notes(r.Warnings)
	_, err := io.WriteString(w, p.String())
	return err
}

func tuneOutcome(r *report.Tuning) string {
	switch r.Verdict {
	case report.TuneOverridden:
		return fmt.Sprintf("%s sets GOMAXPROCS itself, to %d, so it cannot be tuned from outside",
			r.Program, r.OverriddenTo)
	case report.TuneUnsure:
		return fmt.Sprintf("not enough evidence to tell; keep GOMAXPROCS=%d for now", r.Recommended)
	case report.TuneNoDifference:
		if r.Clear {
			return fmt.Sprintf("GOMAXPROCS makes no difference; %d is enough for this work", r.Recommended)
		}
		return fmt.Sprintf("GOMAXPROCS makes no difference that shows above the noise; "+
			"%d seems enough for this work", r.Recommended)
	}
	hedge := ""
	if !r.Clear {
		hedge = "probably "
	}
	if r.Recommended == r.Default {
		return fmt.Sprintf("%skeep GOMAXPROCS=%d: no value within %g%% of the fastest is cheaper",
			hedge, r.Recommended, float32(100*r.MaxSlowdown))
	}
	v := r.Values[slices.IndexFunc(r.Values, func(v report.TuneValue) bool { return v.GOMAXPROCS == r.Recommended })]
	return fmt.Sprintf("%sset GOMAXPROCS=%d: CPU %s and wall time %s, against %d",
		hedge, r.Recommended, ratioChange(v.CPURatio), ratioChange(v.WallRatio), r.Default)
}

func ratioChange(e report.Estimate) string {
	return fmt.Sprintf("%s (%s to %s)", signedPercent(e.Mean-1), signedPercent(e.Low-1), signedPercent(e.High-1))
}

func tuneTable(r *report.Tuning) [][]string {
	rows := [][]string{{"GOMAXPROCS", "runs", "CPU", "wall time", "run-queue wait", ""}}
	for _, v := range r.Values {
		wait := "unknown"
		if e := v.QueueWaitP99Seconds; e != nil {
			wait = spread(*e, v.Runs)
			rows[0][4] = "run-queue wait, p99"
		} else if e := v.QueueWaitTotalSeconds; e != nil {
			wait = spread(*e, v.Runs)
			rows[0][4] = "run-queue wait, total"
		}
		var marks []string
		if v.GOMAXPROCS == r.Recommended && r.Verdict == report.TuneBest {
			marks = append(marks, "recommended")
		}
		if v.TradeOff {
			marks = append(marks, "trade-off")
		}
		if v.GOMAXPROCS == r.Default {
			marks = append(marks, "default")
		}
		rows = append(rows, []string{
			strconv.Itoa(v.GOMAXPROCS), strconv.Itoa(v.Runs),
			spread(v.CPUSeconds, v.Runs), spread(v.WallSeconds, v.Runs), wait, strings.Join(marks, ", "),
		})
	}
	return rows
}

// spread writes an interval in the unit of its mean.
func spread(e report.Estimate, runs int) string {
	scale, unit := 1.0, "s"
	if e.Mean > 0 && e.Mean < 1e-3 {
		scale, unit = 1e6, "µs"
	} else if e.Mean > 0 && e.Mean < 1 {
		scale, unit = 1e3, "ms"
	}
	mean := units.Number(scale*e.Mean) + " " + unit
	if runs == 1 {
		return mean
	}
	return fmt.Sprintf("%s (%s-%s)", mean, units.Number(scale*e.Low), units.Number(scale*e.High))
}
