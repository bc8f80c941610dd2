package cli

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/schedtax/schedtax/internal/report"
)

// reportWithTax returns a well-sampled report, with one finding if saving is above zero.
func reportWithTax(cpu, tax, saving float64) *report.Report {
	r := &report.Report{
		Schema: report.Schema, Verdict: report.Healthy, Program: report.Program{Name: "app", Origin: "run", WallSeconds: 4},
		CPUSeconds: &cpu, Tax: &report.Tax{Share: tax, WorkShare: 1 - tax}, Profile: &report.Profile{Samples: 1000}, Trace: &report.Trace{},
	}
	if saving > 0 {
		r.Verdict, r.Findings = report.Taxed, []report.Finding{{
			Rule: "polling", Headline: "a ticker wakes for nothing", Location: report.Location{File: "/app/<a|b>.go", Display: "<a|b>.go", Line: 9},
			Saving: &report.Saving{Share: saving, Low: saving - 0.05, High: saving + 0.05}, Cost: &report.Cost{Measured: saving},
		}}
	}
	return r
}

func accepting(r *report.Report) *report.Report {
	r.Verdict, r.Accepted, r.Findings = report.Healthy, r.Findings, nil
	return r
}

func thinned(r *report.Report) *report.Report {
	r.Profile.Samples = 50
	return r
}

func enterReports(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, r := range map[string]*report.Report{
		"taxed.json": reportWithTax(8, 0.5, 0.45), "clean.json": reportWithTax(4.8, 0.05, 0), "wobble.json": reportWithTax(4.9, 0.07, 0),
		"accepted.json": accepting(reportWithTax(8, 0.5, 0.45)), "thin.json": thinned(reportWithTax(4.8, 0.05, 0)),
	} {
		text, err := json.Marshal(r)
		if err == nil {
			err = os.WriteFile(name, text, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestDiffText(t *testing.T) {
	enterReports(t)
	const want = `schedtax: CPU fell by 40%; the predicted saving was 45% of CPU (40% to 50%); 1 finding fixed
  taxed.json (1 run) against clean.json (1 run)

                  before   after   change
  CPU             8 s      4.8 s   -40%
  wall time       4 s      4 s     within noise
  scheduler tax   50%      5%      -45 points

fixed[polling]: a ticker wakes for nothing
  --> <a|b>.go:9
   = saving: predicted 45% of CPU (40% to 50%)

note: one run a side cannot tell a change in CPU from noise, unless it is large; 'schedtax try --against REV' measures it, or give a folder of 4 or more runs a side
`
	if got := expectRun(t, "diff taxed.json clean.json", exitOK); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestDiffFiles(t *testing.T) {
	enterReports(t)
	markdown := expectRun(t, "diff --markdown - clean.json taxed.json", exitOK, `| new | polling | \<a\|b\>.go:9 |`, "| scheduler tax | 5% | 50% | +45 points |")
	if !strings.HasPrefix(markdown, "### schedtax: CPU rose by 67%; 1 finding new\n") {
		t.Errorf("got:\n%s", markdown)
	}
	if text := expectRun(t, "diff --json - --fail-over 1 clean.json taxed.json", exitFlagged, `"status": "new"`); !json.Valid([]byte(text)) {
		t.Errorf("stdout is not JSON:\n%s", text)
	}
}

func TestDiffGate(t *testing.T) {
	enterReports(t)
	expectRun(t, "diff --fail-over 10 clean.json taxed.json", exitFlagged, "tripped: the tax changed by +45.0 points")
	expectRun(t, "diff --fail-over 45% clean.json taxed.json", exitOK, "passed")
	expectRun(t, "diff --fail-over 0 taxed.json clean.json", exitOK, "passed")
	expectRun(t, "diff --fail-over 10 clean.json wobble.json", exitOK, "no change")
	expectRun(t, "diff --fail-over 1 clean.json wobble.json", exitFlagged, "cannot tell that from noise")
	expectRun(t, "diff --fail-over 10 clean.json accepted.json", exitOK, "not counting 45.0 from accepted findings")
	expectRun(t, "diff --fail-over 10 clean.json thin.json", exitFlagged, "thin evidence", "this has only 50")
	expectRun(t, "diff clean.json thin.json", exitOK, "the evidence in thin.json is thin")
}

func TestDiffUsage(t *testing.T) {
	enterReports(t)
	expectRun(t, "diff clean.json", exitUsage, "name two sides")
	expectRun(t, "diff --fail-over NaN clean.json taxed.json", exitUsage, "from 0 to 100")
	expectRun(t, "diff --json clean.json clean.json taxed.json", exitUsage, "would overwrite")
	expectRun(t, "diff --json - --markdown - clean.json taxed.json", exitUsage, "both name")
	expectRun(t, "diff absent.json taxed.json", exitError, "cannot read absent.json")
}

func TestReportGate(t *testing.T) {
	for name, c := range map[string]struct {
		report *report.Report
		want   string
	}{
		"over":          {reportWithTax(8, 0.5, 0.21), "tripped: polling at <a|b>.go:9 would save 21.0%"},
		"at the limit":  {reportWithTax(8, 0.5, 0.20), ""},
		"healthy":       {reportWithTax(8, 0.5, 0), ""},
		"accepted":      {accepting(reportWithTax(8, 0.5, 0.45)), ""},
		"under, thinly": {thinned(reportWithTax(8, 0.5, 0.15)), "thin evidence"},
	} {
		g := gate{percentFlag{percent: 20, given: true}}
		if err := g.check(c.report.Gate, io.Discard); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestThinEvidenceTripsTheGateOfACommand(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("log", []byte("SCHED 0ms: gomaxprocs=2 idleprocs=0 threads=5 spinningthreads=0 idlethreads=1 runqueue=0 [0 0]\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	expectRun(t, "report --fail-over 10 log", exitFlagged, "cannot pass on thin evidence: there are no CPU samples")
}
