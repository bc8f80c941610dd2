package try

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/schedtax/schedtax/internal/experiment"
)

const defaultGOGC = 100

// offerSmallerHeap adds a lower GOGC to the race, once, if the one that was calculated takes too much memory to
// be a plain win. A program that allocates fast overshoots its heap's goal by more than a capture can show.
func (t *trial) offerSmallerHeap(ctx context.Context) {
	const roundsToKnow = 2
	for _, c := range t.candidates {
		var gogc int
		if t.loweredGOGC || c.brought || c.rejected() || c.verdict.Rounds < roundsToKnow || !c.verdict.Worse[experiment.Memory] {
			continue
		}
		if _, err := fmt.Sscanf(c.Change, "GOGC=%d", &gogc); err != nil {
			continue
		}
		extra := (c.verdict.Ratios[experiment.Memory].Mean - 1) * t.original.variant.Typical(experiment.Memory, hunch).Mean
		lower, ok := gogcWithin(gogc, extra)
		if !ok {
			continue
		}
		t.loweredGOGC = true
		env := slices.Clone(c.change.Env)
		env[0] = fmt.Sprint("GOGC=", lower)
		smaller := newSetting(env)
		smaller.finding = c.finding
		smaller.Rule = c.Rule
		smaller.Location = c.Location
		t.enter(ctx, smaller)
		return
	}
}

// gogcWithin returns a GOGC whose extra memory should be free, given what another value took.
// It reports false if that value is too near the default to save much.
func gogcWithin(gogc int, extraBytes float64) (lower int, ok bool) {
	// The margin allows for noise in the peak.
	const margin, step = 0.75, 50
	above := float64(gogc-defaultGOGC) * margin * experiment.FreeMemory / extraBytes
	lower = defaultGOGC + int(above)/step*step
	return lower, lower > defaultGOGC && lower < gogc
}

// cautionsOfSettings says what a higher GOGC does to a larger heap than this workload's, unless a limit bounds it.
func cautionsOfSettings(env []string) (cautions []string) {
	for _, setting := range env {
		var gogc int
		if _, err := fmt.Sscanf(setting, "GOGC=%d", &gogc); err == nil && gogc > defaultGOGC && !limitsMemory(env) {
			cautions = append(cautions, fmt.Sprintf("the heap may grow to %g times the data in use, where the default is 2; "+
				"if your input or load can be much larger than this one, try that too", float64(100+gogc)/100))
		}
	}
	return cautions
}

// limitsMemory reports whether the program has a GOMEMLIMIT, from these settings or from the environment.
func limitsMemory(env []string) bool {
	setsLimit := func(setting string) bool { return variableOf(setting) == "GOMEMLIMIT" }
	return slices.ContainsFunc(env, setsLimit) || os.Getenv("GOMEMLIMIT") != ""
}
