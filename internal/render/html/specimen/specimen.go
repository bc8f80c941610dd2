// Package specimen makes invented reports for the page's tests, in Go and in a browser.
package specimen

import (
	"fmt"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/report"
)

// Markup is in every text of Taxed that a program or a file could supply. It
// adds an <img> to a page that fails to escape it.
const Markup = `"'></script></title><!--<img src=x>&amp;`

func location(function string, line int) report.Location {
	return report.Location{File: "/app/main.go", Display: Markup + "/main.go", Line: line, Func: function, Source: "\t\tch <- v // " + Markup}
}

// Taxed returns a report with two findings, and something for every panel.
func Taxed() *report.Report {
	send, lock := location("main.produce"+Markup, 12), location("main.count", 30)
	finding := func(rule string, at report.Location, saving float64) report.Finding {
		sentences := []string{Markup}
		return report.Finding{
			Rule: rule, Location: at, Headline: Markup, Remedy: Markup, Reason: Markup,
			Measured: sentences, Estimated: sentences, Notes: sentences, WontHelp: sentences,
			Related: []report.Related{{Location: at, What: "channel receive"}},
			Saving:  &report.Saving{Share: saving, Low: saving / 2, High: saving * 1.5}, Cost: &report.Cost{Measured: 0.1, Estimated: 0.3},
			Context: []report.SourceLine{{Line: at.Line - 1, Text: "\tfor {"}, {Line: at.Line, Text: at.Source}},
		}
	}
	suspect := finding("polling", lock, 0)
	suspect.Saving, suspect.Cost, suspect.Context = nil, nil, nil
	return &report.Report{
		Verdict: report.Taxed, Program: report.Program{Name: Markup, GoVersion: Markup, Failure: Markup, GOMAXPROCS: 2},
		CPUSeconds: new(10.0), Profile: &report.Profile{CPUSeconds: 11, Samples: 1100}, Trace: &report.Trace{Events: 5000, Seconds: 0.3},
		Tax: &report.Tax{Share: 0.6, WorkShare: 0.3, GCShare: 0.1, Measured: 0.3, Estimated: 0.3, Lines: []report.BillLine{
			{Location: send, What: "channel send", Origin: &lock, Measured: 0.1, Estimated: 0.3},
			{Location: lock, What: "lock", Measured: 0.2},
		}},
		Findings: []report.Finding{finding("chatty-channel", send, 0.4), finding("lock-contention", lock, 0.2)},
		Accepted: []report.Finding{finding("timer-churn", lock, 0.1)}, Suspects: []report.Finding{suspect},
		Replicas: []report.Replica{{Name: Markup, Verdict: report.Healthy, CPUSeconds: new(2.0), TaxShare: new(0.07), Differs: Markup}, {Failure: Markup}},
		Warnings: []string{Markup}, Next: []report.Step{{Why: Markup, Command: Markup}},
		Stacks: stacks(send, lock), Scheduler: story(send), SchedTrace: Log().SchedTrace,
		Wakes: []report.Wake{{From: send, To: lock, Cause: "channel", Count: 900, Share: 0.3}, {To: lock, Cause: "timer", Count: 40, Share: 0.01}},
	}
}

func stacks(send, lock report.Location) []report.Stack {
	under := func(l report.Location, leaf string) callstack.Stack {
		return callstack.Stack{{Func: leaf}, {Func: l.Func, File: "app/main.go", Line: l.Line}, {Func: "main.main"}}
	}
	return []report.Stack{
		{Frames: under(send, "runtime.chansend"), Seconds: 1, Category: report.Scheduler, Evidence: report.Measured, Finding: 1},
		{Frames: under(send, "runtime.chansend"), Seconds: 3, Category: report.Scheduler, Evidence: report.Estimated, Finding: 1},
		{Frames: under(lock, "sync.(*Mutex).Lock"), Seconds: 2, Category: report.Scheduler, Evidence: report.Measured, Finding: 2},
		{Frames: under(send, "main.parse"), Seconds: 3, Category: report.Work},
		{Frames: under(send, "runtime.gcAssistAlloc"), Seconds: 1, Category: report.GC},
		{Frames: callstack.Stack{{Func: "runtime/pprof.profileWriter"}}, Seconds: 1, Category: report.Capture},
	}
}

