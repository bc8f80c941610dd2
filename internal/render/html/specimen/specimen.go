// Package specimen makes invented reports for the page's tests, in Go and in a browser.
package specimen

import (
	"fmt"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/report"
)

// Markup is in every text of Taxed that a program or a file could supply. It
// adds an <img> to a page that fails to escape it.
const Markup = `"'></script></title><!--<img src=x>&amp;`

func location(function string, line int) report.Location {
	return report.Location{
		File: "/app/main.go", Display: Markup + "/main.go", Line: line, Func: function,
		Source: "\t\tch <- v // " + Markup,
	}
}

// finding returns a finding whose ID is its rule.
func finding(rule string, at report.Location, cost report.Cost, saving float64) report.Finding {
	sentences := []string{Markup}
	return report.Finding{
		ID: rule, Rule: rule, Location: at, Headline: Markup, Remedy: Markup, Reason: Markup, Try: Markup,
		Measured: sentences, Estimated: sentences, Notes: sentences, WontHelp: sentences,
		Related: []report.Related{{Location: at, What: "channel receive"}},
		Cost:    &cost,
		Saving:  &report.Saving{Share: saving, Low: saving / 2, High: saving * 1.5},
		Context: []report.SourceLine{{Line: at.Line - 1, Text: "\tfor {"}, {Line: at.Line, Text: at.Source}},
	}
}

// Taxed returns a report with two findings, and something for every panel.
func Taxed() *report.Report {
	send := location("main.produce"+Markup, 12)
	lock := location("main.count", 1230)
	chatty := finding("chatty-channel", send, report.Cost{Measured: 0.1, Estimated: 0.3}, 0.3)
	contention := finding("lock-contention", lock, report.Cost{Measured: 0.2}, 0.3)
	contention.Env = []string{"GOGC=400", Markup}
	contention.ExtraMemory = 12e6
	contention.When = &report.Stretch{FromSeconds: 1, ToSeconds: 2}
	suspect := finding("polling", lock, report.Cost{}, 0)
	suspect.Saving = nil
	suspect.Context = nil

	return &report.Report{
		Verdict: report.Taxed,
		Program: report.Program{
			Name: Markup, GoVersion: Markup, Failure: Markup, Host: Markup, Revision: Markup,
			Started: time.Date(2026, 5, 4, 12, 0, 0, 0, time.Local), GOMAXPROCS: 2, Cores: 1.5,
		},
		CPUSeconds: new(10.0),
		Profile:    &report.Profile{CPUSeconds: 11, Samples: 1100},
		Trace:      &report.Trace{Events: 5000, Seconds: 0.3},
		Overhead:   overhead(send, lock),
		Findings:   []report.Finding{chatty, contention},
		Accepted:   []report.Finding{finding("timer-churn", lock, report.Cost{}, 0.1)},
		Suspects:   []report.Finding{suspect},
		Replicas: []report.Replica{
			{Name: Markup, Verdict: report.Healthy, CPUSeconds: new(2.0), TaxShare: new(0.07), Differs: Markup},
			{Failure: Markup},
		},
		Warnings:   []string{Markup},
		Next:       []report.Step{{Why: Markup, Command: Markup}},
		Stacks:     stacks(send, lock),
		Scheduler:  story(send),
		SchedTrace: Log().SchedTrace,
		Wakes: report.Wakes{Seconds: 6.7, Sampled: true, Edges: []report.Wake{
			{From: send, To: lock, Cause: "channel", Count: 900, Share: 0.3},
			{To: lock, Cause: "timer", Count: 40, Share: 0.01},
		}},
	}
}

func overhead(send, lock report.Location) *report.Overhead {
	return &report.Overhead{
		Share: 0.75, Scheduler: 0.6, GC: 0.1, Syscall: 0.05, OwnCode: 0.25,
		TopFunction: &report.TopFunction{Location: send, Share: 0.25},
		Lines: []report.BillLine{
			{
				Location: send, Category: report.Scheduler, What: "select", Origin: &lock, OtherOrigins: 3,
				Measured: 0.1, Estimated: 0.3, FindingShares: map[string]float64{"chatty-channel": 0.4},
			},
			{
				Location: lock, Category: report.Scheduler, What: "lock",
				Measured: 0.2, FindingShares: map[string]float64{"lock-contention": 0.2},
			},
			{Location: send, Category: report.GC, What: "garbage collection", Measured: 0.1, Why: Markup},
			{Location: lock, Category: report.Syscall, What: "system calls", Measured: 0.05},
		},
	}
}

func stacks(send, lock report.Location) []report.Stack {
	under := func(l report.Location, leaf string, seconds float64, category report.Category) report.Stack {
		frames := callstack.Stack{{Func: leaf}, {Func: l.Func, File: l.File, Line: l.Line}, {Func: "main.main"}}
		stack := report.Stack{Frames: frames, Seconds: seconds, Category: category}
		if category != report.Work {
			stack.Line = &l
			stack.LineIndex = 1
		}
		return stack
	}
	owned := func(stack report.Stack, finding string, evidence report.Evidence) report.Stack {
		stack.Finding = finding
		stack.Evidence = evidence
		return stack
	}
	return []report.Stack{
		owned(under(send, "runtime.chansend", 1, report.Scheduler), "chatty-channel", report.Measured),
		owned(under(send, "runtime.chansend", 3, report.Scheduler), "chatty-channel", report.Estimated),
		owned(under(lock, "sync.(*Mutex).Lock", 2, report.Scheduler), "lock-contention", report.Measured),
		under(send, "example.com/csv/v4.Parse", 2.5, report.Work),
		under(send, "runtime.gcAssistAlloc", 1, report.GC),
		under(lock, "syscall.write", 0.5, report.Syscall),
		{Frames: callstack.Stack{{Func: "runtime/pprof.profileWriter"}}, Seconds: 1, Category: report.Capture},
	}
}

