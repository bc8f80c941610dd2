package story

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// A cause that leaves the whole program idle for this share of the time is named.
	notableIdle = 0.2
	// Fewer events than this make no percentage worth reading out.
	fewEvents = 100
	// A mean of fewer goroutines waiting than this is not broken down.
	fewWaiting = 0.05
	// Tracing costs about this much for each event.
	tracerCostPerEvent = 100 * time.Nanosecond
	// Traces that cover less of the run than this are called a sample of it.
	wholeRun = 0.9
)

func (t *teller) addSummary() {
	held, notable := t.sayHeldUp()
	t.Summary = slices.DeleteFunc([]report.Remark{
		{Topic: "procs", Text: t.sayProcs(), Notable: true},
		{Topic: "waits", Text: cmp.Or(held, t.sayWaits()), Notable: notable},
		{Topic: "affinity", Text: t.sayAffinity()},
		{Topic: "goroutines", Text: t.sayGoroutines()},
	}, func(r report.Remark) bool { return r.Text == "" })
}

// sayScope says how much of the run the figures cover, and whether tracing distorted them.
func (t *teller) sayScope() string {
	var limits []string
	if share, ok := t.sampled(); ok {
		limits = append(limits, units.Percent(share)+" of the run")
	}
	if t.slowed() {
		limits = append(limits, "slowed by tracing")
	}
	scope := "in " + units.Seconds(t.Seconds) + " of trace"
	if limits != nil {
		scope += " (" + strings.Join(limits, ", ") + ")"
	}
	return scope
}

func (t *teller) sayProcs() string {
	p := t.Procs
	working := units.Number(p.MeanWorking)
	if p.MeanWorking < 0.01 {
		working = "under 0.01"
	}
	if p.GOMAXPROCS > 0 {
		working += fmt.Sprintf(" of %d", p.GOMAXPROCS)
	}
	text := t.sayScope() + ", " + working + " Ps (slots for goroutines) ran Go code on average"
	if cpus := t.cpus; cpus > 0 && p.GOMAXPROCS > cpus {
		text += ", sharing " + units.Plural(int64(cpus), "CPU")
	}
	if p.QueueP99 > 0 {
		text += fmt.Sprintf("; the median wait for a P was %s (p99 %s)", units.Seconds(p.QueueP50), units.Seconds(p.QueueP99))
	}
	if p.WastedWakeups >= fewEvents {
		text += fmt.Sprintf("; %s of thread wake-ups found no work", percent(p.WastedWakeups, p.Wakeups))
	}
	return text
}

// sayHeldUp names what the program waited for while nothing ran, if that was often.
func (t *teller) sayHeldUp() (text string, notable bool) {
	if len(t.Waits) == 0 {
		return "", false
	}
	c := slices.MaxFunc(t.Waits, func(x, y report.WaitCause) int { return cmp.Compare(x.IdleShare, y.IdleShare) })
	if c.IdleShare < notableIdle {
		return "", false
	}
	var where string
	if len(c.Lines) > 0 {
		line := slices.MaxFunc(c.Lines, func(x, y report.WaitLine) int { return cmp.Compare(x.IdleShare, y.IdleShare) })
		if line.IdleShare >= c.IdleShare/2 {
			where = at(line.Location)
		}
	}
	idle := fmt.Sprintf("no goroutine ran for %s of the time", units.Percent(c.IdleShare))
	switch {
	case c.Cause == network && (t.idleForRequests >= c.IdleShare/2 || t.serves()):
		return idle + " until a request or a reply came" + where, false
	case c.Cause == network:
		return idle + " until a socket or pipe was ready" + where +
			"; more goroutines for the computation will not shorten that", true
	case c.Cause == syscall:
		return idle + " until a system call or C call returned" + where, true
	case c.Cause == timer:
		return idle + " until a timer fired" + where, true
	}
	return "", false
}

var causeInWords = map[string]string{
	network: "on the network", syscall: "in system calls", timer: "on timers", channel: "on channels", lock: "on locks",
	"cond": "on a sync.Cond", "waitgroup": "on a WaitGroup", other: "on something else, such as the GC",
}

