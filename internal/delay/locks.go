package delay

// This file explains the episodes in which requests waited for a lock, or for a slot in a pool.

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// findPools finds the sites at which requests wait for a slot in a pool or a semaphore, and not for work or for an
// answer. The sign of a pool is that those who waited there later wake the next waiter.
func (d *diagnosis) findPools() {
	const fewestPassed = 3
	// passed counts the waits that an earlier waiter at the same site ended. handedOn counts the waits
	// of goroutines that got their work from another goroutine, and not from a socket or a timer.
	passed := map[*evidence.Site]float64{}
	all := map[*evidence.Site]float64{}
	handedOn := map[*evidence.Site]float64{}
	for _, t := range d.timelines {
		for _, h := range t.Holdups {
			if h.Kind != evidence.OnSlot && h.Kind != evidence.OnOther || h.Site == nil {
				continue
			}
			all[h.Site] += h.Count
			if h.Kind == evidence.OnSlot {
				passed[h.Site] += h.Count
			}
			if h.Hops > 0 {
				handedOn[h.Site] += h.Count
			}
		}
	}
	for site, count := range all {
		isPool := passed[site] >= max(count/3, fewestPassed) || goruntime.AwaitsSlot(site.Stack)
		d.pools[site] = isPool && (handedOn[site] < count/2 || !d.limitsBackgroundJobs(site))
	}
}

// limitsBackgroundJobs reports whether the goroutines that wait at a site are jobs that requests only set going.
// They are far fewer than the requests, and each then computes. Making those queue is what a limiter is for.
func (d *diagnosis) limitsBackgroundJobs(site *evidence.Site) bool {
	// A request that waits for a connection or a buffer uses less CPU than this once it has it.
	const computes = 200 * time.Microsecond
	var admitted evidence.Stats
	for _, f := range d.Flows {
		if f.At == site && f.Kind == evidence.Woken {
			admitted.Add(&f.Stats)
		}
	}
	return admitted.Run.Median() >= computes && float64(admitted.Count) < d.served/2
}

// blameLocks returns the episodes of waits for locks and pools. queued holds the episodes of waits for a P.
// Where those cover most of a lock's episode, its holder was probably waiting for a P too, so its
// waits join the first of them instead.
func (d *diagnosis) blameLocks(v view, waits []wait, queued []*episode) (episodes []*episode) {
	// These are the parts of a lock's episode that something else must cover to be its real cause.
	const queuedPart, stoppedPart = 0.6, 0.5
	var bySite evidence.Table[*evidence.Site, []wait]
	for _, w := range waits {
		if w.Kind == evidence.OnLock || d.pools[w.Site] {
			row := bySite.Row(w.Site, nil)
			*row = append(*row, w)
		}
	}
	lockWaits := map[uint64][]evidence.Holdup{}
	for _, h := range v.Holdups {
		if h.Kind == evidence.OnLock {
			lockWaits[h.Goroutine] = append(lockWaits[h.Goroutine], h)
		}
	}
	queuedIn := indexByTime(queued)
	for _, waitsHere := range bySite.Rows {
		for _, e := range groupIntoEpisodes(v.Timeline, waitsHere) {
			if others := queuedIn(e.Span); covered(e.Span, others) >= queuedPart {
				others[0].waits = append(others[0].waits, e.waits...)
				continue
			}
			d.blameHolder(e, lockWaits)
			if covered(e.Span, v.pausesIn(e.Span))+covered(e.Span, v.freezesIn(e.Span)) >= stoppedPart {
				e.rule = nil
			}
			d.addBacklog(e)
			addRush(e, queuedIn)
			episodes = append(episodes, e)
		}
	}
	joinChains(episodes)
	return episodes
}