func story(at report.Location) *report.Story {
	wait := report.WaitTime{Seconds: 0.2, Count: 900, IdleShare: 0.1}
	moves := report.Moves{Resumes: 900, OtherProc: 90, OtherThread: 95, Causes: report.MoveCauses{Stolen: 60, Poller: 30}}
	heads := report.Headcount{Started: 40, Exited: 38, Alive: 5}
	s := &report.Story{
		Windows: 2, Seconds: 0.3, Summary: []report.Remark{{Topic: "waits", Text: Markup}}, Notes: []string{Markup},
		Procs: report.ProcUse{
			GOMAXPROCS: 2, MeanWorking: 1.1, Working: []float64{0.1, 0.7, 0.2},
			Wakeups: 70, WastedWakeups: 33, QueueP50: 2e-6, QueueP99: 4e-3,
		},
		Waits: []report.WaitCause{
			{Cause: "channel", WaitTime: wait, Lines: []report.WaitLine{{Location: at, WaitTime: wait}}},
		},
		Affinity: report.Affinity{Moves: moves, Lines: []report.MoveLine{{Location: at, Moves: moves}}},
		Goroutines: report.Population{
			Headcount: heads,
			Lines:     []report.StartLine{{Location: at, Runs: Markup, Headcount: heads}},
		},
	}
	for i := range report.MaxSchedPoints {
		s.Series = append(s.Series, report.TracePoint{
			Window: i / 300, Seconds: float64(i), Length: 0.0005, GOMAXPROCS: 2, Working: float64(i % 3), Alive: 5,
		})
	}
	return s
}

// Log returns the report on a schedtrace log alone.
func Log() *report.Report {
	process := report.SchedProcess{Name: Markup, Records: report.MaxSchedPoints, Summary: []string{Markup}}
	for i := range report.MaxSchedPoints {
		process.Series = append(process.Series, report.SchedPoint{
			Seconds: float64(i), GOMAXPROCS: 4, IdleProcs: float64(i % 4), Threads: 9,
		})
	}
	return &report.Report{
		Verdict: report.InsufficientEvidence, Program: report.Program{Name: "sched.log"},
		SchedTrace: &report.SchedTrace{Records: process.Records, Processes: []report.SchedProcess{process}},
	}
}

// Delayed returns Taxed with a lead and two causes of delay. The first is on a long line, and the second is inferred.
// The longest hold-up of all belongs to neither.
func Delayed() *report.Report {
	r := Taxed()
	r.Leads = r.Findings[1:]
	r.Findings = r.Findings[:1]
	cause := func(rule string, line int, delay report.Delay) report.Finding {
		f := finding(rule, location("main.merge", line), report.Cost{}, 0)
		f.Saving = nil
		f.Delay = &delay
		return f
	}
	runner := cause("long-runner", 77, report.Delay{P99Seconds: 0.02, MaxSeconds: 0.04, Episodes: 2})
	runner.Context = []report.SourceLine{{Line: runner.Line, Text: strings.Repeat("merge", 40) + "(end)"}}
	holder := cause("slow-holder", 88, report.Delay{P99Seconds: 0.01, MaxSeconds: 0.03, Episodes: 1, Inferred: true})

	lanes := []report.Lane{
		{Name: "P 0", Holdings: []report.Holding{
			{Width: 0.2},
			{Kind: report.HeldByCulprit, Who: Markup + "/main.go:77", Width: 0.8},
		}},
		{Name: "P 1", Holdings: []report.Holding{
			{Kind: report.HeldByRequest, Who: "app/serve.go:5", Width: 0.25},
			{Kind: report.HeldByCollector, Who: "the garbage collector", Width: 0.25},
			{Kind: report.HeldByPause, Who: "the world is stopped", Width: 0.25},
			{Kind: report.HeldByOther, Who: "app/jobs.go:9", Width: 0.25},
		}},
	}
	r.Latency = report.Latency{
		Findings:       []report.Finding{runner, holder},
		WatchedSeconds: 4, Requests: 4000, P99Seconds: 0.02, MaxSeconds: 0.055, UnexplainedSeconds: 0.055,
		Series: make([]report.DelayColumn, 200),
		Episodes: []report.Episode{
			{
				Finding: 1, Column: 50, Rule: runner.Rule,
				AtSeconds: 1, Seconds: 0.06, DelaySeconds: 0.04, Margin: 0.1, Lanes: lanes,
			},
			{
				Finding: 2, Column: 150, Rule: holder.Rule,
				AtSeconds: 3, Seconds: 0.03, DelaySeconds: 0.03, Margin: 0.1, Lanes: lanes,
			},
		},
	}
	r.Latency.Series[50] = report.DelayColumn{Seconds: 0.04, Finding: 1}
	r.Latency.Series[100] = report.DelayColumn{Seconds: 0.055}
	r.Latency.Series[150] = report.DelayColumn{Seconds: 0.03, Finding: 2}
	return r
}

// Huge returns Taxed with 20,000 more frames, all distinct and with long names.
func Huge() *report.Report {
	r := Taxed()
	for i := range 400 {
		stack := report.Stack{Seconds: 1 / float64(i+1), Category: report.Work}
		for depth := range 50 {
			name := fmt.Sprintf("big.f%d_%d%s", i, depth, strings.Repeat("x", 300))
			stack.Frames = append(stack.Frames, callstack.Frame{Func: name})
		}
		r.Stacks = append(r.Stacks, stack)
	}
	return r
}
