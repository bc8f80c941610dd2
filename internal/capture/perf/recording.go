package perf

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/recording"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/source"
)

// votes counts, for each key, how often each stack was seen with it.
type votes[K comparable] map[K]map[*stack]int

func (v votes[K]) add(key K, s *stack, n int) {
	if v[key] == nil {
		v[key] = map[*stack]int{}
	}
	v[key][s] += n
}

// ranked returns a key's stacks, the commonest first.
func (v votes[K]) ranked(key K) []*stack {
	return slices.SortedFunc(maps.Keys(v[key]), func(a, b *stack) int { return cmp.Or(v[key][b]-v[key][a], strings.Compare(a.Key(), b.Key())) })
}

func (v votes[K]) winner(key K) *stack { return append(v.ranked(key), nil)[0] }

// An assembler gives sites to what was observed. A window sees little of any one goroutine,
// so it takes goroutines that run the same function to have one creator and one purpose.
type assembler struct {
	recording.Builder
	owners *source.Owners
	// creators holds each function's go statement, and behalf the user's stack that it mostly works for.
	creators, behalf map[string]*stack
}

var kernelStack = callstack.Stack{kernelFrame}

// recording shares the CPU time that the OS counted among the samples, since a busy machine delivers fewer than are due.
func (o *observed) recording(modules []capture.Module, sampledCPU time.Duration) *recording.Builder {
	a := &assembler{owners: source.NewOwners(modules), creators: map[string]*stack{}, behalf: map[string]*stack{}}
	o.guessWakers()
	a.findCreators(o)
	a.findBehalf(o)
	a.Readings, a.Watched = o.readings, max(o.watched, 1)
	known := map[*stack]recording.Sample{}
	for i, e := range o.samples {
		// A stack that is being grown is cut off from its goroutine. The windows saw whose stacks do grow.
		if e.stack.Op == goruntime.StackGrowth && e.stack.entry == "" && len(o.grown) > 0 {
			grown := o.grown[i%len(o.grown)]
			known[e.stack] = recording.Sample{Stack: a.Site(e.stack.Stack, 0), Born: a.born(grown, nil), For: a.site(cmp.Or(a.worksFor(grown), grown))}
		} else if _, ok := known[e.stack]; !ok {
			known[e.stack] = recording.Sample{Stack: a.Site(e.stack.Stack, 0), Born: a.born(e.stack, nil), For: a.site(a.lent(e.stack))}
		}
		s := known[e.stack]
		s.At, s.CPU = e.at, sampledCPU/time.Duration(len(o.samples))
		a.Samples = append(a.Samples, s)
	}
	for _, w := range o.waits {
		done := w.Wait
		done.Site, done.Born, done.Next = a.site(w.at), a.born(w.at, w.born), a.site(w.next)
		if w.End == recording.Created {
			done.Site = done.Born
		}
		if w.by != nil && w.by.entry != "" {
			done.By, done.ByBorn = a.site(w.by), a.born(w.by, nil)
		}
		a.Waits = append(a.Waits, done)
	}
	for _, runs := range o.lives {
		life := recording.Life{Born: a.born(runs[0].at, runs[0].born), Count: runs[0].Count, Waits: int32(len(runs) - 1)}
		for _, run := range runs {
			life.Ended, life.Ran = run.Started+run.Ran, life.Ran+run.Ran
		}
		a.Lives = append(a.Lives, life)
	}
	return &a.Builder
}

// guessWakers deals with the waits whose wake-ups came before their windows, as those of a burst do. They end
// by a timer if most such wake-ups did, and otherwise like the last wait at the same place.
func (o *observed) guessWakers() {
	latest, unexplained := map[*stack]*wait{}, map[*stack]int64{}
	for _, w := range o.waits {
		if w.End == recording.Woken && w.by == nil {
			unexplained[w.at] += w.Count
		} else if w.End == recording.Woken {
			unexplained[w.at] -= w.Count
		}
		if w.by != nil && latest[w.at] == nil {
			latest[w.at] = w
		}
	}
	byTimer := o.unseenWakes[recording.Timer] > o.unseenWakes[recording.Woken]
	for _, w := range o.waits {
		switch like := latest[w.at]; {
		case w.by != nil:
			latest[w.at] = w
		case w.End != recording.Woken:
		case byTimer && unexplained[w.at] > 0 && (w.at.Op == goruntime.Select || w.at.Op == goruntime.Receive):
			w.End = recording.Timer
		case like != nil:
			w.End, w.by, w.Position = like.End, like.by, like.Position
		}
	}
}

