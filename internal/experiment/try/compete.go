package try

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/capture/process"
	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// The intervals are looked at after every round. With this
	// confidence at each look, they hold 99% of the time in all.
	confidence = 0.995
	// hunch is the confidence that is enough to give up on a change, or to put it in a combination.
	hunch = 0.8
	// A change should get this many rounds. If the budget cannot give them to all, it goes to the most promising.
	wantedRounds = 6
	// typicalNoise is how far one round's saving usually is from the truth.
	typicalNoise = 0.1
	// originalsPatience is how many times the time limit the original gets, since the machine may have grown busy.
	originalsPatience = 4
)

func timeLimit(original time.Duration) time.Duration { return 4*original + 3*time.Second }

// compete races the candidates against the original until each is decided, or the budget or ctx ends.
// Once the likely winners are known, they also race together as one more candidate.
func (t *trial) compete(ctx context.Context) error {
	for {
		if !t.combined && t.readyToCombine() {
			t.combined = t.combine(ctx)
		}
		field := t.field()
		if len(field) == 0 {
			if t.extendBudget() {
				continue
			}
			return nil
		}
		finished, err := t.race.Round(ctx, t.withOriginal(field))
		if !finished {
			return err
		}
		for _, c := range t.candidates {
			t.judge(c)
		}
		t.offerSmallerHeap(ctx)
	}
}

func (t *trial) withOriginal(candidates []*candidate) []*experiment.Variant {
	variants := []*experiment.Variant{&t.original.variant}
	for _, c := range candidates {
		variants = append(variants, &c.variant)
	}
	return variants
}

// readyToCombine reports whether the candidates have had their first rounds, and there is time to measure another.
func (t *trial) readyToCombine() bool {
	pair := t.withOriginal([]*candidate{t.original})
	return t.race.Rounds >= experiment.FewestRounds && t.race.Affords(pair) >= experiment.FewestRounds
}

// field chooses the candidates of the next round: as many of the most promising as the budget can decide.
func (t *trial) field() []*candidate {
	open := slices.DeleteFunc(slices.Clone(t.candidates), func(c *candidate) bool { return !t.needsRounds(c) })
	// While a plain win may be near, the time goes to that. A trade-off waits once it has an outcome.
	if slices.ContainsFunc(open, t.isNearlyAWin) {
		open = slices.DeleteFunc(open, func(c *candidate) bool {
			hasOutcome := c.verdict.Rounds >= experiment.FewestRounds
			return hasOutcome && (c.isTradeOff() || t.extended && !t.isNearlyAWin(c))
		})
	}
	slices.SortStableFunc(open, func(a, b *candidate) int { return cmp.Compare(b.promise(), a.promise()) })
	for len(open) > 1 && !t.affords(open) {
		open = open[:len(open)-1]
	}
	if t.race.Affords(t.withOriginal(open)) == 0 {
		return nil
	}
	return open
}

// isNearlyAWin reports whether a candidate probably saves CPU at no cost, and only needs more rounds to show it.
func (t *trial) isNearlyAWin(c *candidate) bool {
	return c.verdict.Outcome == report.Unclear && t.likelyWinner(c) && t.needsRounds(c)
}

// extendBudget doubles the default budget, once, if that may turn no answer into a plain win.
// It reports whether it did. A budget that the user gave is never exceeded.
func (t *trial) extendBudget() bool {
	hasWin := slices.ContainsFunc(t.candidates, (*candidate).isPlainWin)
	if t.Budget > 0 || t.extended || hasWin || !slices.ContainsFunc(t.candidates, t.isNearlyAWin) {
		return false
	}
	first := t.budgetFor(t.original.variant.Took)
	more := min(first, mostBudget-first)
	if more <= 0 {
		return false
	}
	t.extended = true
	t.race.Left += more
	t.Status(fmt.Sprintf("a saving looks likely but is not yet sure; measuring for up to %s more", more.Round(time.Second)))
	return true
}

// affords reports whether there is time for the last of these candidates, without starving the first.
func (t *trial) affords(field []*candidate) bool {
	round := t.withOriginal(field)
	if field[len(field)-1].verdict.Rounds > 0 {
		return t.race.Affords(round) >= max(wantedRounds-field[0].verdict.Rounds, 2)
	}
	// Every change gets one look, if the leader can still have the rounds that an outcome needs.
	leadersRounds := max(experiment.FewestRounds-1-field[0].verdict.Rounds, 0)
	return t.race.Affords(slices.Concat(round, slices.Repeat(t.withOriginal(field[:1]), leadersRounds))) > 0
}

// promise is an optimistic guess at what more rounds of a candidate could show.
func (c *candidate) promise() float64 {
	promise := typicalNoise
	switch {
	case c.verdict.Rounds > 0:
		promise = c.saving() + typicalNoise/math.Sqrt(float64(c.verdict.Rounds))
	case c.Kind == report.KindCombined:
		promise = 1
	case c.Predicted != nil:
		promise += c.Predicted.Share / 2 // Not every change for a finding is its whole cure.
	}
	if c.isTradeOff() {
		promise /= 3
	}
	// More rounds would only narrow the interval of a change that is already shown to save.
	if c.verdict.Outcome == report.Saves {
		promise /= 10
	}
	return promise
}

