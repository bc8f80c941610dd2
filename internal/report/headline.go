package report

import (
	"fmt"

	"github.com/schedtax/schedtax/internal/units"
)

// Headline returns the answer in one sentence. It gives the all-clear only if there is nothing at all to look at.
func (r *Report) Headline() string {
	held := r.Latency.Findings
	if len(held) == 0 && r.Latency.unexplained() && r.Verdict == Healthy && len(r.Leads) == 0 {
		return "no CPU to save; requests are held up, but no one cause stands out"
	} else if len(held) == 0 {
		return r.cpuHeadline()
	}
	first := held[0]
	longest := units.Seconds(first.Delay.MaxSeconds) + inferredNote(first.Delay.Inferred)
	delay := fmt.Sprintf("requests are held up for as long as %s by %s", longest, first.Name())
	if len(held) > 1 {
		delay += fmt.Sprintf(" (and %s of delay)", units.Plural(len(held)-1, "more cause"))
	}
	if r.Verdict == Taxed {
		return r.cpuHeadline() + "; " + delay
	}
	return delay
}

func (r *Report) cpuHeadline() string {
	var saving float64
	for _, f := range r.Findings {
		saving += f.Saving.Share
	}
	switch {
	case r.Verdict == Taxed:
		return fmt.Sprintf("%s could save about %s of this program's CPU%s",
			units.Plural(len(r.Findings), "change"), units.Percent(saving), r.inCores(saving))
	case r.Verdict != Healthy:
		return "not enough evidence to tell"
	case len(r.Leads) > 0:
		return "no sure saving, but a small or uncertain one may be worth a try"
	}
	return "nothing worth changing in how this program uses the runtime"
}

// inCores gives a share of CPU in cores too, since a large share of an idle program is next to nothing.
func (r *Report) inCores(share float64) string {
	if r.Program.Cores == 0 {
		return ""
	}
	return fmt.Sprintf(" (%s of its %s cores)", units.Number(share*r.Program.Cores), units.Number(r.Program.Cores))
}

// AllClear says what was examined, and where the CPU goes instead. It is empty unless the verdict is healthy.
func (r *Report) AllClear() string {
	if r.Verdict != Healthy || r.Overhead == nil {
		return ""
	}
	said := "schedtax examined the scheduler, garbage collection, allocation, system calls, C calls and contended atomics"
	top := r.Overhead.TopFunction
	if top == nil || r.Overhead.OwnCode < 0.5 {
		return said
	}
	return fmt.Sprintf("%s. Most of the CPU is in the program's own code, and the largest part (%s) in %s at %s:%d; "+
		"to look into that, add --pprof cpu.pprof and run 'go tool pprof cpu.pprof'",
		said, units.Percent(top.Share), top.Func, top.Display, top.Line)
}

// Split says in a sentence how the CPU divides between the program's own code and the runtime.
func (o *Overhead) Split() string {
	// A smaller share would be written as "<1%".
	const visible = 0.005
	said := Work.Name() + " " + units.Percent(o.OwnCode)
	for _, part := range o.Parts() {
		if part.Share >= visible || part.Category == Scheduler || part.Category == GC {
			said += ", " + part.Category.Name() + " " + units.Percent(part.Share)
		}
	}
	return said
}
