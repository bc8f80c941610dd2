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
		Program:    report.Program{Name: "./cmd/ingest", GoVersion: "go1.26.8", WallSeconds: 5, GOMAXPROCS: 2, Cores: 1.2},
		CPUSeconds: new(6.0),
		Profile:    &report.Profile{Samples: 1500},
		Tax: &report.Tax{Share: 0.25, WorkShare: 0.7, GCShare: 0.05, Measured: 0.105, Estimated: 0.125, Unattributed: 0.02, Lines: []report.BillLine{
			{Location: here, What: "goroutine start and exit", Measured: 0.1, Estimated: 0.12},
			{Location: report.Location{File: "/app/log.go", Display: "log.go", Line: 7}, What: "sleep", Measured: 0.005, Estimated: 0.005 - 1e-9},
			{What: "unattributed", Unattributed: 0.02},
		}},
		Overhead: &report.Overhead{Share: 0.4, Scheduler: 0.25, GC: 0.05, Syscall: 0.1, OwnCode: 0.6, Lines: []report.BillLine{
			{Location: here, Category: report.Scheduler, What: "goroutine start and exit", Measured: 0.1, Estimated: 0.12},
			{Location: report.Location{Display: "send.go", Line: 9}, Category: report.Syscall, What: "system calls", Measured: 0.1, Why: "it is normal"},
			{Category: report.Scheduler, What: "unattributed", Unattributed: 0.02},
			{What: "all other lines", Measured: 0.01, Estimated: 0.05},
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
	const want = `schedtax: 1 change could save about 27% of this program's CPU (0.32 of its 1.2 cores)
  ./cmd/ingest, 6 CPU-s in 5 s, 1,500 samples, go1.26.8, GOMAXPROCS 2
  CPU: your code 60%, scheduler 25%, garbage collection 5%, system calls 10%

warning[tiny-goroutines]: goroutines started here do too little work to pay for their scheduling
  --> ingest/batch.go:88
88 |     go parse(row)
   = cost:      22% of CPU (10% measured here, and 12% estimated as this cause's part of the runtime's own time)
   = measured:  412,000 starts in 1 s of tracing; median run time 0.9 µs
   = note:      see also ingest/batch.go:104 (channel receive)
   = help:      give each goroutine about 200 items
   = no help:   a goroutine pool
   = saving:    predicted 27% of CPU (20% to 35%)
   = more:      schedtax explain tiny-goroutines

    CPU  estimated  where the runtime spends it
  22.0%      12.0%  ingest/batch.go:88  goroutine start and exit
  10.0%          -  send.go:9  system calls
                      it is normal
   2.0%          -  scheduler time with no known line
   6.0%       5.0%  all other lines
  40.0%      17.0%  total

note: the figures rest on few samples
`
	if got := render(t, taxed(), Style{}); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestAHealthyReportSaysWhatWasExamined(t *testing.T) {
	top := &report.TopFunction{Location: report.Location{Func: "main.hash", Display: "main.go", Line: 7}, Share: 0.9}
	r := &report.Report{Verdict: report.Healthy, Program: report.Program{Name: "."}, Overhead: &report.Overhead{
		Share: 0.004, Scheduler: 0.004, OwnCode: 0.996, TopFunction: top,
	}}
	const want = `schedtax: nothing worth changing in how this program uses the runtime
  .
  CPU: your code 100%, scheduler <1%, garbage collection 0%

note: schedtax examined the scheduler, garbage collection, allocation, system calls, C calls and contended atomics. ` +
		`Most of the CPU is in the program's own code, and the largest part (90%) in main.hash at main.go:7; ` +
		"to look into that, add --pprof cpu.pprof and run 'go tool pprof cpu.pprof'\n"
	if got := render(t, r, Style{}); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestSentencesWrapToTheTerminal(t *testing.T) {
	before, _, _ := strings.Cut(render(t, taxed(), Style{Width: 50}), "    CPU  ")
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
