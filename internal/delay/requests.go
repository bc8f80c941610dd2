package delay

import (
	"maps"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// An arrival is a wait at which requests come in: a socket, or timers that fire all the time.
type arrival struct {
	evidence.Wakes
	// period is set for a loop that keeps a steady pace.
	period time.Duration
}

// count returns how many requests arrived.
func (a arrival) count() float64 { return a.Sockets + a.Timers }

// findArrivals finds the waits at which requests come in.
func (d *diagnosis) findArrivals() {
	busyMoments := d.sumWakes()
	var socketWakes float64
	for site, w := range d.wakes {
		if isSocket(site) && d.isQuick(site) && !site.Class.Capture {
			socketWakes += w.Sockets
		}
	}
	for site, w := range d.wakes {
		switch {
		case site.At().IsZero() || site.Class.Capture || !d.isQuick(site):
			// These are the runtime's own waits, the capture's, and those that long work follows.
		case isSocket(site):
			// A server's rarer waits count too, such as a connection's first read.
			if d.isOften(socketWakes) {
				d.arrivals[site] = arrival{Wakes: w}
			}
		case d.isUnusedTimeout(site):
			// These timers fire, but bring no requests.
		case d.isOften(w.Brief) && w.Brief >= w.Timers/2:
			// The runtime rounds a short sleep up to a millisecond.
			d.arrivals[site] = arrival{w, max(time.Duration(float64(w.Slept)/w.Brief), time.Millisecond)}
		case d.isOften(w.Timers) && time.Duration(busyMoments[site])*evidence.Moment >= d.watched/4:
			// Long timers count if they are spread over the time, and do not all fire together.
			d.arrivals[site] = arrival{Wakes: w}
		}
	}
	for site, a := range d.arrivals {
		if d.bringsWork(site) {
			d.served += a.count()
		}
	}
	// Beside far more requests, a timer that gives no work to others is only background work.
	maps.DeleteFunc(d.arrivals, func(site *evidence.Site, a arrival) bool {
		return !d.bringsWork(site) && a.Timers < d.served/4
	})
}

// sumWakes adds up the timelines' wakes. For each site, it returns the number of periods
// of length evidence.Moment in which a timer was due or a socket was ready.
func (d *diagnosis) sumWakes() (busyMoments map[*evidence.Site]int) {
	busyMoments = map[*evidence.Site]int{}
	for _, t := range d.timelines {
		for _, w := range t.Wakes {
			sum := d.wakes[w.Site]
			sum.Add(&w)
			d.wakes[w.Site] = sum
			busyMoments[w.Site] += len(w.Moments)
		}
	}
	// Wake-ups may be counted from a sample of them, which can miss a socket that is seldom waited for.
	for _, t := range d.timelines {
		for _, h := range t.Holdups {
			if _, known := d.wakes[h.Root]; !known && isSocket(h.Root) {
				d.wakes[h.Root] = evidence.Wakes{}
			}
		}
	}
	return busyMoments
}

// isOften reports whether there are enough wake-ups to be requests. In a
// short capture, fewer will do if they come fast.
func (d *diagnosis) isOften(count float64) bool {
	const plenty, fewest, perSecond = 100, 10, 10
	return count >= plenty || count >= fewest && count >= perSecond*d.watched.Seconds()
}

// isUnusedTimeout reports whether a site's timers are a library's and wake
// nobody, as with a timeout that was never cancelled.
func (d *diagnosis) isUnusedTimeout(site *evidence.Site) bool {
	w := d.wakes[site]
	return d.library(site) != "" && site.Op == goruntime.TimerArm && w.HandedOn < w.Count/2
}

// bringsWork reports whether the requests that arrive at a site are work for others, and not only a loop's own ticks.
func (d *diagnosis) bringsWork(site *evidence.Site) bool {
	a := d.arrivals[site]
	return isSocket(site) || a.HandedOn >= a.Count/2
}

func isSocket(site *evidence.Site) bool { return goruntime.IsSocket(site.Frames()) }

// isQuick reports whether most goroutines that wake at a site are done within one time slice.
func (d *diagnosis) isQuick(site *evidence.Site) bool {
	return d.wakes[site].Slow <= d.wakes[site].Count/2
}

func (d *diagnosis) isRequest(trigger evidence.Trigger) bool {
	_, arrives := d.arrivals[trigger.Root]
	return arrives
}

// A wait stands for one or more requests that were held up. Their delays are taken to be
// spread evenly between shortest and the length of the whole span.
type wait struct {
	evidence.Holdup
	shortest time.Duration
	// assumed counts those of the requests that were never seen, but are taken to have been due.
	assumed float64
}

// isForProc reports whether it was a wait for CPU, and not for another goroutine.
func (w wait) isForProc() bool { return w.Kind == evidence.InRunQueue || w.Kind == evidence.InGCAssist }

// isInferred reports whether the delay rests on when a timer or a socket is taken to have been ready.
func (w wait) isInferred() bool { return w.shortest < w.Length() }

// requestWaits returns the hold-ups of requests, and of no other work.
func (d *diagnosis) requestWaits(t *evidence.Timeline) (waits []wait) {
	for _, h := range t.Holdups {
		if !d.isRequest(h.Trigger) || !d.isQuick(h.Site) || h.Length() <= 0 {
			continue
		}
		w := wait{Holdup: h, shortest: h.Length() - h.Unseen}
		// While a loop that ticks at a steady pace is late, the requests that it would have started are late too.
		if period := d.arrivals[h.Root].period; period > 0 && h.Hops == 0 && w.isForProc() && h.Length() > period {
			w.Count *= ratio(h.Length(), period)
			w.shortest = period
			w.assumed = w.Count - h.Count
		}
		waits = append(waits, w)
	}
	// Nothing sees a socket become ready while the process is not running, so requests are taken to go on arriving.
	for _, freeze := range t.Freezes {
		for _, wakes := range t.Wakes {
			count := d.arrivals[wakes.Site].Sockets * ratio(freeze.Length(), d.watched)
			if count >= 1 && wasCutOff(&wakes, freeze) {
				h := evidence.Holdup{Span: freeze, Count: count, Site: wakes.Site,
					Trigger: evidence.Trigger{Root: wakes.Site}}
				waits = append(waits, wait{Holdup: h})
			}
		}
	}
	return waits
}

// wasCutOff reports whether a socket woke goroutines soon before and right after a freeze, and not during it.
func wasCutOff(w *evidence.Wakes, freeze evidence.Span) bool {
	const soon, moment = 200 * time.Millisecond, evidence.Moment
	before := evidence.Span{Began: freeze.Began - soon, Ended: freeze.Began}
	during := evidence.Span{Began: freeze.Began + 2*moment, Ended: freeze.Ended - 2*moment}
	after := evidence.Span{Began: freeze.Ended - moment, Ended: freeze.Ended + moment}
	return w.WokeIn(before) && w.WokeIn(after) && !w.WokeIn(during)
}

// countRequests counts the requests that were seen to arrive, and those that are assumed to have been due.
func (d *diagnosis) countRequests(episodes []*episode) {
	for _, a := range d.arrivals {
		d.requests += a.count()
	}
	for _, e := range episodes {
		for _, w := range e.waits {
			d.requests += w.assumed
		}
	}
}

// countOver returns how many of the requests waited for longer than a limit.
func countOver(waits []wait, limit time.Duration) (count float64) {
	for _, w := range waits {
		switch longest := w.Length(); {
		case w.shortest > limit:
			count += w.Count
		case longest > limit:
			count += w.Count * ratio(longest-limit, longest-w.shortest)
		}
	}
	return count
}

// measure returns the 99th percentile and the longest of all requests' delays, had these been the only hold-ups.
func (d *diagnosis) measure(waits []wait) (p99, longest time.Duration) {
	// prompt holds the delays of the requests that were not held up.
	var prompt evidence.Wakes
	for _, a := range d.arrivals {
		prompt.Add(&a.Wakes)
	}
	for _, w := range waits {
		longest = max(longest, w.Length())
	}
	// Search for the delay that one request in a hundred exceeds.
	const precision = 10 * time.Microsecond
	for above := max(longest, evidence.LongWait); above-p99 > precision; {
		middle := p99 + (above-p99)/2
		if countOver(waits, middle)+prompt.Over(middle) > d.requests/100 {
			p99 = middle
		} else {
			above = middle
		}
	}
	return p99, max(longest, p99)
}

// areInferred reports whether most of the requests that make up the 99th percentile have an inferred delay.
func areInferred(waits []wait, p99 time.Duration) bool {
	inferred := slices.DeleteFunc(slices.Clone(waits), func(w wait) bool { return !w.isInferred() })
	return countOver(inferred, p99) > countOver(waits, p99)/2
}

// discountCrowds keeps the goroutines that one request wakes from counting as a request each.
func (d *diagnosis) discountCrowds(e *episode) {
	if e.rule == wakeBurst {
		// The goroutines of a burst are its cause, and not its victims.
		e.waits = slices.DeleteFunc(e.waits, func(w wait) bool { return w.Hops > 0 && e.key == w.Site })
	}
	var arrived, handedOn float64
	for _, a := range d.arrivals {
		arrived += a.count() * ratio(e.Length(), d.watched)
	}
	for _, w := range e.waits {
		if w.Hops > 0 {
			handedOn += w.Count
		} else {
			arrived += w.Count
		}
	}
	// A request typically passes through one or two more goroutines.
	most := 2 * max(arrived, 1)
	for i, w := range e.waits {
		if w.Hops > 0 && handedOn > most {
			e.waits[i].Count *= most / handedOn
		}
	}
}
