package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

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

// A gate is the --fail-over flag. It does nothing unless it was given.
type gate struct{ percentFlag }

func newGate() *gate { return &gate{percentFlag{most: 100}} }

// check applies a report's or a diff's policy.
func (g *gate) check(policy func(limit float64) (passed bool, why string), log io.Writer) error {
	if !g.given {
		return nil
	}
	passed, why := policy(g.share())
	if !passed {
		return flaggedErrorf("--fail-over %s %s", g, terminal.Safe(why))
	}
	_, err := fmt.Fprintf(log, "schedtax: --fail-over %s passed: %s\n", g, why)
	return err
}

// A delayGate is the --fail-delay flag. It does nothing unless it was given.
type delayGate struct {
	limit time.Duration
	text  string
}

func (g *delayGate) Set(text string) (err error) {
	g.limit, err = time.ParseDuration(text)
	if err != nil || g.limit < 0 {
		return errors.New("give a length of time with its unit, such as 20ms")
	}
	g.text = text
	return nil
}

func (g *delayGate) String() string { return g.text }
func (g *delayGate) Type() string   { return "duration" }

func (g *delayGate) check(r *report.Report, log io.Writer) error {
	if g.text == "" {
		return nil
	}
	passed, why := r.DelayGate(g.limit)
	if !passed {
		return flaggedErrorf("--fail-delay %s %s", g, terminal.Safe(why))
	}
	_, err := fmt.Fprintf(log, "schedtax: --fail-delay %s passed: %s\n", g, why)
	return err
}
