package delay

import (
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/delay/timeline"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/units"
)

var gcPressure = &Rule{
	Name: "gc-pressure", Summary: "collection takes the Ps or drafts the goroutines",
	describe: func(d *diagnosis, c *cause) *Finding {
		var starts []holder
		for _, e := range c.episodes {
			if site := cycleStart(e); site != nil {
				starts = append(starts, holder{Duration: e.Length(), site: site})
			}
		}
		forced, held := largestGroup(starts, func(h holder) bool { return h.site.Stack.Has("runtime.GC") })
		site, _ := largestGroup(held, bySite)
		f := d.at(d.line(site), site, "this line forces collections, and requests wait for them")
		f.Remedy = rules.StopRemedy("runtime.GC")
		if !forced {
			f = d.allocator(slices.Concat(starts, c.held))
			f.Remedy = "allocate less here: reuse buffers, or work in smaller pieces; if there is memory to spare, raise GOGC, so that collections are rarer"
			f.Notes = append(f.Notes, "a collection lasts as long as it takes to follow every live pointer, so a heap with fewer pointers shortens each episode")
		}
		f.measured("the collector had %s of the Ps' time in those episodes", c.share())
		return f
	},
}

// cycleStart returns the call that began the collection that an episode fell in.
func cycleStart(e *episode) (site *timeline.Site) {
	for _, p := range e.in.Pauses {
		if p.Began > e.Began+e.Length()/2 {
			break
		}
		if p.Starts && p.Site != nil {
			site = p.Site
		}
	}
	return site
}

// allocator names the line that allocates the most. With no heap profile, that
// is the one that most often started a collection or was drafted into one.
func (d *diagnosis) allocator(drafted []holder) *Finding {
	const headline = "allocation here keeps the collector busy, and requests wait for it"
	if heaps := d.Evidence.Heaps; len(heaps) >= 2 && len(d.Evidence.Replicas()) <= 1 {
		// What was allocated early on is the program's start, which fed none of the later collections.
		var bytes poll[callstack.Frame]
		var all time.Duration
		for i, sign := range map[int]int64{(len(heaps) - 1) / 3: -1, len(heaps) - 1: 1} {
			for _, s := range heaps[i].Samples {
				if line := d.Owners.NearestUser(s.Stack); !line.IsZero() {
					bytes.add(line, time.Duration(sign*s.Bytes))
				}
				all += time.Duration(sign * s.Bytes)
			}
		}
		if line := bytes.winner(); bytes.weight[line] > all/10 && all > 0 {
			f := d.at(line, nil, headline)
			f.measured("it allocated %s of all bytes", units.Percent(ratio(bytes.weight[line], all)))
			return f
		}
	}
	drafted = slices.DeleteFunc(drafted, func(h holder) bool { return d.line(h.site).IsZero() })
	line, _ := largestGroup(drafted, func(h holder) callstack.Frame { return d.line(h.site) })
	f := d.at(line, nil, headline)
	f.Estimated = append(f.Estimated, "this is the line that most often set off a collection or had to help with one; a heap profile would show who allocates the most")
	return f
}
