package analyze

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// A few samples can show a large cost, but it takes more to rule out a small
	// one: 100 samples would all miss a 5% cost less than once in a hundred runs.
	samplesForFinding = 40
	samplesForHealthy = report.SamplesForHealthy
	// With traces, this much unattributed tax could still hide a finding.
	maxUnattributed = report.MaxUnattributed
	// A cause whose saving may be this large is not dismissed as borderline.
	maxBorderline = 0.15
	// A tax this large deserves a word even when no rule explains it.
	notableTax = 0.25
	// A program that got less of the CPU it wanted ran on a crowded machine.
	starved = 0.75
)

func (a *analysis) addVerdict() {
	a.warnOfEvidence()
	doubt := a.doubt()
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

// doubt returns why the evidence cannot show that the program is healthy, if it cannot.
func (a *analysis) doubt() string {
	switch {
	case a.Profile == nil:
		return "there is no CPU profile, so nothing can be said of what the scheduler costs"
	case a.bill.Samples < samplesForHealthy:
		return fmt.Sprintf("it takes %d CPU samples to rule out a cost of %s, and this has only %d", samplesForHealthy, units.Percent(report.FindingThreshold), a.bill.Samples)
	case a.Trace == nil && a.Tax.Unattributed >= report.FindingThreshold:
		return fmt.Sprintf("%s of CPU is in the scheduler, and without a trace it cannot be tied to a line", units.Percent(a.Tax.Unattributed))
	case a.Tax.Unattributed >= maxUnattributed, a.bill.Unrelated && a.Tax.Unattributed >= report.FindingThreshold:
		return fmt.Sprintf("%s of CPU is in the scheduler, and the traces did not see its cause", units.Percent(a.Tax.Unattributed))
	case len(a.Accepted) == 0 && a.Tax.Share >= notableTax && rules.Unexplained(a.bill) >= notableTax:
		return fmt.Sprintf("the tax is %s, but the traces do not show it to be any known kind of waste; the bill has its lines", units.Percent(a.Tax.Share))
	case slices.ContainsFunc(a.borderline, func(f report.Finding) bool {
		return f.Saving.High >= maxBorderline && a.bill.Samples < 2*samplesForHealthy
	}):
		return "there are too few samples to tell whether that is worth changing"
	}
	return ""
}

func (a *analysis) warnOfEvidence() {
	if a.bill.Inflated && (!a.Profile.Rough || a.evidence.Program.Origin == capture.FromFiles) {
		a.warn("the CPU profile was taken while tracing, which inflates the scheduler's cost; stop the program's flight recorder if it has one, or take the profile and the trace one after the other")
	}
	if len(a.Findings) > 0 && a.bill.Samples < 2*samplesForHealthy {
		a.warn("the figures rest on only %d CPU samples; capture for longer to narrow them", a.bill.Samples)
	}
	if len(a.Findings) > 0 && a.Trace == nil {
		a.warn("with no trace, these findings rest on the measured part of the tax alone")
	}
	if a.bill.Unrelated {
		a.warn("the trace shows none of the code that is busy in the profile, so they are of different programs or different moments; no scheduler time is shared out by it")
	} else if len(a.bill.Unseen) > 0 {
		at := a.places.location(cmp.Or(a.bill.Unseen[0].User, a.bill.Unseen[0].Origin))
		a.warn("no trace caught %s:%d while it was busy, so its part of the scheduler's time is unattributed, and a saving there is understated; trace for longer", at.Display, at.Line)
	}
	for _, f := range a.borderline {
		where := "the process"
		if f.Display != "" {
			where = fmt.Sprintf("%s:%d", f.Display, f.Line)
		}
		a.warn("%s at %s may save about %s, too near the %s threshold to be sure of", f.Rule, where, units.Percent(f.Saving.Share), units.Percent(report.FindingThreshold))
	}
	if got, ok := a.cpuGranted(); ok && got < starved {
		a.warn("other work on this machine kept the program off its CPUs for %s of the time that it wanted them; that hides lock contention and makes wake-ups cheaper", units.Percent(1-got))
	}
	if a.Profile != nil && a.Program.OS == "darwin" {
		a.warn("macOS profiles overcount time in system calls, which inflates the cost of waking threads")
	}
}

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
	missed := a.Trace == nil || a.bill.Unrelated || len(a.bill.Unseen) > 0
	name := shellWord(a.Program.Name)
	switch origin := a.evidence.Program.Origin; {
	case origin == capture.FromRun && thin:
		step("give the program a second or more of CPU work: a larger input, or load on a server", "schedtax run --duration 30s "+name)
	case origin == capture.FromTest && thin:
		step("run a benchmark, or repeat the tests", "schedtax test "+name+" -- -run '^$' -bench . -benchtime 3s")
	case origin == capture.FromAttach && thin:
		why := "capture for longer, while the service is under load"
		if a.Profile == nil || a.Trace == nil {
			why = "mend what the notes say kept a profile or a trace back, and capture again"
		}
		if replicas := a.evidence.Replicas(); slices.Contains(replicas, a.Program.Name) { // else they are merged captures
			for i := range replicas {
				replicas[i] = shellWord(replicas[i])
			}
			name = strings.Join(replicas, " ")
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

var plainWord = regexp.MustCompile(`^[\w./:@\\ -]*$`)

// shellWord quotes text, so that a command stays one command when it is pasted.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