// sayWaits names the causes that make up a tenth or more of the waiting.
func (t *teller) sayWaits() string {
	var total float64
	for _, c := range t.Waits {
		total += c.Seconds
	}
	if total < fewWaiting*t.Seconds {
		return "hardly any waiting was seen"
	}
	longest := t.Waits[0]
	text := fmt.Sprintf("on average, %s goroutines waited %s", units.Number(longest.Seconds/t.Seconds),
		causeInWords[longest.Cause])
	text = strings.Replace(text, " 1 goroutines", " 1 goroutine", 1)
	if len(longest.Lines) > 0 && longest.Lines[0].Seconds > longest.Seconds/2 {
		text += at(longest.Lines[0].Location)
	}
	for _, c := range t.Waits[1:min(len(t.Waits), 3)] {
		if c.Seconds >= total/10 {
			text += fmt.Sprintf(", %s %s", units.Number(c.Seconds/t.Seconds), causeInWords[c.Cause])
		}
	}
	return text
}

func (t *teller) sayAffinity() string {
	a := t.Affinity
	var text string
	if a.Resumes >= fewEvents {
		text = percent(a.OtherProc, a.Resumes) + " of resumes were on another P"
		if cause := mainCause(a.Moves); cause != "" {
			text += ", most " + cause + " (inferred)"
		}
	}
	if a.Wakeups >= fewEvents {
		if text != "" {
			text += "; "
		}
		text += percent(a.NextOnWakersProc, a.Wakeups) + " of goroutines woken or started ran next on their waker's P"
	}
	return text
}

// mainCause names the cause of more than half of the moves, if there is one.
func mainCause(m report.Moves) string {
	switch half := m.OtherProc / 2; {
	case m.Causes.Waker > half:
		return "following their waker"
	case m.Causes.Stolen > half:
		return "stolen"
	case m.Causes.Syscall > half:
		return "back from a system call"
	case m.Causes.Poller > half:
		return "from the network poller"
	case m.Causes.GlobalQueue > half:
		return "through the global queue"
	}
	return ""
}

func (t *teller) sayGoroutines() string {
	g := t.Goroutines
	text := units.Count(g.Started) + " started"
	if len(g.Lines) > 0 && g.Lines[0].Started > g.Started/2 {
		text += at(g.Lines[0].Location)
	}
	text += fmt.Sprintf(", and at most %s alive at once", units.Count(g.Alive))
	if _, isSample := t.sampled(); isSample {
		return "in the traced time, " + text
	}
	return text
}

func (t *teller) addNotes() {
	t.Notes = []string{}
	if share, ok := t.sampled(); ok {
		t.Notes = append(t.Notes, fmt.Sprintf("the traces cover %s of the run, in %s; counts are of that part alone",
			units.Percent(share), units.Plural(int64(t.Windows), "window")))
	}
	if t.slowed() {
		t.Notes = append(t.Notes, "tracing slows a program that switches this often, "+
			"so its rates and waits differ when it is not traced")
	}
}

// sampled returns the share of the run that was traced, if it is known to be only a part.
func (t *teller) sampled() (share float64, ok bool) {
	run := t.lifetime.Seconds()
	if t.Seconds >= wholeRun*run {
		return 0, false
	}
	return t.Seconds / run, true
}

// slowed reports whether tracing took a tenth as long as the program's own work.
func (t *teller) slowed() bool {
	var tracing, busy time.Duration
	for _, trace := range t.traces {
		tracing = tracing + time.Duration(trace.Schedule.Events)*tracerCostPerEvent
		busy = busy + trace.Schedule.Busy
	}
	return tracing > busy/10 && t.share(tracing) > 0.01
}

// at names the line that holds most of something.
func at(l report.Location) string {
	if l.Display == "" {
		return ""
	}
	return fmt.Sprintf(" (mainly at %s:%d)", l.Display, l.Line)
}

func percent(part, whole int64) string { return units.Percent(float64(part) / float64(whole)) }
