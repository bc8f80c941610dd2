// Package analyze turns a capture into a report: read, attribute, rules, report.
package analyze

import (
	"context"
	"slices"

	"github.com/schedtax/schedtax/internal/analyze/story"
	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/read"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/source"
)

// Options are the optional inputs of Analyze.
type Options struct {
	// SourceDirs are folders that hold the program's source.
	SourceDirs []string
	// Progress is told how much of the traces has been read.
	Progress read.Progress
}

// An analysis is one report in the making.
type analysis struct {
	*report.Report
	evidence *read.Evidence
	bill     *attribute.Bill
	places   places
	// causes holds the rules' side of Report.Findings, in the same order.
	causes []*rules.Finding
}

// Analyze diagnoses a capture.
func Analyze(ctx context.Context, c *capture.Capture, options Options) (*report.Report, error) {
	ev, err := read.Capture(ctx, c, options.Progress)
	if err != nil {
		return nil, err
	}
	owners := source.NewOwners(c.Program.Modules)
	finder := source.NewFinder(owners, source.Roots(options.SourceDirs), c.Sources)
	checkSources(ev, finder)
	a := diagnose(ev, places{owners, finder})
	a.Warnings = append([]string{}, slices.Concat(c.Warnings, ev.Warnings, a.Warnings)...)
	a.SchedTrace = ev.Logs
	a.addLatency()
	a.addStacks()
	a.addWakes()
	a.Scheduler = story.Tell(a.traced(), a.places.location)
	a.addSnapshotNotes()
	a.noteGrowth()
	if len(ev.Program.Packages) > 0 {
		a.addPackages()
	} else {
		a.addReplicas()
	}
	a.noteSources(options.SourceDirs)
	a.Sources = finder.Shown()
	return a.Report, nil
}

// diagnose reaches a verdict, for a whole capture or for one replica.
func diagnose(ev *read.Evidence, places places) *analysis {
	a := &analysis{
		Report: &report.Report{
			Schema: report.Schema, Program: describe(ev),
			Findings: []report.Finding{}, Leads: []report.Finding{}, Accepted: []report.Finding{}, Suspects: []report.Finding{}, Next: []report.Step{},
		},
		evidence: ev,
		bill:     attribute.New(ev, places.owners),
		places:   places,
	}
	a.addTotals()
	a.addBill()
	a.addFindings()
	a.addVerdict()
	return a
}

// traced returns a bill whose flows are the traces'.
func (a *analysis) traced() *attribute.Bill {
	if len(a.evidence.Recordings) == 0 {
		return a.bill
	}
	return attribute.FromTraces(a.evidence, a.places.owners)
}

func describe(ev *read.Evidence) report.Program {
	p := ev.Program
	program := report.Program{
		Name: p.Name, Origin: string(p.Origin), GoVersion: p.GoVersion, OS: ev.OS(), WallSeconds: p.Wall.Seconds(),
		GOMAXPROCS: ev.GOMAXPROCS(), CPUs: p.CPUs, Quota: p.Quota, Failure: p.Failure, Stopped: p.Stopped,
	}
	for _, b := range p.Benchmarks {
		program.Benchmarks = append(program.Benchmarks, report.Benchmark(b))
	}
	return program
}

func (a *analysis) addTotals() {
	if len(a.evidence.Profiles)+len(a.evidence.Recordings) > 0 {
		a.Profile = &report.Profile{Samples: a.bill.Samples, Rough: a.bill.Samples < samplesForFinding, Inflated: a.bill.Inflated}
		for _, p := range a.evidence.Profiles {
			a.Profile.CPUSeconds += p.Total().Seconds()
		}
		for _, r := range a.evidence.Recordings {
			a.Profile.Recorded = a.Profile.Recorded || r.Watched == 0
			a.Profile.Watched = a.Profile.Watched || r.Watched > 0 && len(r.Waits) > 0
			a.Profile.Unsampled += float64(r.Unsampled) / float64(max(a.bill.CPU, 1))
			for _, s := range r.Samples {
				a.Profile.CPUSeconds += s.CPU.Seconds()
			}
		}
		a.CPUSeconds = new(a.Profile.CPUSeconds)
		if cpus := a.evidence.CPUsInUse(); cpus > 0 && a.evidence.Program.Origin == capture.FromAttach {
			a.Profile.Seconds = a.Profile.CPUSeconds / cpus
		}
	}
	if usage := a.evidence.Program.Usage; usage != nil {
		a.CPUSeconds = new(usage.CPU().Seconds())
	}
	if len(a.evidence.Traces) > 0 {
		a.Trace = &report.Trace{}
	}
	for _, t := range a.evidence.Traces {
		a.Trace.Events += t.Events
		a.Trace.Goroutines += t.Goroutines
		a.Trace.Blocks += t.Blocks
		a.Trace.Seconds += t.Span.Seconds()
	}
}
