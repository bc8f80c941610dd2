package delay

import (
	"maps"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture/recording"
	"github.com/schedtax/schedtax/internal/delay/timeline"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// An inlet is a wait at which requests arrive: a socket, or timers that fire all the time.
type inlet struct {
	timeline.Wakes
	// gap is the period of a loop that keeps a pace, and zero for other inlets.
	gap time.Duration
}

// findInlets pools the timelines, since one short trace shows too few wake-ups to judge by.
func (d *diagnosis) findInlets() {
	moments := map[*timeline.Site]int{}
	for _, t := range d.timelines {
		for site, w := range t.Wakes {
			sum := d.wakes[site]
			sum.Add(w)
			d.wakes[site], moments[site] = sum, moments[site]+len(w.Moments)
		}
	}
	often := func(count float64) bool { return count >= 100 || count >= 10 && count >= 10*d.watched.Seconds() }
	var sockets float64
	for site, w := range d.wakes {
		if isSocket(site) && d.isQuick(site) && !isCaptures(site.Stack) {
			sockets += w.Sockets
		}
	}
	// A server's rarer waits count too, such as a connection's first read.
	for _, t := range d.timelines {
		for _, h := range t.Holdups {
			if _, known := d.wakes[h.Root]; !known && isSocket(h.Root) {
				d.wakes[h.Root] = timeline.Wakes{}
			}
		}
	}
	for site, w := range d.wakes {
		switch {
		case site == nil || !d.isQuick(site) || isRuntimes(site.Stack):
		case isSocket(site):
			if often(sockets) {
				d.inlets[site] = inlet{Wakes: w}
			}
		case d.isExpiry(site):
		case often(w.Brief) && w.Brief >= w.Timers/2:
			// The runtime rounds a short sleep up to a millisecond.
			d.inlets[site] = inlet{w, max(time.Duration(float64(w.Slept)/w.Brief), time.Millisecond)}
		case often(w.Timers) && time.Duration(moments[site])*timeline.Moment >= d.watched/4:
			d.inlets[site] = inlet{Wakes: w}
		}
	}
	// Beside far more requests, a timer that gives no work to others is only a chore.
	for site, in := range d.inlets {
		if d.serves(site) {
			d.served += in.Sockets + in.Timers
		}
	}
	maps.DeleteFunc(d.inlets, func(site *timeline.Site, in inlet) bool { return !d.serves(site) && in.Timers < d.served/4 })
}

// isExpiry reports whether a site's timers are a library's, and wake nobody, as with a timeout that was never cancelled.
func (d *diagnosis) isExpiry(site *timeline.Site) bool {
	return d.library(site) != "" && goruntime.Locate(site.Stack).Op == goruntime.TimerArm && d.wakes[site].HandedOn < d.wakes[site].Count/2
}

// serves reports whether an inlet brings in work for others.
func (d *diagnosis) serves(site *timeline.Site) bool {
	return isSocket(site) || d.inlets[site].HandedOn >= d.inlets[site].Count/2
}

// isSocket leaves out pipes and terminals, which the poller watches too.
func isSocket(site *timeline.Site) bool {
	return site != nil && slices.ContainsFunc(site.Stack, func(f callstack.Frame) bool { return f.Package() == "net" }) &&
		slices.ContainsFunc(site.Stack, func(f callstack.Frame) bool { return f.Package() == "internal/poll" })
}

func (d *diagnosis) isQuick(site *timeline.Site) bool {
	return d.wakes[site].Slow <= d.wakes[site].Count/2
}

// isRuntimes reports whether a stack is the runtime's own, or the capture's.
func isRuntimes(stack callstack.Stack) bool {
	return goruntime.Locate(stack).Caller == len(stack) || isCaptures(stack)
}

func isCaptures(stack callstack.Stack) bool {
	return slices.ContainsFunc(stack, func(f callstack.Frame) bool { return goruntime.IsCapture(f.Func) })
}

func (d *diagnosis) isRequest(e timeline.Errand) bool {
	_, ok := d.inlets[e.Root]
	return ok
}

// A wait stands for some requests, which were held up for between least and the whole span.
type wait struct {
	timeline.Holdup
	least time.Duration
	// unseen counts the requests among them that no wake-up was counted for.
	unseen float64
}

// requestWaits returns the hold-ups of requests, and of no other work.
func (d *diagnosis) requestWaits(t *timeline.Timeline) (waits []wait) {
	for _, h := range t.Holdups {
		if !d.isRequest(h.Errand) || !d.isQuick(h.Site) || h.Length() <= 0 {
			continue
		}
		w := wait{Holdup: h, least: h.Length() - h.Unseen}
		// While a loop that keeps a pace is late, so is all that it would have started.
		if gap := d.inlets[h.Root].gap; gap > 0 && h.Hops == 0 && (h.Kind == recording.Queued || h.Kind == recording.Drafted) && h.Length() > gap {
			w.Count *= float64(h.Length()) / float64(gap)
			w.least, w.unseen = gap, w.Count-h.Count
		}
		waits = append(waits, w)
	}
	// Nothing sees a socket become ready while the process is not running, so take them to go on arriving.
	for _, freeze := range t.Freezes {
		for site, s := range d.inlets {
			if count := s.Sockets * float64(freeze.Length()) / float64(d.watched); count >= 1 && wasCutOff(t.Wakes[site], freeze) {
				waits = append(waits, wait{Holdup: timeline.Holdup{Span: freeze, Count: count, Site: site, Errand: timeline.Errand{Root: site}}})
			}
		}
	}
	return waits
}

// wasCutOff reports whether sockets woke goroutines soon before and after a freeze, and not during it.
func wasCutOff(w *timeline.Wakes, freeze timeline.Span) bool {
	seen := func(from, to time.Duration) bool {
		for moment := from / timeline.Moment; w != nil && moment <= to/timeline.Moment; moment++ {
			if w.Moments[moment] {
				return true
			}
		}
		return false
	}
	const soon = 200 * time.Millisecond
	return seen(freeze.Began-soon, freeze.Began) && seen(freeze.Ended-timeline.Moment, freeze.Ended+timeline.Moment) &&
		!seen(freeze.Began+2*timeline.Moment, freeze.Ended-2*timeline.Moment)
}

// countOver returns how many of the requests waited for longer than a limit.
func countOver(waits []wait, limit time.Duration) (count float64) {
	for _, w := range waits {
		if longest := w.Length(); w.least > limit {
			count += w.Count
		} else if longest > limit {
			count += w.Count * float64(longest-limit) / float64(longest-w.least)
		}
	}
	return count
}

// measure returns the 99th percentile and the longest of all requests' delays, were these the only hold-ups.
func (d *diagnosis) measure(waits []wait) (p99, longest time.Duration) {
	var prompt timeline.Wakes
	for _, s := range d.inlets {
		prompt.Add(&s.Wakes)
	}
	for _, w := range waits {
		longest = max(longest, w.Length())
	}
	const precision = 10 * time.Microsecond
	for above := max(longest, timeline.LongWait); above-p99 > precision; {
		if middle := p99 + (above-p99)/2; countOver(waits, middle)+prompt.Over(middle) > d.requests/100 {
			p99 = middle
		} else {
			above = middle
		}
	}
	return p99, max(longest, p99)
}

// discountCrowds keeps the goroutines that one request wakes from counting as a request each.
// Those of a burst are its cause, and not its victims.
func (d *diagnosis) discountCrowds(e *episode) {
	if e.rule == wakeBurst {
		e.waits = slices.DeleteFunc(e.waits, func(w wait) bool { return w.Hops > 0 && e.key == w.Site })
	}
	var arrived, handedOn float64
	for _, in := range d.inlets {
		arrived += (in.Sockets + in.Timers) * ratio(e.Length(), d.watched)
	}
	for _, w := range e.waits {
		if w.Hops > 0 {
			handedOn += w.Count
		} else {
			arrived += w.Count
		}
	}
	for i, w := range e.waits {
		if most := 2 * max(arrived, 1); w.Hops > 0 && handedOn > most {
			e.waits[i].Count *= most / handedOn
		}
	}
}
