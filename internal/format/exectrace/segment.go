package exectrace

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schedtax/schedtax/internal/evidence"
)

// Segment converts the summary to evidence, whose times count from the start of the trace.
func (s *Summary) Segment() *evidence.Segment {
	segment := &evidence.Segment{
		Watched:   max(s.Span, 1),
		Counting:  evidence.Every,
		Timelines: []evidence.Timeline{s.Timeline},
		Census:    new(evidence.Census),
		Gauges:    evidence.Gauges{GOMAXPROCS: s.GOMAXPROCS},
		Schedule: &evidence.Schedule{
			Events: s.Events, Goroutines: s.Goroutines, Blocks: s.Blocks,
			Busy: s.Busy, Occupancy: s.Occupancy, Turnover: s.Heads,
		},
	}
	for edge, stats := range s.Edges {
		if edge.Family != nil && !edge.Family.capture {
			segment.Flows = append(segment.Flows, evidence.Flow{Edge: edge.convert(), Stats: *stats})
		}
	}
	for edge, waiting := range s.Partial {
		if edge.Family != nil {
			flow := evidence.Flow{Edge: edge.convert(), Stats: evidence.Stats{Waiting: waiting}}
			segment.Schedule.Partial = append(segment.Schedule.Partial, flow)
		}
	}
	sortFlows(segment.Flows)
	sortFlows(segment.Schedule.Partial)
	s.addFamilies(segment)

	// A wait that began before the trace got a placeholder for its site, whose stack was filled in later or never.
	final := map[*evidence.Site]*evidence.Site{}
	segment.EachSite(func(site **evidence.Site) {
		if _, known := final[*site]; !known {
			final[*site] = evidence.NewSite((*site).Stack, nil)
		}
		*site = final[*site]
	})
	return segment
}

func (s *Summary) addFamilies(segment *evidence.Segment) {
	var families []*Family
	for family := range s.Families {
		families = append(families, family)
	}
	slices.SortFunc(families, func(a, b *Family) int { return cmp.Compare(nameOf(a.convert()), nameOf(b.convert())) })
	for _, f := range families {
		family := f.convert()
		census := s.Families[f]
		segment.Census.Groups = append(segment.Census.Groups, evidence.Group{Family: family, Alive: census.Alive})
		segment.Lives = append(segment.Lives, evidence.Lives{Family: family, Ran: census.Life})
		turnover := evidence.FamilyTurnover{Family: family, Turnover: census.Heads}
		segment.Schedule.Families = append(segment.Schedule.Families, turnover)
	}
}

func (e Edge) convert() evidence.Edge {
	return evidence.Edge{Kind: e.Kind, Op: e.Op, At: e.At, Family: e.Family.convert(), By: e.By, ByFamily: e.ByFamily.convert()}
}

func (f *Family) convert() evidence.Family {
	if f == nil {
		return evidence.Family{}
	}
	family := evidence.Family{Function: f.Entry, Start: f.Creator, ByTimer: f.Callback}
	if f.Parent != nil {
		family.Parent = f.Parent.Entry
	}
	return family
}

// sortFlows gives flows that came from a map the same order on every reading.
func sortFlows(flows []evidence.Flow) {
	names := map[evidence.Edge]string{}
	for _, f := range flows {
		names[f.Edge] = fmt.Sprint(f.Kind, f.Op, f.At.Frames().Key(), f.By.Frames().Key(), nameOf(f.Family), nameOf(f.ByFamily))
	}
	slices.SortFunc(flows, func(a, b evidence.Flow) int { return cmp.Compare(names[a.Edge], names[b.Edge]) })
}

func nameOf(f evidence.Family) string { return f.Function + f.Start.Frames().Key() }
