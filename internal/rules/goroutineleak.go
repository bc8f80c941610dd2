package rules

import (
	"maps"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// A population must gain this many goroutines to be leaking.
	leakedGoroutines = 50
	// It takes more to be worth a word when they cost no CPU.
	notableGrowth = 500
)

func findGoroutineLeaks(l *ledger) {
	for seed := range l.costly(goruntime.Sleep, goruntime.Select, goruntime.Receive, goruntime.CondWait) {
		if len(seed.Waits) == 0 {
			continue
		}
		function := seed.Waits[0].Family.Entry
		counts := l.population(function)
		if !counts.keepsGrowing() || !l.onlyIdles(function) {
			continue
		}
		ofLeak := func(f *bill.Flow) bool { return f.Family.Entry == function }
		g := l.with(nil, func(e *bill.Entry) bool {
			return len(e.Waits) > 0 && ofLeak(e.Waits[0]) || len(e.Wakes) > 0 && ofLeak(e.Wakes[0]) && len(e.Waits) == 0
		})
		starts := g.only(goruntime.Go)
		g = l.withLoop(g.except(goruntime.Go))
		// Whoever feeds them pays for each as well.
		g = l.with(g, func(e *bill.Entry) bool { return 2*l.links[e].partners[seed] > l.links[e].events })
		f := newFinding(GoroutineLeak, seed.Site, "goroutines that wait here never end, and ever more of them keep waking")
		if len(starts) > 0 && !starts[0].User.IsZero() {
			f.Site, f.Headline = starts[0].Site, "goroutines started here never end, and ever more of them keep waking"
		}
		first, peak := counts[0], counts.peak()
		f.measured("their number rose from %s to %s in %s; %s", units.Count(first.alive), units.Count(peak.alive),
			units.Duration(peak.at-first.at), l.seen(group{seed}.waits().Count, "wake-ups"))
		f.note("the cost grows for as long as the program runs; ignore this if the load was rising all through the capture")
		f.Remedy = "give each goroutine a way to end (a context or a done channel, and Stop its ticker), and use it when its owner is finished"

		p := l.predict()
		p.remove(g.charges(), nearlyAll)
		p.remove(l.work(func(c *bill.Charge) bool { return c.Goroutine == function }), fraction{0.6, 0.9, 1})
		// Their stacks are scanned on every cycle, and cannot be reused.
		p.remove(l.charges(report.GC, nil), aboutHalf)
		p.remove(starts.charges(), aboutHalf)
		p.removeColdness(g, func(string) bool { return true })
		l.conclude(f, append(g, starts...), p)
	}
}

// onlyIdles reports whether a function's goroutines just tick, or wake only to
// wait again. Those that take and pass on work are a pool or a pipeline growing.
func (l *ledger) onlyIdles(function string) bool {
	var waits, idle int64
	for _, f := range l.Flows {
		if f.Family.Entry != function || f.Kind > exectrace.Polled || f.Op == goruntime.Lock {
			continue
		}
		waits += f.Count
		if f.Kind == exectrace.Timer {
			idle += f.Count
		} else if f.Run.Median() <= emptyPoll {
			idle += f.Futile
		}
	}
	return ratio(idle, waits) >= mostly
}

// A Growth is a steady rise in the number of goroutines that wait at one stack.
type Growth struct {
	Stack    callstack.Stack
	From, To int64
	In       time.Duration
}

// SteadyGrowth returns the largest rise that the goroutine profiles show, or nil.
// Goroutines that never wake cost the scheduler nothing, so it may be no finding.
func SteadyGrowth(b *bill.Bill) (largest *Growth) {
	snapshots := b.Evidence.Goroutines
	if len(snapshots) < 3 {
		return nil
	}
	l := &ledger{Bill: b}
	for _, s := range snapshots[len(snapshots)-1].Samples {
		if s.Count < notableGrowth {
			continue
		}
		if p := l.population(goruntime.Entry(s.Stack)); p.keepsGrowing() {
			g := &Growth{s.Stack, p[0].alive, p.peak().alive, p.peak().at - p[0].at}
			if g.To-g.From >= notableGrowth && (largest == nil || g.To-g.From > largest.To-largest.From) {
				largest = g
			}
		}
	}
	return largest
}

type headcount struct {
	at    time.Duration
	alive int64
}

// A population is the number of some goroutines over time.
type population []headcount

// population counts the goroutines that run a function, in the replica that has the most.
func (l *ledger) population(function string) population {
	byReplica := map[string]population{}
	for _, snapshot := range l.Evidence.Goroutines {
		if snapshot.At == 0 {
			continue
		}
		count := headcount{at: snapshot.At}
		for _, s := range snapshot.Samples {
			if goruntime.Entry(s.Stack) == function {
				count.alive += s.Count
			}
		}
		byReplica[snapshot.Replica] = append(byReplica[snapshot.Replica], count)
	}
	// Traces can count only if they began with the process. Before Go 1.23 they name an
	// older goroutine once it has run, so a steady number would seem to grow.
	origin := l.Evidence.Program.Origin
	for _, t := range l.Evidence.Traces {
		if len(l.Evidence.Goroutines) < 3 && t.End > 0 && origin != capture.FromAttach {
			byReplica[t.Replica] = append(byReplica[t.Replica], headcount{t.End, aliveIn(t.Summary, function)})
		}
	}
	var largest population
	for _, replica := range slices.Sorted(maps.Keys(byReplica)) {
		if p := byReplica[replica]; largest == nil || p.peak().alive > largest.peak().alive {
			largest = p
		}
	}
	slices.SortStableFunc(largest, func(a, b headcount) int { return int(a.at - b.at) })
	return largest
}

func aliveIn(s *exectrace.Summary, function string) (alive int64) {
	for family, census := range s.Families {
		if family.Entry == function {
			alive += census.Alive
		}
	}
	return alive
}

// peak returns the first of the highest counts.
func (p population) peak() headcount {
	return slices.MaxFunc(p, func(a, b headcount) int { return int(a.alive - b.alive) })
}

// keepsGrowing tells a leak from a ramp-up: a leak is still growing late in the
// capture, at a pace like its earlier one.
func (p population) keepsGrowing() bool {
	if len(p) < 3 {
		return false
	}
	first, peak := p[0], p.peak()
	if peak.alive-first.alive < leakedGoroutines || peak.at-first.at < (p[len(p)-1].at-first.at)/2 || peak.at == first.at {
		return false
	}
	// The count nearest to halfway must lie well between the two, and none before the peak may fall back.
	halfway := (first.at + peak.at) / 2
	middle := slices.MinFunc(p[1:], func(a, b headcount) int { return int((a.at - halfway).Abs() - (b.at - halfway).Abs()) })
	for i := 1; i < len(p) && p[i].at <= peak.at; i++ {
		if 10*p[i].alive < 8*p[i-1].alive {
			return false
		}
	}
	late := ratio(peak.alive-middle.alive, peak.alive-first.alive)
	return middle.at < peak.at && late >= 0.3*float64(peak.at-middle.at)/float64(peak.at-first.at) && late < 0.95
}
