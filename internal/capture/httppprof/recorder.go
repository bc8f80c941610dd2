package httppprof

import (
	"context"
	"fmt"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
)

// mostCuts is how many of an endpoint's shortest windows may fail in a row.
const mostCuts = 2

// A recorder captures one target: CPU profiles that alternate with short
// traces, so that no profile holds the cost of tracing, and a few snapshots.
type recorder struct {
	client
	// epoch is the start of the whole capture, and deadline this target's end.
	epoch, deadline time.Time
	profileLength   time.Duration
	budget          traceBudget
	pace            pace
	// shared is nil for a lone target.
	shared *sharedPace
	watch  leakWatch

	windows []capture.Window
	tallies map[capture.Kind]*tally
	// executable is the path of the target's program, as its CPU profiles give it.
	executable string
	// stopped is the problem that ended the capture early, if any.
	stopped *problem
}

// A tally is how the requests to one endpoint went.
type tally struct {
	good, bad int
	// cuts counts the latest failures in a row that a shorter window cannot cure.
	cuts    int
	problem *problem
}

func (t *tally) givenUp() bool {
	return t.cuts >= mostCuts || t.problem != nil && t.problem.reach >= missing
}

func newRecorder(c client, epoch time.Time, shared *sharedPace) *recorder {
	// Each profile costs the process a few milliseconds, so long captures use longer ones.
	const rounds, longestProfile = 15, 10 * time.Second
	r := &recorder{
		client: c, epoch: epoch, pace: pace{duration: c.options.Duration}, shared: shared,
		tallies: map[capture.Kind]*tally{},
	}
	r.profileLength = min(max(c.options.Duration/rounds, time.Second), longestProfile).Truncate(time.Second)
	for kind := range endpoints {
		r.tallies[kind] = &tally{}
	}
	return r
}

func (r *recorder) record(ctx context.Context) {
	defer r.http.CloseIdleConnections()
	r.deadline = time.Now().Add(r.options.Duration)
	limit := time.Now().Add(r.options.Limit)
	r.takeHeap(ctx)
	r.watchAtStart(ctx)
	for first := true; r.canGoOn(ctx) && (first || r.left() > time.Second/2 || r.extend(limit)); first = false {
		began := time.Now()
		r.trace(ctx)
		if r.shared != nil && !first && r.canGoOn(ctx) {
			pause(ctx, longestTrace-time.Since(began)) // or short traces would make room for more profiles
		}
		rest := r.profile(ctx)
		if r.canGoOn(ctx) {
			pause(ctx, min(rest, r.left()))
		}
		r.watchAfterRound(ctx)
	}
	if r.tallies[capture.Trace].bad == 0 {
		r.trace(ctx) // the last profile has paid for it
	}
	r.watchAtEnd(ctx)
	r.takeHeap(ctx)
}

// extend adds a round if the samples are still too few, and reports whether it did.
func (r *recorder) extend(limit time.Time) bool {
	cpus, spare := r.pace.cpus(), time.Until(limit)
	if r.shared != nil {
		cpus = r.shared.fleetCPUs()
	}
	if !wantsMore(cpus, r.pace.profiled, spare) || r.tallies[capture.CPUProfile].givenUp() {
		return false
	}
	r.deadline = time.Now().Add(r.profileLength)
	return true
}

func (r *recorder) left() time.Duration { return time.Until(r.deadline) }

func (r *recorder) canGoOn(ctx context.Context) bool {
	hopeless := r.tallies[capture.CPUProfile].givenUp() && r.tallies[capture.Trace].givenUp()
	return ctx.Err() == nil && r.stopped == nil && !hopeless
}

// traceLength returns how long to trace now, or zero to pass.
func (r *recorder) traceLength() time.Duration {
	// Half of the room is kept for profiles and for traces that turn out large.
	// The rest is spread over the rounds to come, since load changes.
	const mostRoundsAhead = 16
	roundsLeft := min(max(int64(r.left()/r.profileLength), 1), mostRoundsAhead)
	length := r.budget.next(r.room() / 2 / roundsLeft)
	switch crowd := r.watch.first; {
	case !crowd.isLarge():
		return length
	case r.pace.profiled == 0:
		return 0 // the first profile sizes the first trace
	case r.budget.lastBytes == 0 && r.tallies[capture.CPUProfile].good > 0:
		return crowd.firstTrace(r.pace.cpus(), r.room()/4)
	case r.budget.lastBytes > 0 && r.budget.credit < crowd.restatedBytes():
		return 0 // however short, it would cost that much
	}
	return length
}

