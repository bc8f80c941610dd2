package attribute

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// A TimerSite is a place that makes timers, as heap profiles show it. A timer that is
// left to fire stays in memory until then, which shows a leak before it costs any CPU.
type TimerSite struct {
	Site
	// Made estimates how many it made. Live is the most that were in the heap at
	// once, LiveBytes their size, and LiveShare their part of the heap.
	Made, Live, LiveBytes int64
	LiveShare             float64

	// example is the first of the stacks that were seen to make a timer here.
	example *evidence.Site
}

// A timerPart is one of the several objects that make up a timer. Each is allocated at its own line.
type timerPart struct {
	timer *TimerSite
	at    callstack.Frame
}

// findTimers lists the places that make timers. Those that hold the most memory come first.
func (b *Bill) findTimers() {
	bySite := map[Site]*TimerSite{}
	made := map[timerPart]int64{}
	for _, s := range b.Segments {
		if s.Heap == nil {
			continue
		}
		var heapBytes int64
		live := map[timerPart]int64{}
		liveBytes := map[*TimerSite]int64{}
		for _, a := range s.Heap.Allocations {
			if a.Site == nil || a.Site.Class.Capture {
				continue
			}
			heapBytes += a.LiveBytes
			if a.Site.Op == goruntime.TimerArm {
				part := timerPart{b.timerSite(a.Site, bySite), a.Site.Stack[0]}
				made[part] += a.Objects
				live[part] += a.LiveObjects
				liveBytes[part.timer] += a.LiveBytes
			}
		}
		for part, objects := range live {
			t := part.timer
			t.Live = max(t.Live, objects)
			t.Made = max(t.Made, made[part], objects)
			if liveBytes[t] > t.LiveBytes {
				t.LiveBytes = liveBytes[t]
				t.LiveShare = float64(liveBytes[t]) / float64(heapBytes)
			}
		}
	}
	slices.SortStableFunc(b.Timers, func(x, y *TimerSite) int {
		return cmp.Or(cmp.Compare(y.LiveBytes, x.LiveBytes), cmp.Compare(y.Made, x.Made))
	})
}

func (b *Bill) timerSite(at *evidence.Site, bySite map[Site]*TimerSite) *TimerSite {
	site := Site{User: b.userOf(at), Op: goruntime.TimerArm}
	if at.At() != site.User {
		site.Origin = at.At()
	}
	if bySite[site] == nil {
		bySite[site] = &TimerSite{Site: site, example: at}
		b.Timers = append(b.Timers, bySite[site])
	}
	return bySite[site]
}

// TimersAt returns what the heap says of the timers that an entry sets, or nil.
func (b *Bill) TimersAt(e *Entry) *TimerSite {
	for _, t := range b.Timers {
		if t.At() == e.At() && (t.User == e.User || e.OnBehalf) {
			return t
		}
	}
	return nil
}

// timerSetterOf infers the site that set the timers that start the named function. It returns nil if nothing shows it.
func (b *Bill) timerSetterOf(function string) *evidence.Site {
	setter, known := b.timerSetters[function]
	if !known {
		setter = cmp.Or(b.setterInHeap(function), b.setterInSamples(function))
		b.timerSetters[function] = setter
	}
	return setter
}

// canStart reports whether a timer that is set at a site could start the named function.
func canStart(site *evidence.Site, function string) bool {
	if goruntime.IsDeadline(function) {
		return strings.HasPrefix(site.Via, "context.")
	}
	return site.Via == "time.AfterFunc"
}

// setterInHeap takes the site that holds the function's literal, or else the one whose timers fill the most memory.
func (b *Bill) setterInHeap(function string) (setter *evidence.Site) {
	for _, t := range b.Timers {
		if !canStart(t.example, function) {
			continue
		}
		// A function literal is named after the function that holds it.
		if strings.HasPrefix(function, t.At().Func+".func") {
			return t.example
		}
		setter = cmp.Or(setter, t.example)
	}
	return setter
}

// setterInSamples takes the line that sets nearly all the timers that are not seen to be stopped.
func (b *Bill) setterInSamples(function string) *evidence.Site {
	type setter struct {
		site    *evidence.Site
		samples int64
	}
	var setters evidence.Table[callstack.Frame, setter]
	stops := map[string]int64{}
	for _, s := range b.Segments {
		for _, sample := range s.Samples {
			switch site := sample.Site; {
			case site.Op == goruntime.TimerStop:
				stops[b.userOf(site).Func] += sample.Count
			case site.Op == goruntime.TimerArm && canStart(site, function):
				setters.Row(b.userOf(site), setter{site: site}).samples += sample.Count
			}
		}
	}
	// Stopping a timer costs at least this part of what setting it does. A function
	// with more samples than that in Stop is taken to stop its timers, so they do not fire.
	const stopCost = 0.1
	const nearlyAll = 0.8
	var best setter
	var total int64
	for _, s := range setters.Rows {
		if float64(stops[b.userOf(s.site).Func]) > stopCost*float64(s.samples) {
			continue
		}
		total += s.samples
		if s.samples > best.samples {
			best = s
		}
	}
	if float64(best.samples) < nearlyAll*float64(total) {
		return nil
	}
	return best.site
}