// saving returns the share of CPU that the candidate seems to save.
func (c *candidate) saving() float64 {
	if c.verdict.Rounds == 0 {
		return 0
	}
	return 1 - c.verdict.Ratios[experiment.CPU].Mean
}

func (c *candidate) isTradeOff() bool { return len(c.knownCosts) > 0 || c.verdict.LosesElsewhere() }

// isPlainWin reports whether a candidate saves CPU at no cost, and no check has spoken against it so far.
func (c *candidate) isPlainWin() bool {
	return c.outcome() == report.Saves && !c.isTradeOff() && c.doubt == ""
}

// needsRounds reports whether more rounds could change what the user is told about a candidate.
func (t *trial) needsRounds(c *candidate) bool {
	switch {
	case c.rejected() || c.verdict.Settled || c.verdict.Rounds >= experiment.MaxRounds:
		return false
	case c.brought || c.verdict.Rounds < experiment.FewestRounds:
		return true
	}
	cpu := c.variant.Ratio(&t.original.variant, experiment.CPU, hunch)
	hopeless := cpu.Low > 1-experiment.Negligible && cpu.Mean > 1
	return !hopeless && !t.outdone(c)
}

// outdone reports whether a plain win saves more than a candidate could, and cannot be added to it.
func (t *trial) outdone(c *candidate) bool {
	best := c.variant.Ratio(&t.original.variant, experiment.CPU, hunch).Low
	return slices.ContainsFunc(t.candidates, func(other *candidate) bool {
		if other == c || !other.isPlainWin() {
			return false
		}
		isAlternative := c.finding == other.finding || c.isTradeOff() || c.Kind == report.KindCombined
		return isAlternative && other.verdict.Ratios[experiment.CPU].High < best
	})
}

// likelyWinner reports whether a candidate belongs in a combination. One that
// is still unclear may: savings that each drown in noise can stand out together.
func (t *trial) likelyWinner(c *candidate) bool {
	if c.rejected() || c.doubt != "" || c.isTradeOff() || c.verdict.Rounds < experiment.FewestRounds {
		return false
	}
	cpu := c.variant.Ratio(&t.original.variant, experiment.CPU, hunch)
	return cpu.High < 1 && c.saving() >= report.FindingThreshold && !t.compareRuns(c).suspect()
}

// judge brings a candidate's verdict up to date, and rejects it once its runs have proved to write something else.
func (t *trial) judge(c *candidate) {
	if c.rejected() || len(c.variant.Samples) == 0 {
		return
	}
	c.verdict = experiment.Judge(&c.variant, &t.original.variant, confidence)
	if runs := t.compareRuns(c); t.proves(runs) {
		c.reject(report.Breaks, runs.difference)
	}
}

// measure runs a candidate once and notes what it wrote. It rejects a candidate that fails, and returns no sample then.
func (t *trial) measure(ctx context.Context, c *candidate) (experiment.Sample, error) {
	if c == t.original {
		return t.measureOriginal(ctx)
	}
	run, failure, err := t.runOnce(ctx, c.change, t.limit)
	// A busy machine can pass for a deadlock, or fail a load. So the original runs again, which
	// may raise the time limit, and the candidate gets one more chance. A crash gets none.
	if err == nil && failure != nil && (errors.Is(failure, errTooLong) || errors.Is(failure, process.ErrLoadFailed)) {
		if _, err := t.measureOriginal(ctx); err != nil {
			return nil, err
		}
		c.doubt = "in one run " + failure.Error()
		run, failure, err = t.runOnce(ctx, c.change, t.limit)
	}
	if err != nil {
		return nil, err
	}
	if failure != nil {
		c.reject(report.Breaks, failure.Error())
		return nil, nil
	}
	return run.Sample, t.observe(c, run)
}

func (t *trial) measureOriginal(ctx context.Context) (experiment.Sample, error) {
	began := time.Now()
	run, failure, err := t.runOnce(ctx, t.original.change, originalsPatience*t.limit)
	if err != nil {
		return nil, err
	}
	if failure != nil {
		return nil, fmt.Errorf("the original must behave the same in every run, but in a later one %w\n%s",
			failure, resetAdvice)
	}
	t.limit = max(t.limit, timeLimit(time.Since(began)))
	return run.Sample, t.observe(t.original, run)
}

var errTooLong = errors.New("it did not end")

// runOnce runs a variant. Failure says how it ended unlike the original, and err why the trial cannot go on.
func (t *trial) runOnce(
	ctx context.Context, change experiment.Change, limit time.Duration,
) (run experiment.Run, failure, err error) {
	run, err = t.runner.Run(ctx, change, limit)
	switch {
	case ctx.Err() != nil:
		return run, nil, ctx.Err()
	case errors.Is(err, experiment.ErrPrepare):
		return run, nil, err
	case errors.Is(err, context.DeadlineExceeded):
		took := units.Duration(t.first.Sample.Duration(experiment.Wall))
		return run, fmt.Errorf("%w within %s, where the original took %s", errTooLong, units.Duration(limit), took), nil
	case err != nil:
		return run, err, nil
	case run.Exit != t.first.Exit:
		exit := cmp.Or(run.Exit, "success, unlike the original")
		return run, fmt.Errorf("it ended with %s%s", exit, t.runner.Tail(experiment.Stderr)), nil
	}
	return run, nil, nil
}
