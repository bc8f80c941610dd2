// Package analyze turns a capture into a report: read, attribute, rules, report.
package analyze

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/analyze/story"
	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/read"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/source"
	"github.com/schedtax/schedtax/internal/units"
)

// Options are the optional inputs of Analyze.
type Options struct {
	// SourceDirs are folders that hold the program's source.
	SourceDirs []string
	// Progress is told how much of the traces has been read.
	Progress read.Progress
	// Warmup is how much of the start of the capture to leave out.
	Warmup time.Duration
}

// An analysis is one report in the making.
type analysis struct {
	*report.Report
	// subject holds the program and its bill, and segments its evidence.
	subject  *rules.Subject
	segments evidence.Segments
	places   places
	// owners holds the finding, lead or accepted finding that each charge belongs to.
	owners map[*attribute.Charge]owner
}

// Analyze diagnoses a capture.
func Analyze(ctx context.Context, c *capture.Capture, options Options) (*report.Report, error) {
	content, err := read.Capture(ctx, c, options.Progress)
	if err != nil {
		return nil, err
	}
	program := content.Program
	segments := content.Segments
	if options.Warmup > 0 {
		if segments, err = leaveOutWarmup(&program, segments, options.Warmup); err != nil {
			return nil, err
		}
	}
	finder := source.NewFinder(source.NewOwners(program.Modules), source.Roots(options.SourceDirs), c.Sources)
	a := diagnoseFully(program, segments, finder)
	a.Warnings = append([]string{}, slices.Concat(c.Warnings, content.Warnings, a.Warnings)...)
	a.SchedTrace = content.Logs
	if options.Warmup > 0 {
		span := segments.WithSamples().Span()
		a.Program.Covers = &report.Stretch{FromSeconds: span.Began.Seconds(), ToSeconds: span.Ended.Seconds()}
	}
	a.noteSources(options.SourceDirs)
	return a.Report, nil
}

// Diagnose reports on segments that have been read already. Their times count from program.Started.
func Diagnose(program capture.Program, segments evidence.Segments, finder *source.Finder) *report.Report {
	return diagnoseFully(program, segments, finder).Report
}

// leaveOutWarmup selects the segments after the warm-up, and brings the program's totals into line with them.
func leaveOutWarmup(program *capture.Program, segments evidence.Segments, warmup time.Duration) (evidence.Segments, error) {
	whole := segments.Span()
	if whole.Length() == 0 {
		return nil, fmt.Errorf("--warmup needs a capture that knows its times, and loose files do not; " +
			"take the profile after the warm-up instead")
	}
	later := segments.Between(whole.Began+warmup, math.MaxInt64)
	if len(later.WithSamples()) == 0 && len(later.WithEvents()) == 0 {
		return nil, fmt.Errorf("--warmup %s leaves nothing of a capture that lasted %s; give a shorter one, "+
			"or capture for longer",
			warmup, units.Duration(whole.Length()))
	}
	program.Usage = nil
	program.Wall = max(program.Wall-(later.WithSamples().Span().Began-whole.Began), 0)
	return later, nil
}

func diagnoseFully(program capture.Program, segments evidence.Segments, finder *source.Finder) *analysis {
	checkSources(program, segments, finder)
	a := diagnose(program, segments, places{finder})
	a.addLatency()
	a.addStacks()
	a.addWakes()
	a.addStory()
	a.noteSnapshots()
	a.noteGrowth()
	if len(program.Packages) > 0 {
		a.addPackages()
	} else {
		a.addReplicas()
	}
	a.Sources = finder.Shown()
	return a
}

// diagnose reaches a verdict, for a whole capture or for one replica.
func diagnose(program capture.Program, segments evidence.Segments, places places) *analysis {
	a := &analysis{
		Report: &report.Report{
			Schema: report.Schema, Warnings: []string{}, Next: []report.Step{},
			Findings: []report.Finding{}, Leads: []report.Finding{}, Accepted: []report.Finding{},
			Suspects: []report.Finding{},
		},
		subject:  &rules.Subject{Bill: attribute.New(segments, places.finder), Program: program},
		segments: segments,
		places:   places,
		owners:   map[*attribute.Charge]owner{},
	}
	a.addProgram()
	a.addProfile()
	a.addTrace()
	a.addTax()
	a.addFindings()
	a.addBillLines()
	a.addVerdict()
	return a
}

// alone diagnoses one replica.
func (a *analysis) alone(replica string) *analysis {
	program := a.subject.Program
	program.Usage = nil // it covers all the replicas
	return diagnose(program, a.segments.Of(replica), a.places)
}

func (a *analysis) addStory() {
	traced := a.segments.WithSchedule()
	if len(traced) == 0 {
		return
	}
	// The story's counts must be those of the same moments as its schedules.
	bill := a.subject.Bill
	if !slices.Equal(traced, a.segments.WithEvents()) {
		bill = attribute.FromEvents(a.segments.Where(func(s *evidence.Segment) bool {
			return !s.HasCauses
		}), a.places.finder)
	}
	a.Scheduler = story.Tell(story.Subject{
		Bill: bill, Lifetime: a.segments.Lifetime(), CPUs: a.Program.CPUs, Locate: a.places.location,
	})
}
