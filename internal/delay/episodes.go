package delay

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
)

// An episode is a stretch of time in which, apart from brief gaps, at least one request was being held up.
type episode struct {
	evidence.Span
	timeline *evidence.Timeline
	waits    []wait
	// rule is nil if nothing explains it. Episodes with the same rule and key have one cause.
	rule *check
	key  any
	// holders are what the cause did meanwhile, and share is its part of the Ps' busy time. For a slow
	// holder, share is a part of the episode's length. For throttling, it is the part of its CPUs that the process got.
	holders []holder
	share   float64
}

// blame names the episode's cause.
func (e *episode) blame(rule *check, key any, holders []holder, share float64) {
	e.rule = rule
	e.key = key
	e.holders = holders
	e.share = share
}

// longestWait returns the worst delay that one request had in the episode.
func (e *episode) longestWait() (longest time.Duration) {
	for _, w := range e.waits {
		longest = max(longest, w.Length())
	}
	return longest
}

// A holder is some time for which a goroutine had a P, the world or a lock.
type holder struct {
	time.Duration
	goroutine uint64
	// site is what it ran, born its go statement, and root the wait for a timer or a socket that led to it.
	site, born, root *evidence.Site
	// wokenBy is the site that started or woke it. position is its place among those
	// that the site woke without waiting in between, and is zero if a timer woke it.
	wokenBy  *evidence.Site
	position uint32
	// until is when a lock was released.
	until time.Duration
	// stop is how long it kept others stopped. Its Duration counts that time once for each P that was lost.
	stop time.Duration
}

func bySite(h holder) *evidence.Site { return h.site }

func byWaker(h holder) *evidence.Site { return h.wokenBy }

// groupIntoEpisodes groups waits that overlap, or nearly do.
func groupIntoEpisodes(t *evidence.Timeline, waits []wait) (episodes []*episode) {
	const longestGap = 2 * time.Millisecond
	slices.SortStableFunc(waits, func(a, b wait) int { return cmp.Compare(a.Began, b.Began) })
	var e *episode
	for _, w := range waits {
		if e == nil || w.Began > e.Ended+longestGap {
			e = &episode{Span: w.Span, timeline: t}
			episodes = append(episodes, e)
		}
		e.Ended = max(e.Ended, w.Ended)
		e.waits = append(e.waits, w)
	}
	return episodes
}

// A spanned is anything that embeds a Span.
type spanned interface{ Bounds() evidence.Span }

// indexByTime returns a function that finds the items of a list that overlap a span.
func indexByTime[T spanned](list []T) func(evidence.Span) []T {
	list = slices.Clone(list)
	slices.SortStableFunc(list, func(a, b T) int { return cmp.Compare(a.Bounds().Ended, b.Bounds().Ended) })
	var longest time.Duration
	for _, item := range list {
		longest = max(longest, item.Bounds().Length())
	}
	firstEndingAfter := func(at time.Duration) int {
		return sort.Search(len(list), func(i int) bool { return list[i].Bounds().Ended > at })
	}
	return func(span evidence.Span) (found []T) {
		from := firstEndingAfter(span.Began)
		to := max(firstEndingAfter(span.Ended+longest), from)
		for _, item := range list[from:to] {
			if item.Bounds().Overlap(span) > 0 {
				found = append(found, item)
			}
		}
		return found
	}
}

// A view finds what a timeline holds in a span.
type view struct {
	*evidence.Timeline
	turnsIn   func(evidence.Span) []evidence.Turn
	pausesIn  func(evidence.Span) []evidence.Pause
	freezesIn func(evidence.Span) []evidence.Span
}

func newView(t *evidence.Timeline) view {
	return view{t, indexByTime(t.Turns), indexByTime(t.Pauses), indexByTime(t.Freezes)}
}

// covered returns the part of a span that some items fill. The items must not overlap each other.
func covered[T spanned](span evidence.Span, items []T) float64 {
	var sum time.Duration
	for _, item := range items {
		sum += item.Bounds().Overlap(span)
	}
	return ratio(sum, span.Length())
}

func ratio(part, whole time.Duration) float64 { return float64(part) / float64(max(whole, 1)) }

func totalTime(holders []holder) (sum time.Duration) {
	for _, h := range holders {
		sum += h.Duration
	}
	return sum
}

func longestTime(holders []holder) (longest time.Duration) {
	for _, h := range holders {
		longest = max(longest, h.Duration)
	}
	return longest
}

func countGoroutines(holders []holder) int {
	ids := map[uint64]bool{}
	for _, h := range holders {
		ids[h.goroutine] = true
	}
	return len(ids)
}

// A tally weighs candidates. Of equals the first wins, so that a capture always gives the same report.
type tally[K comparable] struct {
	order   []K
	weights map[K]float64
}

func (t *tally[K]) add(key K, weight float64) {
	if t.weights == nil {
		t.weights = map[K]float64{}
	}
	if _, seen := t.weights[key]; !seen {
		t.order = append(t.order, key)
	}
	t.weights[key] += weight
}

// heaviest returns the zero key if nothing was added.
func (t *tally[K]) heaviest() (key K) {
	if len(t.order) == 0 {
		return key
	}
	return slices.MaxFunc(t.order, func(a, b K) int { return cmp.Compare(t.weights[a], t.weights[b]) })
}

// largestGroup returns the key whose holders have the most time, and those holders.
func largestGroup[K comparable](holders []holder, key func(holder) K) (K, []holder) {
	var times tally[K]
	for _, h := range holders {
		times.add(key(h), float64(h.Duration))
	}
	best := times.heaviest()
	return best, slices.DeleteFunc(slices.Clone(holders), func(h holder) bool { return key(h) != best })
}
