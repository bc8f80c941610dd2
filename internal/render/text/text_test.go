package text

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/schedtax/schedtax/internal/report"
)

func taxed() *report.Report {
	here := report.Location{File: "/app/ingest/batch.go", Display: "ingest/batch.go", Line: 88, Source: "\t\tgo parse(row)"}
	return &report.Report{
		Verdict:    report.Taxed,
		Program:    report.Program{Name: "./cmd/ingest", GoVersion: "go1.26.8", WallSeconds: 5, GOMAXPROCS: 2},
		CPUSeconds: new(6.0),
		Profile:    &report.Profile{Samples: 1500},
		Tax: &report.Tax{Share: 0.25, WorkShare: 0.7, GCShare: 0.05, Measured: 0.105, Estimated: 0.125, Unattributed: 0.02, Lines: []report.BillLine{
			{Location: here, What: "goroutine start and exit", Measured: 0.1, Estimated: 0.12},
			{Location: report.Location{File: "/app/log.go", Display: "log.go", Line: 7}, What: "sleep", Measured: 0.005, Estimated: 0.005 - 1e-9},
			{What: "unattributed", Unattributed: 0.02},
		}},
		Findings: []report.Finding{{
			Rule: "tiny-goroutines", Location: here, Headline: "goroutines started here do too little work to pay for their scheduling",
			Related:  []report.Related{{Location: report.Location{Display: "ingest/batch.go", Line: 104}, What: "channel receive"}},
			Measured: []string{"412,000 starts in 1 s of tracing; median run time 0.9 µs"},
			Cost:     &report.Cost{Measured: 0.1, Estimated: 0.12},
			Saving:   &report.Saving{Share: 0.27, Low: 0.2, High: 0.35},
			Remedy:   "give each goroutine about 200 items", WontHelp: []string{"a goroutine pool"},
		}},
		Warnings: []string{"the figures rest on few samples"},
	}
}

func render(t *testing.T, r *report.Report, style Style) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, r, style); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestATaxedReport(t *testing.T) {
	const want = `schedtax: 1 change could save about 27% of this program's CPU
  ./cmd/ingest, 6 CPU-s in 5 s, 1,500 samples, go1.26.8, GOMAXPROCS 2
  useful work 70%, GC 5%, scheduler tax 25%

warning[tiny-goroutines]: goroutines started here do too little work to pay for their scheduling
  --> ingest/batch.go:88
88 |     go parse(row)
   = measured:  412,000 starts in 1 s of tracing; median run time 0.9 µs
   = measured:  10% of CPU was sampled in these operations, or in the scheduler for them
   = estimated: 12% of CPU is scheduler time that they cause, shared out by counts of events
   = note:      the same cause shows at ingest/batch.go:104 (channel receive)
   = help:      give each goroutine about 200 items
   = no help:   a goroutine pool
   = saving:    predicted 27% of CPU (20% to 35%)
   = more:      schedtax explain tiny-goroutines

    tax  measured  estimated  line
  22.0%     10.0%      12.0%  ingest/batch.go:88  goroutine start and exit
   1.0%      0.5%       0.5%  all other lines
   2.0%                       unattributed
  25.0%     10.5%      12.5%  total

note: the figures rest on few samples
`
	if got := render(t, taxed(), Style{}); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestAHealthyReportIsShort(t *testing.T) {
	r := &report.Report{Verdict: report.Healthy, Program: report.Program{Name: "."}, Tax: &report.Tax{
		Share: 0.004, WorkShare: 0.996, Lines: []report.BillLine{{What: "unattributed", Unattributed: 0.004}},
	}}
	const want = "schedtax: nothing worth changing\n  .\n  useful work 100%, GC 0%, scheduler tax <1%\n"
	if got := render(t, r, Style{}); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestSentencesWrapToTheTerminal(t *testing.T) {
	before, _, _ := strings.Cut(render(t, taxed(), Style{Width: 50}), "    tax ")
	for line := range strings.SplitSeq(before, "\n") {
		if utf8.RuneCountInString(line) >= 50 {
			t.Errorf("too long: %q", line)
		}
	}
}

func TestOnlyTheReportSendsEscapeCodes(t *testing.T) {
	r := taxed()
	r.Findings[0].Source, r.Program.Name, r.Warnings[0] = "\x1b[2Jcleared", "\x1b]0;title\a", "\r\x1b[31m"
	if got := render(t, r, Style{}); strings.ContainsAny(got, "\x1b\a\r") {
		t.Errorf("control characters got through: %q", got)
	}
	if got := render(t, r, Style{Colour: true}); !strings.Contains(got, "\x1b[1;33mwarning") || strings.Contains(got, "\x1b[2J") {
		t.Errorf("in colour, got %q", got)
	}
}
