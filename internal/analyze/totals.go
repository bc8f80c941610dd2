package analyze

import (
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/report"
)

func (a *analysis) addProgram() {
	p := a.subject.Program
	a.Program = report.Program{
		Name: p.Name, Origin: string(p.Origin), GoVersion: p.GoVersion, OS: p.OS,
		Started: p.Started, Host: p.Host, Revision: p.Revision,
		WallSeconds: p.Wall.Seconds(), Failure: p.Failure, Stopped: p.Stopped,
		GOMAXPROCS: a.subject.Gauges.GOMAXPROCS, CPUs: p.CPUs, Quota: p.Quota,
		Cores: a.subject.Cores(1),
	}
	if p.Origin.KeepsRunning() {
		// The replicas of a service run side by side, while runs and packages follow one another.
		a.Program.Cores = a.segments.CPUsInUse()
	}
	for _, b := range p.Benchmarks {
		a.Program.Benchmarks = append(a.Program.Benchmarks, report.Benchmark(b))
	}
}

func (a *analysis) addProfile() {
	bill := a.subject.Bill
	if usage := a.subject.Program.Usage; usage != nil {
		a.CPUSeconds = new(usage.CPU().Seconds())
	}
	sampled := a.segments.WithSamples()
	if len(sampled) == 0 {
		return
	}
	p := &report.Profile{Samples: bill.Samples, Rough: bill.Samples < samplesForFinding, Inflated: bill.Inflated}
	var unsampled time.Duration
	for _, s := range sampled {
		p.CPUSeconds += s.CPU().Seconds()
		p.LostRecords += s.Lost
		unsampled += s.Unsampled
	}
	p.Unsampled = float64(unsampled) / float64(max(bill.CPU, 1))
	p.Recorded = !slices.ContainsFunc(sampled, func(s *evidence.Segment) bool { return !s.HasCauses })
	p.Watched = !p.Recorded && bill.Watched > 0 && len(a.segments.WithSchedule()) == 0
	if a.CPUSeconds == nil {
		a.CPUSeconds = new(p.CPUSeconds)
		// Without the OS's count, the CPU time is of only the time that was sampled.
		if cpus := a.segments.CPUsInUse(); cpus > 0 && a.subject.Program.Origin.KeepsRunning() {
			p.Seconds = p.CPUSeconds / cpus
		}
	}
	a.Profile = p
}

func (a *analysis) addTrace() {
	for _, s := range a.segments.WithSchedule() {
		if a.Trace == nil {
			a.Trace = new(report.Trace)
		}
		a.Trace.Events += s.Schedule.Events
		a.Trace.Goroutines += s.Schedule.Goroutines
		a.Trace.Blocks += s.Schedule.Blocks
		a.Trace.Seconds += s.Watched.Seconds()
	}
}
