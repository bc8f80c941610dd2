package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/units"
)

var (
	// poolPackage matches the import paths of worker pools.
	poolPackage = regexp.MustCompile(`(?i)(^|/)(ants|pond|tunny|conc|[a-z_-]*(work|worker|workers|go|gr|task|routine|thread)[_-]?pool|pool)(/|$)`)
	// sendsFunction matches the submission of a task to a pool of the user's own.
	sendsFunction = regexp.MustCompile(`<-\s*func\(`)
)

// findPoolTasks finds a task for each tiny job. Pools differ in what they are
// made of, so all that a pool's module does is taken as one cause.
func findPoolTasks(l *ledger) {
	for seed := range l.seeds() {
		g := l.poolGroup(seed)
		if g == nil || g.waits(exectrace.Timer, exectrace.Polled).Count > g.waits().Count/2 {
			continue
		}
		tasks := g.waits(exectrace.Woken, exectrace.Created)
		h := l.handOffsOf(g)
		if h.counted && h.work > tinyJob {
			continue
		}
		submits := slices.DeleteFunc(slices.Clone(g), func(e *bill.Entry) bool {
			return e.Op == goruntime.WaitGroup || e.Op == goruntime.Receive && e.Origin.IsZero()
		})
		if len(submits) == 0 {
			continue
		}
		f := newFinding(TinyGoroutines, l.lead(submits).Site, "tasks given to a pool here do too little work to pay for their hand-off")
		if tasks.Count > 0 {
			f.measured("%s; median run time %s", l.seen(tasks.Count, "wake-ups and starts"), units.Duration(tasks.Run.Median()))
		}
		adviseChunks(f, h.work)
		f.WontHelp = []string{"another pool, or more workers: each still pays a hand-off for every task"}
		p := l.predictBatching(g)
		p.removeAllocation(submits.atLines, most)
		l.conclude(f, g, p)
	}
}

// poolGroup returns the entries of the pool that the seed is part of, or nil.
func (l *ledger) poolGroup(seed *bill.Entry) group {
	if seed.Op == goruntime.Send && seed.Origin.IsZero() && sendsFunction.MatchString(l.source(seed.User)) {
		return l.handOffGroup(group{seed})
	}
	module := l.Owners.Of(seed.Origin).Module
	if module == "" || !poolPackage.MatchString(seed.Origin.Package()) {
		return nil
	}
	g := l.with(nil, func(e *bill.Entry) bool { return l.Owners.Of(e.Origin).Module == module })
	// A pool of connections or buffers has no goroutines of its own.
	path, _, _ := strings.Cut(module, "@")
	ownGoroutine := func(e *bill.Entry) bool {
		return e.Op == goruntime.Go || strings.HasPrefix(goruntime.Entry(e.Stack), path)
	}
	if !slices.ContainsFunc(g, ownGoroutine) {
		return nil
	}
	members := slices.Clone(g)
	return l.with(g, func(e *bill.Entry) bool {
		return e.Op == goruntime.WaitGroup && slices.ContainsFunc(members, func(m *bill.Entry) bool { return m.User.Func == e.User.Func || l.inStep(m, e) })
	})
}