func story(at report.Location) *report.Story {
	wait := report.WaitTime{Seconds: 0.2, Count: 900, IdleShare: 0.1}
	moves := report.Moves{Resumes: 900, OtherProc: 90, OtherThread: 95, Causes: report.MoveCauses{Stolen: 60, Poller: 30}}
	heads := report.Headcount{Started: 40, Exited: 38, Alive: 5}
	s := &report.Story{
		Windows: 2, Seconds: 0.3, Summary: []report.Remark{{Topic: "waits", Text: Markup}}, Notes: []string{Markup},
		Procs:      report.ProcUse{GOMAXPROCS: 2, MeanWorking: 1.1, Working: []float64{0.1, 0.7, 0.2}, Wakeups: 70, WastedWakeups: 33, QueueP50: 2e-6, QueueP99: 4e-3},
		Waits:      []report.WaitCause{{Cause: "channel", WaitTime: wait, Lines: []report.WaitLine{{Location: at, WaitTime: wait}}}},
		Affinity:   report.Affinity{Moves: moves, Lines: []report.MoveLine{{Location: at, Moves: moves}}},
		Goroutines: report.Population{Headcount: heads, Lines: []report.StartLine{{Location: at, Runs: Markup, Headcount: heads}}},
	}
	for i := range report.MaxSchedPoints {
		s.Series = append(s.Series, report.TracePoint{Window: i / 300, Seconds: float64(i), Length: 0.0005, GOMAXPROCS: 2, Working: float64(i % 3), Alive: 5})
	}
	return s
}

// Log returns the report on a schedtrace log alone.
func Log() *report.Report {
	process := report.SchedProcess{Name: Markup, Records: report.MaxSchedPoints, Summary: []string{Markup}}
	for i := range report.MaxSchedPoints {
		process.Series = append(process.Series, report.SchedPoint{Seconds: float64(i), GOMAXPROCS: 4, IdleProcs: float64(i % 4), Threads: 9})
	}
	return &report.Report{
		Verdict: report.InsufficientEvidence, Program: report.Program{Name: "sched.log"},
		SchedTrace: &report.SchedTrace{Records: process.Records, Processes: []report.SchedProcess{process}},
	}
}

// Delayed returns Taxed with a cause of delay, on a long line, and a lead.
func Delayed() *report.Report {
	r := Taxed()
	f := r.Findings[0]
	f.Rule, f.Saving, f.Cost, f.Delay = "long-runner", nil, nil, &report.Delay{P99Seconds: 0.02, MaxSeconds: 0.04, Episodes: 2}
	f.Context = []report.SourceLine{{Line: f.Line, Text: strings.Repeat("merge", 40) + "(end)"}}
	held := []report.Holding{{Width: 0.2}, {Kind: report.HeldByCulprit, Who: Markup, Width: 0.8}}
	r.Leads = r.Findings[1:]
	r.Latency = report.Latency{
		Findings: []report.Finding{f}, WatchedSeconds: 4, Requests: 4000, P99Seconds: 0.02, MaxSeconds: 0.04,
		Series: []report.DelayColumn{{}, {Seconds: 0.04, Rule: f.Rule}, {Seconds: 0.005}},
		Worst:  &report.Episode{Rule: f.Rule, Seconds: 0.06, Margin: 0.1, Lanes: []report.Lane{{Name: "P 0", Holdings: held}, {Name: "P 1", Holdings: held}}},
	}
	return r
}

// Huge returns Taxed with 20,000 more frames, all distinct and with long names.
func Huge() *report.Report {
	r := Taxed()
	for i := range 400 {
		stack := report.Stack{Seconds: 1 / float64(i+1), Category: report.Work}
		for depth := range 50 {
			stack.Frames = append(stack.Frames, callstack.Frame{Func: fmt.Sprintf("big.f%d_%d%s", i, depth, strings.Repeat("x", 300))})
		}
		r.Stacks = append(r.Stacks, stack)
	}
	return r
}
