package delay

import (
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/units"
)

var gcPressure = &check{
	Rule: rules.Rule{Name: "gc-pressure", Summary: "collection takes the Ps, or makes goroutines help with it"},
	describe: func(d *diagnosis, c *cause) *rules.Finding {
		var starts []holder
		for _, e := range c.episodes {
			if site := lastCycleStart(e); site != nil {
				starts = append(starts, holder{Duration: e.Length(), site: site})
			}
		}
		var f *rules.Finding
		if forced, holders := largestGroup(starts, func(h holder) bool { return h.site.Stack.Has("runtime.GC") }); forced {
			site, _ := largestGroup(holders, bySite)
			f = d.newFinding(d.line(site), site, "this line forces collections, and requests wait for them")
			f.Remedy = rules.StopRemedy("runtime.GC")
		} else {
			f = d.mainAllocator(slices.Concat(starts, c.holders))
			f.Remedy = "allocate less here: reuse buffers, or work in smaller pieces; " +
				"if there is memory to spare, raise GOGC, so that collections are rarer"
			f.AddNote("a collection lasts as long as it takes to follow every live pointer, " +
				"so a heap with fewer pointers shortens each episode")
		}
		f.AddMeasured("the collector had %s of the Ps' time in those episodes", c.share())
		return f
	},
}

// mainAllocator starts a finding about the line that allocates the most. With no heap profile,
// it takes the one among some holders that most often started a collection or had to help with one.
func (d *diagnosis) mainAllocator(holders []holder) *rules.Finding {
	const headline = "allocation here keeps the collector busy, and requests wait for it"
	const leastPart = 0.1
	// What was allocated in the first third is mostly the program's start, which fed none of the later collections.
	span := d.Segments.Span()
	var bytes tally[callstack.Frame]
	var all float64
	for _, s := range d.Segments.Between(span.Began+span.Length()/3, span.Ended+1) {
		if s.Heap == nil {
			continue
		}
		for _, a := range s.Heap.Allocations {
			all += float64(a.Bytes)
			if line := d.line(a.Site); !line.IsZero() {
				bytes.add(line, float64(a.Bytes))
			}
		}
	}
	if line := bytes.heaviest(); bytes.weights[line] > leastPart*all {
		f := d.newFinding(line, nil, headline)
		f.AddMeasured("it allocated %s of all bytes", units.Percent(bytes.weights[line]/all))
		return f
	}
	holders = slices.DeleteFunc(holders, func(h holder) bool { return d.line(h.site).IsZero() })
	line, _ := largestGroup(holders, func(h holder) callstack.Frame { return d.line(h.site) })
	f := d.newFinding(line, nil, headline)
	f.AddEstimated("this is the line that most often set off a collection or had to help with one; " +
		"a heap profile would show who allocates the most")
	return f
}
