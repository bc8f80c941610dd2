package delay

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/capture/recording"
	"github.com/schedtax/schedtax/internal/delay/timeline"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// findPools tells waits for a pool's slot from waits for work or for an answer: the waiters pass it on to each other.
func (d *diagnosis) findPools() {
	passed, all := map[*timeline.Site]float64{}, map[*timeline.Site]float64{}
	for _, t := range d.timelines {
		for _, h := range t.Holdups {
			if h.Kind == recording.OnSlot {
				passed[h.Site] += h.Count
			}
			if h.Kind == recording.OnSlot || h.Kind == recording.OnOther {
				all[h.Site] += h.Count
			}
		}
	}
	for site, count := range all {
		d.pools[site] = site != nil && (passed[site] >= max(count/3, 3) || goruntime.AwaitsSlot(site.Stack))
	}
}

// blameLocks explains the waits for locks and pools. Where the holder was itself
// kept from running, they join the episode that did that.
func (d *diagnosis) blameLocks(v view, waits []wait, queued []*episode) (episodes []*episode) {
	var sites []*timeline.Site
	at := map[*timeline.Site][]wait{}
	for _, w := range waits {
		if w.Kind == recording.OnLock || d.pools[w.Site] {
			if at[w.Site] == nil {
				sites = append(sites, w.Site)
			}
			at[w.Site] = append(at[w.Site], w)
		}
	}
	locks := map[uint64][]timeline.Holdup{}
	for _, h := range v.Holdups {
		if h.Kind == recording.OnLock {
			locks[h.Goroutine] = append(locks[h.Goroutine], h)
		}
	}
	queuedIn := overlapping(queued)
	for _, site := range sites {
		for _, e := range split(v.Timeline, at[site]) {
			if others := queuedIn(e.Span); covered(e.Span, others) >= 0.6 {
				others[0].waits = append(others[0].waits, e.waits...)
				continue
			}
			if d.findHolder(e, locks); covered(e.Span, v.pauses(e.Span))+covered(e.Span, v.freezes(e.Span)) >= 0.5 {
				e.rule = nil
			}
			d.addBacklog(e)
			// The requests that a holder lets go all want a P at once.
			for _, next := range queuedIn(timeline.Span{Began: e.Ended - timeline.LongWait, Ended: e.Ended + timeline.LongWait}) {
				if next.rule == overload && next.Length() < 2*e.Length() {
					e.waits, next.waits = append(e.waits, next.waits...), nil
				}
			}
			episodes = append(episodes, e)
		}
	}
	return episodes
}

// addBacklog allows for a few workers that all wait at the lock, with a loop that
// keeps a pace behind them. Its requests go on being due, though no more reach the lock.
func (d *diagnosis) addBacklog(e *episode) {
	first, last := e.waits[0], e.Began
	for _, w := range e.waits {
		last = max(last, w.Began)
	}
	in, count := d.inlets[first.Root], countOver(e.waits, 0)
	rate := in.Timers / float64(d.watched)
	feeds := in.gap > 0 && d.serves(first.Root) && (first.Hops == 0 || count >= 2 && count >= rate*float64(last-e.Began)/2)
	if feeds && last-e.Began < e.Length()/2 {
		first.Span, first.least = timeline.Span{Began: last, Ended: e.Ended}, 0
		first.Count = rate * float64(first.Length())
		e.waits = append(e.waits, first)
	}
}

// findHolder blames whoever ended the longest stretches in which no waiter got through.
func (d *diagnosis) findHolder(e *episode, locks map[uint64][]timeline.Holdup) {
	slices.SortStableFunc(e.waits, func(a, b wait) int { return cmp.Compare(a.Ended, b.Ended) })
	var slow []holder
	since := e.Began
	for _, w := range e.waits {
		stall := timeline.Span{Began: since, Ended: w.Ended}
		if since = w.Ended; stall.Length() < timeline.LongWait {
			d.releasesQuickly[w.By] = true
			continue
		}
		// A holder that spent the time waiting for another lock is not the cause.
		release := w.Holdup
		for range 8 {
			i := slices.IndexFunc(locks[release.Waker], func(h timeline.Holdup) bool {
				return h.Ended <= release.Ended && h.Overlap(stall) > stall.Length()/2
			})
			if i < 0 {
				break
			}
			release = locks[release.Waker][i]
		}
		slow = append(slow, holder{Duration: stall.Length(), site: release.By, goroutine: release.Waker, until: w.Ended})
	}
	if site, held := largestGroup(slow, bySite); site != nil {
		e.rule, e.key, e.held, e.share = slowHolder, site, held, ratio(total(held), e.Length())
	}
}
