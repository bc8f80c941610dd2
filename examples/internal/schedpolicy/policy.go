// Package schedpolicy builds a program on a Go runtime whose scheduler follows
// the queueing policy of an earlier release. The edits are made to copies of the
// installed runtime's files, which go build reads through -overlay.
//
// Every such build sets the tag schedpolicy, and gains
//
//	func runtime.SchedCounts() (switches, migrations uint64)
//
// A switch is a goroutine starting or resuming on a thread. It is a migration
// if the goroutine last ran on another thread.
package schedpolicy

// A Policy decides where a runnable goroutine waits.
type Policy struct {
	Name    string
	Summary string
	edits   []edit
}

// All lists the policies, oldest first.
var All = []Policy{
	{
		Name:    "global",
		Summary: "one locked queue for all threads, as in Go 1.0",
		edits: []edit{
			// The main goroutine is queued before the scheduler is ready for this.
			{"proc.go", "runqput", `if mainStarted { lock(&sched.lock); globrunqput(gp); unlock(&sched.lock); return }`},
			// Taking more than one would fill the local queues again.
			{"proc.go", "globrunqgetbatch", `n = 1`},
		},
	},
	{
		Name:    "stealing",
		Summary: "a queue for each P, with work stealing, as in Go 1.1",
		edits:   []edit{{"proc.go", "runqput", `next = false`}},
	},
	{
		Name:    "runnext",
		Summary: "the same, but a woken goroutine runs next on its waker's P: Go 1.5 on",
	},
}

// counting keeps its totals in each P, so that it adds no lock and no shared cache line.
var counting = []edit{
	{"runtime2.go", "g", `lastThread int64 // m.id plus one; zero before the first run`},
	{"runtime2.go", "p", `switchCount, migrationCount uint64`},
	{"proc.go", "gdestroy", `gp.lastThread = 0`},
	{"proc.go", "execute", `{
		thread := getg().m
		counts := thread.p.ptr()
		counts.switchCount++
		if gp.lastThread != 0 && gp.lastThread != thread.id+1 {
			counts.migrationCount++
		}
		gp.lastThread = thread.id + 1
	}`},
	{"proc.go", endOfFile, `func SchedCounts() (switches, migrations uint64) {
		lock(&allpLock)
		for _, pp := range allp {
			switches += pp.switchCount
			migrations += pp.migrationCount
		}
		unlock(&allpLock)
		return switches, migrations
	}`},
}
