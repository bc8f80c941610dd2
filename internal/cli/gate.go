package cli

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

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
