package rules

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/units"
)

var tinyGoroutines = Rule{
	Name: "tiny-goroutines", Summary: "a goroutine or pool task for each tiny job",
	Judge: func(s *Subject, cause *attribute.Cause) *Finding {
		if f := s.poolTasks(cause); f != nil {
			return f
		}
		j := s.jobsOf(cause)
		items, _ := s.itemsThrough(cause.Only(handOffOps...))
		starting := cause.Only(goruntime.Go, goruntime.WaitGroup).Share()
		switch {
		case len(j.starts) == 0, starting < cause.Share()/10, s.isProtocol(j.starts[0]), items > 8*j.created && j.created > 0:
			return nil
		case s.Watched > 0 && (!j.areTiny() || j.overlapWaits()), growthDominates(cause):
			return nil
		}
		at := lead(j.starts)
		f := s.finding(at.Site, "goroutines started here do too little work to pay for their scheduling")
		if j.created > 0 {
			f.measured("%s; median run time %s", s.seen(j.created, "starts"), units.Duration(j.lives.Median()))
		}
		adviseChunks(f, j.lives.Median())
		if ratio(j.waits, j.created) > 0.25 || s.Watched == 0 {
			f.Remedy = "if no goroutine waits for something that its starter or a sibling does later, " + f.Remedy
		}
		f.plan.RemovePerItem(s.own(cause.Entries))
		f.WontHelp = []string{"a goroutine pool: it still pays a hand-off for every task"}
		if !runnerPackage.MatchString(at.Origin.Package()) {
			s.adviseCaller(f, at, "starts a goroutine", fmt.Sprintf("if items can wait for one another, gather about %s into each call or message; or do without the option or wrapper that needs it", units.Count(int64(f.BatchSize))),
				"look for an option that reuses goroutines, or do without the option or wrapper that needs them")
			s.doubtForNetwork(f, at)
			s.planFewerCalls(f, at, cause.Share())
		}
		return f
	},
}

var (
	// runnerPackage matches the import paths of libraries that run their caller's functions.
	runnerPackage = regexp.MustCompile(`(?i)(^|/)(errgroup|ants|pond|tunny|conc|[a-z_-]*(work|worker|workers|go|gr|task|routine|thread)[_-]?pool|pool)(/|$)`)
	// sendsFunction matches the submission of a task to a pool of the user's own.
	sendsFunction = regexp.MustCompile(`<-\s*func\(`)
)

// poolTasks finds a task for each tiny job, where long-lived workers run them.
func (s *Subject) poolTasks(cause *attribute.Cause) *Finding {
	submits := cause.Except(goruntime.WaitGroup).Where(func(e *attribute.Entry) bool {
		text, _ := s.Source.Line(e.User, e.User.Line)
		return e.Charges.Share() >= cause.Share()/50 && (runnerPackage.MatchString(e.Origin.Package()) || e.Op == goruntime.Send && e.Origin.IsZero() && sendsFunction.MatchString(text))
	})
	// A pool of connections or buffers has no goroutines of its own.
	hasWorkers := slices.ContainsFunc(submits, func(e *attribute.Entry) bool { return e.Remote || e.Origin.IsZero() })
	items, work := s.itemsThrough(cause.Only(handOffOps...))
	if !hasWorkers || submits.Share() < cause.Share()/5 || isPaced(cause.Entries) || work > tiny || 4*cause.Waits(exectrace.Created).Count > items && items > 0 {
		return nil
	}
	f := s.finding(lead(submits).Site, "tasks given to a pool here do too little work to pay for their hand-off")
	if items > 0 {
		f.measured("%s, with %s of work for each", s.seen(items, "tasks"), units.Duration(work))
	}
	adviseChunks(f, work)
	f.WontHelp = []string{"another pool, or more workers: each still pays a hand-off for every task"}
	f.plan.RemovePerItem(cause.Entries)
	return f
}

func adviseChunks(f *Finding, perJob time.Duration) {
	f.BatchSize = batchSize(perJob)
	f.Remedy = fmt.Sprintf("do the work inline, or give each goroutine about %s items; github.com/schedtax/schedtax/parallel finds the size for a slice, and .../fanout serves a stream",
		units.Count(int64(f.BatchSize)))
}
