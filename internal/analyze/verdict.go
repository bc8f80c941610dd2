package analyze

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// A few samples can show a large cost, though it takes more to rule out a small one.
	samplesForFinding = 40
	samplesForHealthy = report.SamplesForHealthy
	// A program that got less of the CPU it wanted ran on a crowded machine.
	starved = 0.75
	// This much CPU should give enough samples, even if the kernel's timer ticks only 100 times a second.
	ampleCPUSeconds = 1
)

func (a *analysis) addVerdict() {
	a.warnOfEvidence()
	doubt := a.Thin()
	switch {
	case len(a.Findings) > 0:
		a.Verdict = report.Taxed
	case doubt != "":
		a.Verdict = report.InsufficientEvidence
		a.Warnings = append(a.Warnings, doubt)
	default:
		a.Verdict = report.Healthy
	}
	a.addNext()
}

func (a *analysis) warn(format string, args ...any) {
	a.Warnings = append(a.Warnings, fmt.Sprintf(format, args...))
}

func (a *analysis) warnOfEvidence() {
	if a.subject.Inflated && (!a.Profile.Rough || a.subject.Program.Origin == capture.FromFiles) {
		a.warn("the CPU profile was taken while tracing, which inflates the scheduler's cost; " +
			"stop the program's flight recorder if it has one, or take the profile and the trace one after the other")
	}
	if len(a.Findings) > 0 && a.subject.Samples < 2*samplesForHealthy {
		a.warn("the figures rest on only %d CPU samples; capture for longer to narrow them", a.subject.Samples)
	}
	if len(a.Findings) > 0 && a.lacksEvents() && a.Tax.Unattributed >= report.FindingThreshold {
		a.warn("with no trace, some of the scheduler's time cannot be tied to a line, and these findings leave it out")
	}
	if len(a.subject.Unseen) > 0 && a.subject.Counting == evidence.Every {
		at := a.places.location(a.subject.Unseen[0].Line())
		a.warn("no trace caught %s:%d while it was busy, so its part of the scheduler's time is unattributed, "+
			"and a saving there is understated; trace for longer", at.Display, at.Line)
	}
	if got, ok := a.cpuGranted(); ok && got < starved {
		a.warn("other work on this machine kept the program off its CPUs for %s of the time that it wanted them; "+
			"that hides lock contention and makes wake-ups cheaper", units.Percent(1-got))
	}
	if a.Profile != nil && a.Profile.LostRecords > 0 {
		a.warn("schedtax fell behind the program and lost %s, "+
			"so the moments in which that happened are not counted; capture again on a quieter machine",
			units.Plural(a.Profile.LostRecords, "record"))
	}
	if a.Profile != nil && a.Program.OS == "darwin" {
		a.warn("macOS profiles overcount time in system calls, which inflates the cost of waking threads")
	}
}

func (a *analysis) lacksEvents() bool { return a.subject.Watched == 0 }

// lacksHeap reports whether the collector is a finding or a lead, with no heap profile to size a setting by.
func (a *analysis) lacksHeap() bool {
	return slices.ContainsFunc(slices.Concat(a.Findings, a.Leads), func(f report.Finding) bool {
		return f.Rule == "frequent-gc"
	}) &&
		!slices.ContainsFunc(a.segments, func(s *evidence.Segment) bool { return s.Heap != nil })
}

// cpuGranted returns the CPU time that the OS gave, as a part of the time for
// which Ps were running goroutines. With more Ps than CPUs, they starve each other.
func (a *analysis) cpuGranted() (part float64, known bool) {
	var wanted, got time.Duration
	for _, s := range a.segments.WithSchedule() {
		if s.Counters.Span > 0 {
			wanted += s.Schedule.Busy
			got += s.Counters.CPU
		}
	}
	const enough = 200 * time.Millisecond
	return float64(got) / float64(max(wanted, 1)), wanted >= enough && a.Program.GOMAXPROCS <= a.Program.CPUs
}

// addNext names the commands that would capture what is missing.
func (a *analysis) addNext() {
	step := func(why, command string) { a.Next = append(a.Next, report.Step{Why: why, Command: command}) }
	thin := a.Verdict == report.InsufficientEvidence
	missed := a.Trace == nil || len(a.subject.Unseen) > 0
	name := a.programWords()
	switch origin := a.subject.Program.Origin; {
	case origin == capture.FromRun && thin:
		step(a.howToRunBetter(), "schedtax run --duration 30s "+name)
	case origin == capture.FromTest && thin:
		step("run a benchmark, or repeat the tests", "schedtax test "+name+" -- -run '^$' -bench . -benchtime 3s")
	case origin == capture.FromWatch && thin:
		step("choose a longer stretch, or one in which the program was busier", "")
	case a.subject.Program.PID != 0 && thin:
		step("capture for longer, while the process is under load",
			fmt.Sprintf("schedtax attach --duration 60s --pid %d", a.subject.Program.PID))
	case origin == capture.FromAttach && thin:
		why := "capture for longer, while the service is under load"
		if a.Profile == nil || a.lacksEvents() {
			why = "a profile or a trace is missing; fix the problem that the notes describe, and capture again"
		}
		if replicas := a.segments.Replicas(); slices.Contains(replicas, a.Program.Name) { // else they are merged captures
			name = terminal.Command(replicas...)
		}
		step(why, "schedtax attach --duration 60s "+name)
	case origin == capture.FromFiles && (thin || a.Profile == nil || missed || a.subject.Inflated || a.lacksHeap()):
		const server = "http://localhost:6060/debug/pprof"
		if a.lacksHeap() {
			step("take a heap profile, and report on it together with this one", "curl -o heap.pprof '"+server+"/heap'")
		}
		if a.Profile == nil || a.subject.Inflated || a.subject.Samples < samplesForHealthy {
			step("take a CPU profile under load, and report on it together with a trace",
				"curl -o cpu.pprof '"+server+"/profile?seconds=30'")
		}
		if a.Trace == nil {
			step("take a short trace, and report on it together with a profile",
				"curl -o trace.out '"+server+"/trace?seconds=1'")
		} else if missed {
			step("take a longer trace, under the profile's load", "curl -o trace.out '"+server+"/trace?seconds=5'")
		}
		step("or capture both at once from the running service", "schedtax attach localhost:6060")
	}
}

// howToRunBetter asks for more work only of a program that did too little.
func (a *analysis) howToRunBetter() string {
	if a.CPUSeconds != nil && *a.CPUSeconds >= ampleCPUSeconds && a.Profile != nil &&
		a.Profile.Samples < samplesForHealthy {
		return "run it again, or for longer: samples fall on the kernel's tick, and periodic work can keep missing it"
	}
	return "give the program a second or more of CPU work: a larger input, or load on a server"
}

// programWords quotes the program's name, which may be several files or patterns.
func (a *analysis) programWords() string {
	if files := strings.Fields(a.Program.Name); strings.HasSuffix(a.Program.Name, ".go") ||
		len(a.subject.Program.Packages) > 0 {
		return terminal.Command(files...)
	}
	return terminal.Command(a.Program.Name)
}
