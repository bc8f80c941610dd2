package diff

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/seeded"
)

// run returns the report of a whole job that kept one CPU busy.
func run(cpu, tax float64, findings ...report.Finding) *report.Report {
	return &report.Report{
		Program:    report.Program{Name: "app", Origin: "run", WallSeconds: cpu},
		CPUSeconds: &cpu, Tax: &report.Tax{Share: tax, WorkShare: 1 - tax}, Findings: findings,
		Profile: &report.Profile{Samples: int64(250 * cpu)}, Trace: &report.Trace{},
	}
}

func found(rule, file string, line int, function, source string, saving float64) report.Finding {
	return report.Finding{
		Rule: rule, Location: report.Location{File: file, Line: line, Func: function, Source: source},
		Saving: &report.Saving{Share: saving, Low: saving - 0.05, High: saving + 0.05}, Cost: &report.Cost{Measured: saving},
	}
}

func chatty(saving float64) report.Finding {
	return found("chatty-channel", "/a/lex.go", 10, "main.lex.func1", "\tout <- token", saving)
}

func side(reports ...*report.Report) Runs { return Runs{Name: "side", Reports: reports} }

func statuses(r *report.Diff) string {
	var all []string
	for _, f := range r.Findings {
		all = append(all, string(f.Status))
	}
	return strings.Join(all, " ")
}

func near(got, want float64) bool { return math.Abs(got-want) < 1e-6 }

func warns(r *report.Diff, text string) bool {
	return slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.Contains(w, text) })
}

func TestAFixSetsTheRealSavingBesideThePredicted(t *testing.T) {
	r := Compare(side(run(8, 0.7, chatty(0.6))), side(run(2, 0.02)))
	if r.Basis != report.ByTotal || !near(r.Saving.Share, 0.75) || !r.Saving.Significant || !near(r.Predicted.Share, 0.6) || statuses(r) != "fixed" {
		t.Errorf("got %s, %+v, %+v, %q", r.Basis, r.Saving, r.Predicted, statuses(r))
	}
}

func TestAttachsRestsAreNoSaving(t *testing.T) {
	attached := func(profiled float64) Runs {
		r := run(profiled, 0.1)
		r.Program.Origin, r.Program.WallSeconds, r.Profile.Seconds = "attach", 10, profiled
		return side(r)
	}
	if r := Compare(attached(9), attached(5)); r.Basis != report.ByRate || !near(r.Saving.Share, 0) {
		t.Errorf("got %s, %+v", r.Basis, r.Saving)
	}
}

func TestAFailedReplicaIsNoSaving(t *testing.T) {
	before, after := run(8, 0.1), run(4, 0.1)
	before.Replicas, after.Replicas = []report.Replica{{}, {}}, []report.Replica{{}, {Failure: "refused"}}
	if r := Compare(side(before), side(after)); r.Saving != nil || !warns(r, "replica failed") {
		t.Errorf("got %+v and %q", r.Saving, r.Warnings)
	}
}

