package grade

import (
	"errors"
	"math"
	"testing"

	"github.com/schedtax/schedtax/accuracy/internal/cases"
)

var (
	polling = cases.Fault{Rules: []string{"polling"}, Lines: []int{10, 11}}
	leak    = cases.Fault{Rules: []string{"timer-leak"}, Lines: []int{20}}
	procs   = cases.Fault{Rules: []string{"excess-procs"}, Lines: []int{30}}
)

func program(saving float64, faults ...cases.Fault) cases.Case {
	c := cases.Case{Name: "p", Batch: "tuning", Saving: saving, Faults: faults}
	if len(faults) > 0 {
		c.Rules = faults[0].Rules
	}
	return c
}

func at(rule string, line int) Finding {
	return Finding{rule, "/src/p/main.go", line, Saving{0.3, 0.2, 0.4}}
}

func taxed(findings ...Finding) Report { return Report{"taxed", findings} }

func TestResult(t *testing.T) {
	one, two, healthy := program(0.3, polling), program(0.6, polling, leak), program(0)
	for name, tc := range map[string]struct {
		c      cases.Case
		report Report
		want   string
	}{
		"right":               {one, taxed(at("polling", 11)), "ok"},
		"windows path":        {one, taxed(Finding{Rule: "polling", File: `C:\src\p\main.go`, Line: 10}), "ok"},
		"unmarked line":       {one, taxed(at("polling", 12)), "MISS: line"},
		"another file":        {one, taxed(Finding{Rule: "polling", File: "/src/app/main.go", Line: 10}), "MISS: line"},
		"another rule":        {one, taxed(at("busy-loop", 10)), "MISS: rule"},
		"ranked second":       {one, taxed(at("busy-loop", 1), at("polling", 10)), "MISS: line and rule"},
		"called healthy":      {one, Report{Verdict: "healthy"}, "MISS: not found"},
		"procs need no line":  {program(0.3, procs), taxed(Finding{Rule: "excess-procs"}), "ok"},
		"procs named wrongly": {one, taxed(Finding{Rule: "excess-procs"}), "MISS: line and rule"},
		"both faults":         {two, taxed(at("polling", 10), at("timer-leak", 20)), "ok"},
		"both, swapped":       {two, taxed(at("timer-leak", 20), at("polling", 10)), "ok"},
		"swapped, one astray": {two, taxed(at("timer-leak", 21), at("polling", 10)), "MISS: line"},
		"lines crossed":       {two, taxed(at("polling", 20), at("timer-leak", 10)), "MISS: line"},
		"one fault twice":     {two, taxed(at("polling", 10), at("polling", 11)), "MISS: line and rule"},
		"one of two":          {two, taxed(at("polling", 10)), "MISS: not found"},
		"healthy":             {healthy, Report{Verdict: "healthy"}, "ok"},
		"false alarm":         {healthy, taxed(at("polling", 10)), "MISS: false alarm"},
		"undecided":           {healthy, Report{Verdict: "insufficient-evidence"}, "MISS: false alarm"},
	} {
		if got := Grade(tc.c, tc.report).Result(); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestSaving(t *testing.T) {
	both := taxed(at("polling", 10), at("timer-leak", 20))
	for name, tc := range map[string]struct {
		c          cases.Case
		report     Report
		points     float64
		inInterval bool
		surplus    int
	}{
		"on the edge":         {program(0.4, polling), taxed(at("polling", 10)), 10, true, 0},
		"outside":             {program(0.1, polling), taxed(at("polling", 10)), 20, false, 0},
		"no finding":          {program(0.5, polling), Report{}, 50, false, 0},
		"two faults add up":   {program(0.7, polling, leak), both, 10, true, 0},
		"surplus is left out": {program(0.7, polling), both, 40, false, 1},
	} {
		s := Grade(tc.c, tc.report)
		if math.Abs(s.ErrorPoints()-tc.points) > 1e-9 || s.InInterval != tc.inInterval || s.Surplus != tc.surplus {
			t.Errorf("%s: error %v, in interval %v, surplus %d", name, s.ErrorPoints(), s.InInterval, s.Surplus)
		}
	}
}

func TestScoreboardShowsMisses(t *testing.T) {
	heldOut := program(0.5, leak)
	heldOut.Batch = "held-out"
	got := Scoreboard([]Score{
		Grade(program(0.35, polling), taxed(at("polling", 10))),
		Failed(program(0.01), errors.New("a|b\ndetails")),
		Grade(heldOut, Report{Verdict: "healthy"}),
	})
	const want = `| Batch | Line and rule | Line | Rule | False alarms | Median error | Worst error | In interval | Saved half | Widest interval | Surplus findings |
|---|---|---|---|---|---|---|---|---|---|---|
| tuning | 1/1 | 1/1 | 1/1 | 1/1 | 5.0 | 5 | 1/1 | 1/1 | 20 | 0 |
| held-out | 0/1 | 0/1 | 0/1 | 0/0 | 50.0 | 50 | 0/1 | 0/1 | 0 | 0 |
| all | 1/2 | 1/2 | 1/2 | 1/1 | 27.5 | 50 | 1/2 | 1/2 | 20 | 0 |

Errors and intervals are in percentage points of the program's CPU.

| Program | Fault | Result | schedtax said | Real saving | Predicted | In interval |
|---|---|---|---|---|---|---|
| p | polling | ok | polling main.go:10 30% | 35% | 30% (20-40) | yes |
| p | none | MISS: no report | a\|b | 1% |  |  |
| p | timer-leak | MISS: not found | healthy | 50% |  | no |
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