func (a *assembler) findCreators(o *observed) {
	seen := votes[string]{}
	for _, w := range o.waits {
		for _, s := range []*stack{w.at, w.next} {
			if w.born != nil && s != nil && s.entry != "" {
				seen.add(s.entry, w.born, 1)
			}
		}
	}
	for _, w := range o.waits {
		if goruntime.IsDeadline(w.at.entry) && seen[w.at.entry] == nil {
			seen.add(w.at.entry, &stack{Class: goruntime.Class{Pool: goruntime.Timers}}, 1)
		}
	}
	for entry := range seen {
		// A timer starts its goroutine from the scheduler, where no stack shows the line that set it.
		if a.creators[entry] = seen.winner(entry); a.creators[entry].Pool == goruntime.Timers {
			a.creators[entry] = a.armer(o, goruntime.IsDeadline(entry))
		}
	}
}

// armer returns the line that sets nearly all the timers of a kind that are not seen to be stopped. If there is none, it has no line.
func (a *assembler) armer(o *observed, deadline bool) *stack {
	arms, stops := votes[callstack.Frame]{}, map[string]int{}
	counts := map[callstack.Frame]int{}
	for _, e := range o.samples {
		line := a.owners.NearestUser(e.stack.Stack)
		if e.stack.Op == goruntime.TimerStop {
			stops[line.Func]++
		} else if e.stack.Op == goruntime.TimerArm && (deadline && strings.HasPrefix(e.stack.Via, "context.") || !deadline && e.stack.Via == "time.AfterFunc") {
			arms.add(line, e.stack, 1)
			counts[line]++
		}
	}
	maps.DeleteFunc(counts, func(line callstack.Frame, n int) bool { return 10*stops[line.Func] > n })
	total := 0
	for _, n := range counts {
		total += n
	}
	for line, n := range counts {
		if 10*n >= 8*total {
			return arms.winner(line)
		}
	}
	return &stack{Stack: callstack.Stack{{Func: "time.AfterFunc"}}}
}

// findBehalf follows the probe's rule for whole functions: a library's goroutine works for whoever
// wakes it, if goroutines end most of its waits, and else for its creator.
func (a *assembler) findBehalf(o *observed) {
	wakers, balance := votes[string]{}, map[string]int{}
	for _, w := range o.waits {
		switch {
		case w.End > recording.Polled || w.at.Op == goruntime.Lock:
		case w.End == recording.Woken && w.by != nil && !w.by.GC && a.owners.NearestUser(w.at.Stack).IsZero():
			wakers.add(w.at.entry, w.by, 1)
			balance[w.at.entry]++
		default:
			balance[w.at.entry]--
		}
	}
	const maxHops = 8
	for hop := range 2 * maxHops {
		for _, entry := range slices.Concat(slices.Sorted(maps.Keys(wakers)), slices.Sorted(maps.Keys(a.creators))) {
			lenders := []*stack{a.creators[entry]}
			if balance[entry] > 0 && hop < maxHops {
				lenders = wakers.ranked(entry)
			}
			for _, lender := range lenders {
				if entry != "" && lender != nil && a.behalf[entry] == nil {
					a.behalf[entry] = a.worksFor(lender)
				}
			}
		}
	}
}

// lent returns the user's stack that a goroutine works for. One that never waits is known only by the wrapper that starts it.
func (a *assembler) lent(s *stack) *stack { return cmp.Or(a.behalf[s.entry], a.behalf[s.start.Func]) }

// worksFor returns a stack if it has a line of the user's, or else the one that its goroutine works for.
func (a *assembler) worksFor(s *stack) *stack {
	if a.owners.NearestUser(s.Stack).IsZero() {
		return a.lent(s)
	}
	return s
}

// site cuts a stack at the user's nearest line. With no such line, it is joined to the one that it works for.
func (a *assembler) site(s *stack) recording.ID {
	if s == nil {
		return 0
	}
	if i := slices.IndexFunc(s.Stack, func(f callstack.Frame) bool { return a.owners.Of(f).User }); i >= 0 {
		return a.Site(s.Stack[:i+1], 0)
	}
	return a.Site(s.Stack, a.site(a.lent(s)))
}

// born returns the go statement of the goroutine that has a stack. If none was seen, the top of its function stands in.
func (a *assembler) born(s, seen *stack) recording.ID {
	if seen == nil || seen.Pool == goruntime.Timers {
		seen = cmp.Or(a.creators[s.entry], a.creators[s.start.Func])
	}
	if s.start.IsZero() {
		return 0
	}
	return a.site(cmp.Or(seen, &stack{Stack: callstack.Stack{s.start}, entry: s.entry}))
}
