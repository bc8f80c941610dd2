package try

import (
	"context"
	"fmt"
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