func (r *recorder) trace(ctx context.Context) {
	length := r.traceLength()
	if length == 0 {
		return
	}
	before := r.store.Size()
	r.take(ctx, capture.Trace, length)
	if written := r.store.Size() - before; written > 0 {
		r.budget.spend(length, written)
	}
}

// profile takes a CPU profile, and returns how long to rest after it.
func (r *recorder) profile(ctx context.Context) time.Duration {
	// The handler takes only whole seconds, and reads anything else as 30.
	length := max(min(r.profileLength, r.left()).Round(time.Second), time.Second)
	t := r.tallies[capture.CPUProfile]
	began, before := time.Now(), t.good
	cpu := r.take(ctx, capture.CPUProfile, length)
	if r.canGoOn(ctx) {
		pause(ctx, time.Second-time.Since(began)) // a refusal comes at once
	}
	r.budget.earn(cpu, time.Since(began))
	r.pace.saw(cpu, length)
	if r.shared != nil && t.good > before {
		return r.shared.restAfter(t.good, cpu, length)
	}
	return r.pace.rest(r.profileLength)
}

// window downloads and checks one window, and returns the CPU time in it.
func (r *recorder) window(ctx context.Context, kind capture.Kind, length time.Duration) (capture.Window,
	time.Duration, *problem) {
	e := endpoints[kind]
	w := capture.Window{
		Kind: kind, Name: fmt.Sprintf("%s %d of %s", e.noun, r.tallies[kind].good+1, r.target.Name),
		Start: time.Since(r.epoch),
	}
	data, p := r.fetch(ctx, kind, length)
	if p != nil {
		return w, 0, p
	}
	w.Data = data
	w.End = time.Since(r.epoch)
	if length > 0 {
		w.End = min(w.End, w.Start+length) // the rest was the download
	}
	cpu, err := inspect(w)
	if err != nil {
		return w, 0, unreadable(r.target.roots[0]+e.path, err)
	}
	if cpu == nil {
		return w, 0, nil
	}
	r.executable = cpu.Executable
	return w, cpu.Total(), nil
}

// take adds one window if it can, and returns the CPU time in it.
func (r *recorder) take(ctx context.Context, kind capture.Kind, length time.Duration) time.Duration {
	t := r.tallies[kind]
	if !r.canGoOn(ctx) || t.givenUp() {
		return 0
	}
	began := time.Now()
	w, cpu, p := r.window(ctx, kind, length)
	switch {
	case p == nil:
		t.good = t.good + 1
		t.cuts = 0
		r.windows = append(r.windows, w)
	case ctx.Err() != nil:
	case p.reach == fatal:
		r.stopped = p
	case p.reach == tooLong && length > time.Second:
		r.profileLength = time.Second
	default:
		t.bad = t.bad + 1
		t.problem = p
		if p.reach == tooLong {
			t.cuts++
		}
		if p.reach == hung {
			r.deadline = r.deadline.Add(time.Since(began)) // the other kinds keep their time
		}
	}
	return cpu
}

// failure returns why the target gave neither a CPU profile nor a trace, or nil if it did.
func (r *recorder) failure() error {
	profiles := r.tallies[capture.CPUProfile]
	traces := r.tallies[capture.Trace]
	if profiles.good+traces.good > 0 {
		return nil
	}
	for _, p := range []*problem{r.stopped, r.hang, profiles.problem, traces.problem} {
		if p != nil && p.reach == tooLong && !r.answered {
			return errOnlyCloses
		}
		if p != nil {
			return p
		}
	}
	return errInterrupted
}

// warnings says what is missing from a capture that did not fail.
func (r *recorder) warnings() []string {
	var warnings []string
	for _, kind := range []capture.Kind{capture.CPUProfile, capture.Trace, capture.HeapProfile,
		capture.GoroutineProfile} {
		t := r.tallies[kind]
		noun := endpoints[kind].noun
		if t.bad > 0 && t.good == 0 {
			warnings = append(warnings, fmt.Sprintf("%s gave no %s: %v", r.target.Name, noun, t.problem))
		} else if t.bad > 0 {
			warnings = append(warnings,
				fmt.Sprintf("%s gave only %d of %d %ss: %v", r.target.Name, t.good, t.good+t.bad, noun, t.problem))
		}
	}
	if r.watch.putOff {
		warnings = append(warnings, r.watch.warning(r.target.Name))
	}
	if r.stopped != nil {
		warnings = append(warnings, fmt.Sprintf("the capture of %s ended early: %v", r.target.Name, r.stopped))
	}
	return warnings
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
