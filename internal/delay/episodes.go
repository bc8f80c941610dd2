package delay

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/delay/timeline"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// An episode is a stretch in which some request was always being held up.
type episode struct {
	timeline.Span
	in    *timeline.Timeline
	waits []wait
	// rule is nil if nothing explains it. Episodes with the same rule and key have one cause.
	rule *Rule
	key  any
	// held is what the cause did meanwhile, and share its part of the Ps' time.
	held  []holder
	share float64
}

// A holder is some time for which a stack had a P, the world or a lock.
type holder struct {
	time.Duration
	site, born, root *timeline.Site
	goroutine        uint64
	// position is its place among those that one line woke without waiting, and zero if a timer did.
	position uint32
	// until is when a lock was let go.
	until time.Duration
}

// split groups waits that overlap, or nearly.
func split(t *timeline.Timeline, waits []wait) (episodes []*episode) {
	const seam = 2 * time.Millisecond
	slices.SortStableFunc(waits, func(a, b wait) int { return cmp.Compare(a.Began, b.Began) })
	var e *episode
	for _, w := range waits {
		if e == nil || w.Began > e.Ended+seam {
			e = &episode{Span: w.Span, in: t}
			episodes = append(episodes, e)
		}
		e.Ended, e.waits = max(e.Ended, w.Ended), append(e.waits, w)
	}
	return episodes
}

// overlapping indexes a list, and returns a function that finds its items in a span.
func overlapping[T interface{ Bounds() timeline.Span }](list []T) func(timeline.Span) []T {
	list = slices.Clone(list)
	slices.SortStableFunc(list, func(a, b T) int { return cmp.Compare(a.Bounds().Ended, b.Bounds().Ended) })
	var longest time.Duration
	for _, item := range list {
		longest = max(longest, item.Bounds().Length())
	}
	after := func(at time.Duration) int {
		return sort.Search(len(list), func(i int) bool { return list[i].Bounds().Ended > at })
	}
	return func(span timeline.Span) (found []T) {
		for _, item := range list[after(span.Began):after(max(span.Ended+longest, span.Began))] {
			if item.Bounds().Overlap(span) > 0 {
				found = append(found, item)
			}
		}
		return found
	}
}

// covered returns the part of a span that some items, which do not overlap each other, fill.
func covered[T interface{ Bounds() timeline.Span }](span timeline.Span, items []T) float64 {
	var sum time.Duration
	for _, item := range items {
		sum += item.Bounds().Overlap(span)
	}
	return ratio(sum, span.Length())
}

func ratio(part, whole time.Duration) float64 { return float64(part) / float64(max(whole, 1)) }

func total(held []holder) (sum time.Duration) {
	for _, h := range held {
		sum += h.Duration
	}
	return sum
}

// A poll weighs candidates. Of equals the first wins, so that a capture always gives the same report.
type poll[K comparable] struct {
	order  []K
	weight map[K]time.Duration
}

func (p *poll[K]) add(key K, weight time.Duration) {
	if p.weight == nil {
		p.weight = map[K]time.Duration{}
	}
	if _, seen := p.weight[key]; !seen {
		p.order = append(p.order, key)
	}
	p.weight[key] += weight
}

func (p *poll[K]) winner() (key K) {
	if len(p.order) == 0 {
		return key
	}
	return slices.MaxFunc(p.order, func(a, b K) int { return cmp.Compare(p.weight[a], p.weight[b]) })
}

// largestGroup returns the key that holds the most time, and its holders.
func largestGroup[K comparable](held []holder, key func(holder) K) (K, []holder) {
	var p poll[K]
	for _, h := range held {
		p.add(key(h), h.Duration)
	}
	best := p.winner()
	return best, slices.DeleteFunc(slices.Clone(held), func(h holder) bool { return key(h) != best })
}

func countGoroutines(held []holder) int {
	ids := map[uint64]bool{}
	for _, h := range held {
		ids[h.goroutine] = true
	}
	return len(ids)
}

// userFrames returns a site's frames in the user's code, the innermost first.
func (d *diagnosis) userFrames(site *timeline.Site) callstack.Stack {
	if site == nil {
		return nil
	}
	frames, known := d.users[site]
	if !known {
		frames = slices.DeleteFunc(slices.Concat(site.Stack, site.For), func(f callstack.Frame) bool { return !d.Owners.Of(f).User })
		d.users[site] = frames
	}
	return frames
}

// line returns the nearest line of the user's that any of the sites has.
func (d *diagnosis) line(sites ...*timeline.Site) callstack.Frame {
	for _, site := range sites {
		if frames := d.userFrames(site); len(frames) > 0 {
			return frames[0]
		}
	}
	return callstack.Frame{}
}

// library returns the package that owns a site's lock or timer, or "" if the user's code does.
func (d *diagnosis) library(site *timeline.Site) string {
	if site == nil {
		return ""
	}
	caller := goruntime.Locate(site.Stack).Caller
	// Locate passes over package context, though its locks and timers are its own.
	if slices.ContainsFunc(site.Stack[:caller], func(f callstack.Frame) bool { return f.Package() == "context" }) {
		return "context"
	}
	if caller == len(site.Stack) || d.Owners.Of(site.Stack[caller]).User {
		return ""
	}
	return site.Stack[caller].Package()
}
