package attribute

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// A Family is the goroutines that run one function. Where the evidence does not name
// the function, it is the goroutines that one go statement starts.
type Family struct {
	// Start is their go statement or timer. It is nil for the main goroutine, and where no evidence shows it.
	Start *Entry
	// Function is what they run, if the evidence names it.
	Function string
	// Population is their number over time.
	Population []Headcount

	// described is the first description of them that says how they start.
	described evidence.Family
	// behalf is the user's stack that they mostly work for, where that had to be inferred.
	behalf callstack.Stack
	// growth is the entry that is charged for growing their stacks, if Start is nil.
	growth *Entry
}

// A Headcount is how many goroutines were alive at some moment.
type Headcount struct {
	At    time.Duration
	Alive int64
}

// A familyKey has one of its fields set, or neither for goroutines of which nothing is known.
type familyKey struct {
	function string
	start    *Entry
}

// FamilyOf returns the bill's family for some goroutines.
func (b *Bill) FamilyOf(described evidence.Family) *Family {
	key := familyKey{function: described.Function}
	if key.function == "" {
		key.start = b.startOf(described)
	}
	family := b.families[key]
	if family == nil {
		family = &Family{Function: key.function, Start: key.start}
		// Only a timer starts the function that ends a context.
		family.described = evidence.Family{Function: key.function, ByTimer: goruntime.IsDeadline(key.function)}
		b.families[key] = family
		b.Families = append(b.Families, family)
	}
	if family.described.Start == nil && (described.Start != nil || described.ByTimer) {
		family.described = described
	}
	return family
}

// familyOfSample returns the family of a sample's goroutine. If WaitGroup.Go started it and it never waits, the
// events know it only by that wrapper's name, so the sample joins the wrapper's family.
func (b *Bill) familyOfSample(s *evidence.Sample) *Family {
	family := b.FamilyOf(s.Family)
	if root := s.Site.Stack.Root().Func; family.Start == nil && family.Function != "" && root == goruntime.WaitGroupEntry {
		return cmp.Or(b.families[familyKey{function: root}], family)
	}
	return family
}

// createFamilies makes every family that has a function, so that their starts are known before any is followed.
func (b *Bill) createFamilies() {
	create := func(described evidence.Family) {
		if described.Function != "" {
			b.FamilyOf(described)
		}
	}
	for _, f := range b.Flows {
		create(f.Family)
		create(f.ByFamily)
	}
	for _, s := range b.Segments {
		for i := range s.Samples {
			create(s.Samples[i].Family)
		}
		if s.Census != nil {
			for _, group := range s.Census.Groups {
				create(group.Family)
			}
		}
	}
}

// placeFamilies gives each family the entry of its start.
func (b *Bill) placeFamilies() {
	for _, family := range b.Families {
		if family.Function != "" && !family.described.IsSystem() {
			family.Start = b.startOf(family.described)
		}
	}
}

// startOf returns the entry of the go statement or the timer that starts some goroutines, or nil.
func (b *Bill) startOf(described evidence.Family) *Entry {
	start := described.Start
	switch {
	case described.ByTimer && start == nil:
		return b.entryAt(goruntime.TimerFire, b.timerSetterOf(described.Function), nil)
	case !start.IsProgram():
		return nil
	case described.ByTimer:
		return b.entryAt(goruntime.TimerFire, start, b.behalfOf(start, nil))
	}
	return b.entryAt(goruntime.Go, start, b.behalfOf(start, b.parentOf(described)))
}

// parentOf returns the family that started some goroutines, or nil if that is unknown.
func (b *Bill) parentOf(described evidence.Family) *Family {
	if described.Parent == "" {
		return nil
	}
	return b.families[familyKey{function: described.Parent}]
}

// countGoroutines gives each family its number over time. Of several replicas, the first stands for them all.
func (b *Bill) countGoroutines(watched evidence.Segments) {
	segments := b.Segments
	if replicas := segments.Replicas(); len(replicas) > 0 {
		segments = segments.Of(replicas[0])
	}
	var censuses []*evidence.Census
	for _, s := range segments {
		// A census is a count of the live goroutines. One that was derived from events is
		// used only if those events are used too, since lost records would make it wrong.
		trusted := s.Watched == 0 || slices.Contains(watched, s)
		if s.Census != nil && s.Census.At > 0 && trusted {
			censuses = append(censuses, s.Census)
		}
	}
	slices.SortStableFunc(censuses, func(x, y *evidence.Census) int { return cmp.Compare(x.At, y.At) })
	censuses = spreadEvenly(censuses)

	alive := map[*Family][]int64{}
	for i, census := range censuses {
		for _, group := range census.Groups {
			family := b.FamilyOf(group.Family)
			if alive[family] == nil {
				alive[family] = make([]int64, len(censuses))
			}
			alive[family][i] += group.Alive
		}
	}
	for family, counts := range alive {
		for i, n := range counts {
			family.Population = append(family.Population, Headcount{censuses[i].At, n})
		}
	}
}

// spreadEvenly picks a few censuses at even steps of time. Between close ones, noise would hide the trend.
func spreadEvenly(censuses []*evidence.Census) (picked []*evidence.Census) {
	const steps = 8
	if len(censuses) <= steps {
		return censuses
	}
	first := censuses[0].At
	length := censuses[len(censuses)-1].At - first
	for step := 1; step <= steps; step++ {
		due := first + length/steps*time.Duration(step)
		i := slices.IndexFunc(censuses, func(c *evidence.Census) bool { return c.At >= due })
		picked = append(picked, censuses[i])
	}
	return slices.Compact(picked)
}
