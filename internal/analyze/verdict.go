package analyze

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// A few samples can show a large cost, though it takes more to rule out a small one.
	samplesForFinding = 40
	samplesForHealthy = report.SamplesForHealthy
	// A tax this large deserves a word even when no rule explains it.
	notableTax = 0.25
	// A program that got less of the CPU it wanted ran on a crowded machine.
	starved = 0.75
	// So much CPU should give enough samples, even at the slowest tick.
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
		if a.Tax.Share >= notableTax && len(a.Accepted) == 0 {
			a.warn("much of the %s tax is the price of waking up for each request or tick, or of a network library's own goroutines",
				units.Percent(a.Tax.Share))
		}
	}
	a.addNext()
}

func (a *analysis) warn(format string, args ...any) {
	a.Warnings = append(a.Warnings, fmt.Sprintf(format, args...))
}

func (a *analysis) warnOfEvidence() {
	if a.bill.Inflated && (!a.Profile.Rough || a.evidence.Program.Origin == capture.FromFiles) {
		a.warn("the CPU profile was taken while tracing, which inflates the scheduler's cost; stop the program's flight recorder if it has one, or take the profile and the trace one after the other")
	}
	if len(a.Findings) > 0 && a.bill.Samples < 2*samplesForHealthy {
		a.warn("the figures rest on only %d CPU samples; capture for longer to narrow them", a.bill.Samples)
	}
	if len(a.Findings) > 0 && a.lacksEvents() {
		a.warn("with no trace, these findings rest on the measured part of the tax alone")
	}
	if len(a.bill.Unseen) > 0 && len(a.evidence.Recordings) == 0 {
		at := a.places.location(a.bill.Unseen[0].Line())
		a.warn("no trace caught %s:%d while it was busy, so its part of the scheduler's time is unattributed, and a saving there is understated; trace for longer", at.Display, at.Line)
	}
	if got, ok := a.cpuGranted(); ok && got < starved {
		a.warn("other work on this machine kept the program off its CPUs for %s of the time that it wanted them; that hides lock contention and makes wake-ups cheaper", units.Percent(1-got))
	}
	if a.Profile != nil && a.Program.OS == "darwin" {
		a.warn("macOS profiles overcount time in system calls, which inflates the cost of waking threads")
	}
}

func (a *analysis) lacksEvents() bool { return a.Trace == nil && len(a.evidence.Recordings) == 0 }

// cpuGranted returns the CPU time that the OS gave, as a part of the time for
// which Ps were running goroutines. With more Ps than CPUs, they starve each other.
func (a *analysis) cpuGranted() (part float64, known bool) {
	var wanted, got time.Duration
	for _, t := range a.evidence.Traces {
		if t.Before != nil && t.After != nil {
			wanted, got = wanted+t.Busy, got+t.After.CPU()-t.Before.CPU()
		}
	}
	const enough = 200 * time.Millisecond
	return float64(got) / float64(max(wanted, 1)), wanted >= enough && a.Program.GOMAXPROCS <= a.Program.CPUs
}

// addNext names the commands that would capture what is missing.
func (a *analysis) addNext() {
	step := func(why, command string) { a.Next = append(a.Next, report.Step{Why: why, Command: command}) }
	thin := a.Verdict == report.InsufficientEvidence
	missed := a.Trace == nil || len(a.bill.Unseen) > 0
	name := a.programWords()
	switch origin := a.evidence.Program.Origin; {
	case origin == capture.FromRun && thin:
		step(a.howToRunBetter(), "schedtax run --duration 30s "+name)
	case origin == capture.FromTest && thin:
		step("run a benchmark, or repeat the tests", "schedtax test "+name+" -- -run '^$' -bench . -benchtime 3s")
	case a.evidence.Program.PID != 0 && thin:
		step("capture for longer, while the process is under load", fmt.Sprintf("schedtax attach --duration 60s --pid %d", a.evidence.Program.PID))
	case origin == capture.FromAttach && thin:
		why := "capture for longer, while the service is under load"
		if a.Profile == nil || a.lacksEvents() {
			why = "mend what the notes say kept a profile or a trace back, and capture again"
		}
		if replicas := a.evidence.Replicas(); slices.Contains(replicas, a.Program.Name) { // else they are merged captures
			name = terminal.Command(replicas...)
		}
		step(why+", with any --user, --header or --ca that it took", "schedtax attach --duration 60s "+name)
	case origin == capture.FromFiles && (thin || a.Profile == nil || missed || a.bill.Inflated):
		const server = "http://localhost:6060/debug/pprof"
		if a.Profile == nil || a.bill.Inflated || a.bill.Samples < samplesForHealthy {
			step("take a CPU profile under load, and report on it together with a trace", "curl -o cpu.pprof '"+server+"/profile?seconds=30'")
		}
		if a.Trace == nil {
			step("take a short trace, and report on it together with a profile", "curl -o trace.out '"+server+"/trace?seconds=1'")
		} else if missed {
			step("take a longer trace, under the profile's load", "curl -o trace.out '"+server+"/trace?seconds=5'")
		}
		step("or capture both at once from the running service", "schedtax attach localhost:6060")
	}
}

// howToRunBetter asks for more work only of a program that did too little.
func (a *analysis) howToRunBetter() string {
	if a.CPUSeconds != nil && *a.CPUSeconds >= ampleCPUSeconds && a.Profile != nil && a.Profile.Samples < samplesForHealthy {
		return "run it again, or for longer: samples fall on the kernel's tick, and periodic work can keep missing it"
	}
	return "give the program a second or more of CPU work: a larger input, or load on a server"
}

// programWords quotes the program's name, which may be several files or patterns.
func (a *analysis) programWords() string {
	if files := strings.Fields(a.Program.Name); strings.HasSuffix(a.Program.Name, ".go") || len(a.evidence.Program.Packages) > 0 {
		return terminal.Command(files...)
	}
	return terminal.Command(a.Program.Name)
}