func TestFindingsAreMatchedAcrossEdits(t *testing.T) {
	otherEnd := found("chatty-channel", "/a/parse.go", 70, "main.parse", "for t := range in {", 0.4)
	otherEnd.Related = []report.Related{{Location: chatty(0).Location}}
	for name, c := range map[string]struct {
		after report.Finding
		want  string
	}{
		"moved down, in another checkout": {found("chatty-channel", `C:\b\lex.go`, 55, "main.lex.func3", "out <- token // send", 0.4), "unchanged"},
		"moved to another file":           {found("chatty-channel", "/a/scan.go", 3, "main.lex.func1", "out <- token", 0.4), "unchanged"},
		"function renamed":                {found("chatty-channel", "/a/lex.go", 12, "main.scan", "out <- token", 0.4), "unchanged"},
		"line edited, and cheaper":        {found("chatty-channel", "/a/lex.go", 14, "main.lex", "out <- pair", 0.2), "changed"},
		"no source":                       {found("chatty-channel", "/a/lex.go", 31, "main.lex.func1", "", 0.4), "unchanged"},
		"headed by the other end":         {otherEnd, "unchanged"},
		"claimed by another rule":         {found("thundering-herd", "/a/lex.go", 10, "main.lex.func1", "out <- token", 0.4), "unchanged"},
		"another line at the same number": {found("chatty-channel", "/a/lex.go", 10, "main.emit", "log <- entry", 0.4), "new fixed"},
		"the same text elsewhere":         {found("chatty-channel", "/a/other.go", 10, "main.other", "out <- token", 0.4), "new fixed"},
		"another fault in the function":   {found("timer-churn", "/a/lex.go", 11, "main.lex.func1", "time.After(d)", 0.4), "new fixed"},
	} {
		if got := statuses(Compare(side(run(8, 0.5, chatty(0.4))), side(run(8, 0.5, c.after)))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheFixedOneOfTwoNeighboursIsNamed(t *testing.T) {
	neighbour := found("chatty-channel", "/a/lex.go", 20, "main.lex.func2", "errs <- err", 0.3)
	moved := neighbour
	moved.Line = 10
	r := Compare(side(run(8, 0.7, chatty(0.4), neighbour)), side(run(5, 0.3, moved)))
	if statuses(r) != "fixed unchanged" || r.Findings[0].Source != chatty(0).Source || r.Findings[1].MovedFrom.Line != 20 {
		t.Errorf("got %+v", r.Findings)
	}
}

func TestBareKeywordsDoNotTieTwoFunctions(t *testing.T) {
	in := func(function string, line int) Runs {
		return side(run(8, 0.5, found("polling", "/a/poll.go", line, function, "select {", 0.4)))
	}
	if same, other := statuses(Compare(in("main.a", 5), in("main.a", 9))), statuses(Compare(in("main.a", 5), in("main.b", 9))); same != "unchanged" || other != "new fixed" {
		t.Errorf("got %q in one function and %q in two", same, other)
	}
}

func TestAPartialFixIsStillASaving(t *testing.T) {
	r := Compare(side(run(8, 0.7, chatty(0.6))), side(run(4, 0.69, chatty(0.4))))
	if r.Basis != report.ByTotal || statuses(r) != "changed" || !near(r.Saving.Share, 0.5) || !near(r.Predicted.Share, 0.6) {
		t.Errorf("got %s, %q, %+v, %+v", r.Basis, statuses(r), r.Saving, r.Predicted)
	}
}

func TestAFindingThatAFixUncoveredSaysSo(t *testing.T) {
	for shareBefore, uncovered := range map[float64]bool{0.04: true, 0.01: false} {
		before, after := run(8, 0.8), run(2, 0.16, chatty(0.16))
		before.Tax.Lines = []report.BillLine{{Location: chatty(0).Location, Measured: shareBefore}}
		after.Tax.Lines = []report.BillLine{{Location: chatty(0).Location, Measured: 0.16}}
		if f := Compare(side(before), side(after)).Findings[0]; f.Status != report.DiffNew || (f.Note != "") != uncovered {
			t.Errorf("%v of CPU before: got %+v", shareBefore, f)
		}
	}
}

func TestAbsenceNeedsEvidence(t *testing.T) {
	cut, crashed := run(0.2, 0), run(0.2, 0)
	cut.Program.Stopped, crashed.Program.Failure = true, "exit status 2"
	for name, c := range map[string]struct {
		before, after *report.Report
		want          string
	}{
		"a short excerpt":             {run(8, 0.7, chatty(0.6)), cut, "unclear"},
		"a crash":                     {run(8, 0.7, chatty(0.6)), crashed, "unclear"},
		"a whole job, now tiny":       {run(8, 0.7, chatty(0.6)), run(0.2, 0), "fixed"},
		"flickering at the threshold": {run(8, 0.08, chatty(0.06)), run(8, 0.07), "unclear"},
		"new, but before saw little":  {cut, run(8, 0.7, chatty(0.6)), "unclear"},
	} {
		if got := statuses(Compare(side(c.before), side(c.after))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestUnlikeRunsAreComparedAsRates(t *testing.T) {
	longer := Compare(side(run(4, 0.5, chatty(0.4))), side(run(12, 0.5, chatty(0.4))))
	if longer.Basis != report.ByRate || longer.Saving.Significant || !warns(longer, "differ in length") {
		t.Errorf("three times the input: got %s, %+v, %q", longer.Basis, longer.Saving, longer.Warnings)
	}
	before, after := run(8, 0.5, chatty(0.4)), run(12, 0.1)
	before.Program = report.Program{Origin: "attach", WallSeconds: 10}
	after.Program = report.Program{Origin: "run", Stopped: true, WallSeconds: 30}
	if r := Compare(side(before), side(after)); r.Basis != report.ByRate || !near(r.Saving.Share, 0.5) {
		t.Errorf("a service: got %s, %+v", r.Basis, r.Saving)
	}
	before.Program = report.Program{Origin: "files"}
	if r := Compare(side(before), side(after)); r.Basis != report.BySharesOnly || r.Saving != nil {
		t.Errorf("no length: got %s, %+v", r.Basis, r.Saving)
	}
}

func TestBenchmarksAreComparedPerOperation(t *testing.T) {
	before, after := run(4, 0.5), run(4, 0.1)
	before.Program.WallSeconds = 2
	before.Program.Benchmarks = []report.Benchmark{{Name: "BenchmarkA-2", NsPerOp: 100}, {Name: "BenchmarkB-2", NsPerOp: 400}}
	after.Program.Benchmarks = []report.Benchmark{{Name: "BenchmarkA-8", NsPerOp: 50}, {Name: "BenchmarkB-8", NsPerOp: 200}}
	if r := Compare(side(before), side(after)); r.Basis != report.ByOperation || !near(r.CPUPerOp.Before, 400) || !near(r.Saving.Share, 0.75) {
		t.Errorf("got %s, %+v", r.Basis, r.CPUPerOp)
	}
	after.Program.Benchmarks[1].Name = "BenchmarkC-8"
	if r := Compare(side(before), side(after)); r.Basis != report.ByRate || !warns(r, "same benchmarks") {
		t.Errorf("other benchmarks: got %s, %q", r.Basis, r.Warnings)
	}
}

func TestNoiseIsRarelyAChangeAndAChangeIsFound(t *testing.T) {
	for _, n := range []int{3, 4, 8} {
		t.Run(fmt.Sprint(n, " runs"), func(t *testing.T) {
			seeded.Run(t, 3, func(t *testing.T, rng *rand.Rand) {
				runs := func(cpu float64) (s Runs) {
					for range n {
						s.Reports = append(s.Reports, run(cpu*(1+0.3*rng.Float64()), 0.3))
					}
					return s
				}
				const trials = 300
				var falseAlarms, misses int
				for range trials {
					if Compare(runs(5), runs(5)).CPUSeconds.Significant {
						falseAlarms++
					}
					if !Compare(runs(5), runs(2.5)).CPUSeconds.Significant {
						misses++
					}
				}
				if falseAlarms > trials/8 || misses > trials/8 {
					t.Errorf("%d false alarms and %d misses in %d trials", falseAlarms, misses, trials)
				}
			})
		})
	}
}

func TestALargeChangeInTooFewRunsAsksForMore(t *testing.T) {
	if r := Compare(side(run(6, 0.1), run(8, 0.1)), side(run(4, 0.1), run(5, 0.1))); r.Saving.Significant || !warns(r, "2 runs are too few") {
		t.Errorf("got %+v, %q", r.Saving, r.Warnings)
	}
}

func TestAFindingInFewRunsIsLeftOut(t *testing.T) {
	clean := side(run(5, 0.1), run(5.1, 0.1), run(5.2, 0.1))
	if r := Compare(clean, side(run(5, 0.1), run(5.1, 0.2, chatty(0.12)), run(5.2, 0.1))); len(r.Findings) != 0 {
		t.Errorf("got %+v", r.Findings)
	}
}

func TestAcceptingAnOldFindingExcusesNoGrowth(t *testing.T) {
	after := run(8, 0.5)
	after.Accepted = []report.Finding{chatty(0.4)}
	if r := Compare(side(run(8, 0.1)), side(after)); statuses(r) != "accepted" || !near(r.AcceptedGrowth, 0.4) {
		t.Errorf("new and accepted: got %q, %v", statuses(r), r.AcceptedGrowth)
	}
	if r := Compare(side(run(8, 0.4, chatty(0.4))), side(after)); statuses(r) != "accepted" || r.AcceptedGrowth != 0 {
		t.Errorf("old and accepted: got %q, %v", statuses(r), r.AcceptedGrowth)
	}
}

func TestLoneRunsOfTheSameCodeShowNoChangeInCPU(t *testing.T) {
	for _, factor := range []float64{0.6, 0.88, 1.14, 1.27, 1.8} {
		after := run(8*factor, 0.5, chatty(0.4))
		after.Program.WallSeconds = 8
		if r := Compare(side(run(8, 0.5, chatty(0.4))), side(after)); r.Saving.Significant || r.CPUSeconds.Significant || !warns(r, "schedtax try") {
			t.Errorf("%v times the CPU: got %+v, %q", factor, r.Saving, r.Warnings)
		}
	}
}