// blameHolder blames whoever ended the longest stretches in which no waiter got through.
// lockWaits holds each goroutine's long waits for locks.
func (d *diagnosis) blameHolder(e *episode, lockWaits map[uint64][]evidence.Holdup) {
	slices.SortStableFunc(e.waits, func(a, b wait) int { return cmp.Compare(a.Ended, b.Ended) })
	var slow []holder
	since := e.Began
	for _, w := range e.waits {
		stall := evidence.Span{Began: since, Ended: w.Ended}
		since = w.Ended
		if stall.Length() < evidence.LongWait {
			d.releasesQuickly[w.By] = true
			continue
		}
		release := firstInChain(w.Holdup, stall, lockWaits)
		slow = append(slow, holder{Duration: stall.Length(), site: release.By, goroutine: release.Waker, until: w.Ended})
	}
	if site, holders := largestGroup(slow, bySite); site != nil {
		e.blame(slowHolder, site, holders, ratio(totalTime(holders), e.Length()))
	}
}

// firstInChain follows a wait back past the holders that spent the stall waiting for another lock.
func firstInChain(h evidence.Holdup, stall evidence.Span, lockWaits map[uint64][]evidence.Holdup) evidence.Holdup {
	const longestChain = 8
	for range longestChain {
		i := slices.IndexFunc(lockWaits[h.Waker], func(earlier evidence.Holdup) bool {
			return earlier.Ended <= h.Ended && earlier.Overlap(stall) > stall.Length()/2
		})
		if i < 0 {
			break
		}
		h = lockWaits[h.Waker][i]
	}
	return h
}

// joinChains moves the blame from a lock's holder to the holder of a second lock that it was waiting for, where
// that wait was not recorded, as happens when many wait at once. The sign is that the first lock
// is held over the same time as the second, and is released just after it.
func joinChains(episodes []*episode) {
	overlapping := indexByTime(episodes)
	for _, e := range episodes {
		for _, other := range overlapping(e.Span) {
			if e.rule == slowHolder && other.rule == slowHolder && e.key != other.key && follows(e, other) {
				e.blame(slowHolder, other.key, other.holders, e.share)
			}
		}
	}
}

// follows reports whether an episode's longest stall lay mostly within another's, and ended right after it.
func follows(e, other *episode) bool {
	longest := func(e *episode) evidence.Span {
		h := slices.MaxFunc(e.holders, func(a, b holder) int { return cmp.Compare(a.Duration, b.Duration) })
		return evidence.Span{Began: h.until - h.Duration, Ended: h.until}
	}
	stall, first := longest(e), longest(other)
	return stall.Ended > first.Ended && stall.Ended-first.Ended < evidence.LongWait &&
		stall.Overlap(first) > stall.Length()/2
}

// addBacklog adds the requests that never reached the lock. When a loop feeds a few workers at a steady pace and all of
// them are stuck at the lock, further requests fall due and are delayed too, though no wait shows them.
func (d *diagnosis) addBacklog(e *episode) {
	first := e.waits[0]
	lastBegan := e.Began
	for _, w := range e.waits {
		lastBegan = max(lastBegan, w.Began)
	}
	loop := d.arrivals[first.Root]
	// If new waits still began in the second half of the episode, not every worker was stuck, so there is no backlog.
	if loop.period == 0 || !d.bringsWork(first.Root) || lastBegan-e.Began >= e.Length()/2 {
		return
	}
	// The loop feeds the lock if it waits there itself, or if its workers got there at about its pace.
	perNanosecond := loop.Timers / float64(d.watched)
	arrived := countOver(e.waits, 0)
	if first.Hops > 0 && (arrived < 2 || arrived < perNanosecond*float64(lastBegan-e.Began)/2) {
		return
	}
	backlog := first
	backlog.Span = evidence.Span{Began: lastBegan, Ended: e.Ended}
	backlog.shortest = 0
	backlog.Count = perNanosecond * float64(backlog.Length())
	e.waits = append(e.waits, backlog)
}

// addRush moves into a lock's episode the waits for a P that follow it, when
// all the requests that it held want one at once.
func addRush(e *episode, queuedIn func(evidence.Span) []*episode) {
	for _, next := range queuedIn(evidence.Span{Began: e.Ended - evidence.LongWait, Ended: e.Ended + evidence.LongWait}) {
		if next.rule == overload && next.Length() < 2*e.Length() {
			e.waits = append(e.waits, next.waits...)
			next.waits = nil
		}
	}
}
