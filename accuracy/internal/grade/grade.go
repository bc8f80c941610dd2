// Package grade compares schedtax's reports with what is known about each
// program, and prints the scoreboard.
package grade

import (
	"math"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/accuracy/internal/cases"
)

// A Report is the part of schedtax's JSON that is graded.
type Report struct {
	Verdict  string    `json:"verdict"`
	Findings []Finding `json:"findings"`
}

// A Finding is one cause of waste that schedtax named.
type Finding struct {
	Rule   string `json:"rule"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Saving Saving `json:"saving"`
}

// A Saving is a predicted share of CPU and its interval.
type Saving struct {
	Share float64 `json:"share"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// A Score is the grade of one program.
type Score struct {
	Case    cases.Case
	Report  Report
	Failure error // why there is no report

	LineRight  bool
	RuleRight  bool
	InInterval bool
	FalseAlarm bool
	Predicted  Saving
	Surplus    int // findings beyond the number of faults
}

// Failed scores a program for which schedtax gave no report.
func Failed(c cases.Case, err error) Score {
	return Score{Case: c, Failure: err, FalseAlarm: c.Healthy()}
}

// Grade scores a report. A program with n faults is judged on its first n
// findings, in any order, and on the sum of their savings.
func Grade(c cases.Case, report Report) Score {
	s := Score{Case: c, Report: report}
	if c.Healthy() {
		s.FalseAlarm = report.Verdict != "healthy" || len(report.Findings) > 0
		return s
	}
	top := report.Findings[:min(len(c.Faults), len(report.Findings))]
	s.Surplus = len(report.Findings) - len(top)
	for _, f := range top {
		s.Predicted.Share += f.Saving.Share
		s.Predicted.Low += f.Saving.Low
		s.Predicted.High += f.Saving.High
	}
	s.InInterval = len(top) > 0 && s.Predicted.Low <= c.Saving && c.Saving <= s.Predicted.High
	if len(top) < len(c.Faults) {
		return s
	}
	s.LineRight, s.RuleRight = match(c, top)
	if len(top) == 2 && !s.Right() {
		// Take one order or the other: a rule from one with a line from the other is no diagnosis.
		line, rule := match(c, []Finding{top[1], top[0]})
		if line && rule || !s.LineRight && !s.RuleRight {
			s.LineRight, s.RuleRight = line, rule
		}
	}
	return s
}

// match holds each finding against the fault in the same position.
func match(c cases.Case, findings []Finding) (lineRight, ruleRight bool) {
	lineRight, ruleRight = true, true
	for i, fault := range c.Faults {
		f := findings[i]
		fits := slices.Contains(fault.Rules, f.Rule)
		// A kept capture may come from another checkout or system.
		inProgram := strings.HasSuffix(withSlashes(f.File), "/"+c.Program()+"/main.go")
		atCulprit := inProgram && slices.Contains(fault.Lines, f.Line)
		ruleRight = ruleRight && fits
		lineRight = lineRight && (atCulprit || fits && cases.HasNoLine(f.Rule))
	}
	return lineRight, ruleRight
}

func withSlashes(file string) string { return strings.ReplaceAll(file, `\`, "/") }

// Right reports whether the diagnosis is right, whatever saving it predicts.
func (s Score) Right() bool {
	if s.Case.Healthy() {
		return !s.FalseAlarm
	}
	return s.LineRight && s.RuleRight
}

// ErrorPoints is the distance between the predicted and the real saving, in
// percentage points. No finding predicts a saving of zero.
func (s Score) ErrorPoints() float64 { return 100 * math.Abs(s.Predicted.Share-s.Case.Saving) }
