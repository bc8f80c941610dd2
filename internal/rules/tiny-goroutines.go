package rules

import (
	"regexp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/units"
)

var tinyGoroutines = Rule{
	Name: "tiny-goroutines", Summary: "a goroutine or pool task for each tiny job",
	judge: func(s *Subject, cause *attribute.Cause) *Finding {
		if f := s.poolTasks(cause); f != nil {
			return f
		}
		j := s.jobsOf(cause)
		if !s.startsTinyJobs(cause, j) {
			return nil
		}
		at := mainEntry(j.starts)
		f := s.finding(at.Site, "goroutines started here do too little work to pay for their scheduling")
		if j.created > 0 {
			f.AddMeasured("%s; median run time %s", s.counted(j.created, "starts"), units.Duration(j.lives.Median()))
		}
		adviseChunks(f, j.lives.Median())
		if outnumbers*j.waits > j.created || !s.countsEvents() {
			f.Remedy = "if no goroutine waits for something that its starter or a sibling does later, " + f.Remedy
		}
		f.WontHelp = []string{"a goroutine pool: it still pays a hand-off for every task"}
		f.plan.RemovePerItem(s.withoutProtocols(cause.Entries))
		if !isRunner(at) {
			s.adviseFewerCalls(f, at, "starts a goroutine")
			s.doubtBatching(f, at)
			s.planFewerCalls(f, at, cause.Share())
		}
		return f
	},
}

// startsTinyJobs reports whether starting short goroutines is what a cause is about.
func (s *Subject) startsTinyJobs(cause *attribute.Cause, j jobs) bool {
	// A goroutine that passes more items than this is a worker, and its hand-offs are the cost.
	const itemsPerJob = 8
	starting := cause.Only(goruntime.Go, goruntime.WaitGroup).Share()
	if len(j.starts) == 0 || starting < fairPart*cause.Share() || s.isProtocol(j.starts[0]) || growthDominates(cause) {
		return false
	}
	if items, _ := s.itemsThrough(cause.Only(handOffOps...)); j.created > 0 && items > itemsPerJob*j.created {
		return false
	}
	return !s.countsEvents() || j.areTiny() && !j.overlapWaits()
}

var (
	// runnerPackage matches the import paths of libraries that run their caller's functions.
	runnerPackage = regexp.MustCompile(
		`(?i)(^|/)(errgroup|ants|pond|tunny|conc|[a-z_-]*(work|worker|workers|go|gr|task|routine|thread)[_-]?pool|pool)(/|$)`)
	// sendsFunction matches the submission of a task to a pool of the user's own.
	sendsFunction = regexp.MustCompile(`<-\s*func\(`)
)

// isRunner reports whether an entry is in a library whose job is to run the functions that its caller gives it.
func isRunner(e *attribute.Entry) bool { return runnerPackage.MatchString(e.Origin.Package()) }

// poolTasks finds a task for each tiny job, where long-lived workers run them.
func (s *Subject) poolTasks(cause *attribute.Cause) *Finding {
	total := cause.Share()
	submits := cause.Except(goruntime.WaitGroup).Where(func(e *attribute.Entry) bool {
		if e.Share() < noticeablePart*total {
			return false
		}
		text, _ := s.Source.Line(e.User, e.User.Line)
		return isRunner(e) || e.Op == goruntime.Send && e.Origin.IsZero() && sendsFunction.MatchString(text)
	})
	// A pool of connections or buffers has no goroutines of its own.
	hasWorkers := slices.ContainsFunc(submits, func(e *attribute.Entry) bool { return e.OnBehalf || e.Origin.IsZero() })
	if !hasWorkers || submits.Share() < 2*fairPart*total || isPaced(cause.Entries) {
		return nil
	}
	items, work := s.itemsThrough(cause.Only(handOffOps...))
	startsOneForEach := items > 0 && outnumbers*cause.Waits(evidence.Created).Count > items
	if work > tiny || startsOneForEach {
		return nil
	}
	f := s.finding(mainEntry(submits).Site, "tasks given to a pool here do too little work to pay for their hand-off")
	if items > 0 {
		f.AddMeasured("%s, with %s of work for each", s.counted(items, "tasks"), units.Duration(work))
	}
	adviseChunks(f, work)
	f.WontHelp = []string{"another pool, or more workers: each still pays a hand-off for every task"}
	f.plan.RemovePerItem(cause.Entries)
	return f
}

func adviseChunks(f *Finding, perJob time.Duration) {
	f.BatchSize = batchSize(perJob)
	f.Remedy = "do the work inline, or give each goroutine about " + units.Count(int64(f.BatchSize)) +
		" items; github.com/schedtax/schedtax/parallel does that for a slice, and package fanout beside it for a stream"
}
