package cli

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
)

// A percentFlag is a flag such as "10" or "10%".
type percentFlag struct {
	percent, most float64
	given         bool
}

func (p *percentFlag) Set(text string) error {
	percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if err != nil || math.IsNaN(percent) || percent < 0 || percent > p.most {
		return fmt.Errorf("give a percentage from 0 to %g, such as 10", p.most)
	}
	p.percent, p.given = percent, true
	return nil
}

func (p *percentFlag) String() string { return strconv.FormatFloat(p.percent, 'f', -1, 64) }
func (p *percentFlag) Type() string   { return "percent" }
func (p *percentFlag) share() float64 { return p.percent / 100 }

// A gate is the --fail-over flag. Its checks do nothing unless it was given.
type gate struct{ percentFlag }

func newGate() *gate { return &gate{percentFlag{most: 100}} }

func (g *gate) fail(format string, args ...any) error {
	return flaggedErrorf("--fail-over %s %s", g, terminal.Safe(fmt.Sprintf(format, args...)))
}

func (g *gate) pass(log io.Writer, format string, args ...any) error {
	_, err := fmt.Fprintf(log, "schedtax: --fail-over %s passed: %s\n", g, fmt.Sprintf(format, args...))
	return err
}

// checkReport fails if a finding would save more than the limit, or one could have been missed.
func (g *gate) checkReport(r *report.Report, log io.Writer) error {
	if !g.given {
		return nil
	}
	var over []string
	var largest report.Saving
	for _, f := range r.Findings {
		if f.Saving.Share > g.share() {
			over = append(over, fmt.Sprintf("%s would save %.1f%% of CPU", nameFinding(f), 100*f.Saving.Share))
		}
		if f.Saving.Share > largest.Share {
			largest = *f.Saving
		}
	}
	switch doubt := r.Doubt(); {
	case len(over) > 0:
		return g.fail("tripped: %s", strings.Join(over, "; "))
	case doubt != "":
		return g.fail("cannot pass on thin evidence: %s; capture for longer, under load", doubt)
	case len(r.Findings) == 0:
		return g.pass(log, "there is no finding")
	}
	return g.pass(log, "the largest saving is %.1f%% (%.0f%% to %.0f%%)", 100*largest.Share, 100*largest.Low, 100*largest.High)
}

func nameFinding(f report.Finding) string {
	if f.Display == "" {
		return f.Rule
	}
	return fmt.Sprintf("%s at %s:%d", f.Rule, f.Display, f.Line)
}

// checkDiff fails if the tax grew by more points than the limit, or may have.
func (g *gate) checkDiff(r *report.Diff, log io.Writer) error {
	if !g.given {
		return nil
	}
	for _, side := range []report.DiffSide{r.Before, r.After} {
		if side.Doubt != "" {
			return g.fail("cannot pass on thin evidence: in %s, %s; capture it again, for longer and under load", side.Name, side.Doubt)
		}
	}
	accepted := r.AcceptedGrowth
	growth := r.Tax.Delta() - accepted
	change := fmt.Sprintf("the tax changed by %+.1f points", 100*growth)
	if accepted > 0 {
		change += fmt.Sprintf(", not counting %.1f from accepted findings", 100*accepted)
	}
	switch {
	case growth <= g.share():
		return g.pass(log, "%s", change)
	case !r.Tax.Significant:
		return g.fail("cannot pass on thin evidence: %s, but these runs cannot tell that from noise; add runs, or raise the limit", change)
	}
	return g.fail("tripped: %s", change)
}
