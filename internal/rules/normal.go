package rules

// This file accounts for the costs that no rule has a fix for.

import (
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

// Unexplained returns the tax that no finding covers, and that is not the normal price of waiting
// for the network or a clock. Much of that means that the rules have missed something.
func Unexplained(s *Subject, findings []*Finding) (share float64) {
	covered := map[*attribute.Charge]bool{}
	diagnosed := map[*attribute.Cause]bool{}
	for _, f := range findings {
		diagnosed[f.cause] = true
		for _, c := range f.Charges {
			covered[c] = true
		}
	}
	// Idle threads look for work after any wake-up, so that time is no sign of a particular fault.
	isLeft := func(c *attribute.Charge) bool { return !covered[c] && !c.WakesThread() }
	// Causes this small add up to little, and there may be tens of thousands.
	const negligible = smallestCause / 50
	for _, cause := range s.Causes {
		left := cause.Charges().Where(isLeft).Share()
		if !diagnosed[cause] && (left < negligible || s.whyExpected(cause) == "") {
			share += left
		}
	}
	return share + s.Charges.Where(func(c *attribute.Charge) bool {
		return c.Evidence == report.Unattributed && isLeft(c)
	}).Share()
}

// whyExpected says why a cause is the normal price of something that the program must do, or returns "".
func (s *Subject) whyExpected(cause *attribute.Cause) string {
	e := cause.Entries[0]
	switch {
	case e.Op == goruntime.Network:
		return "a goroutine sleeps until its socket is ready, as in every server and client"
	case e.Op == goruntime.Syscall:
		return "the scheduler keeps track of each system call, so that other goroutines can run meanwhile"
	case e.Op == goruntime.Monitor:
		return "this thread wakes often for as long as the program is not wholly idle"
	case e.Op == goruntime.Preempt:
		return "goroutines that compute for long take turns"
	case s.isProtocol(e) || s.talksToNetwork(e):
		return "this is how the library handles each request"
	case isPaced(cause.Entries):
		return "a timer wakes a goroutine here that has work to do"
	case s.jobsOf(cause).overlapWaits():
		return "these goroutines exist to wait for the network or a clock at the same time"
	case s.jobsOf(cause).standBy():
		return "these goroutines exist to wait until a channel is closed"
	case e.Op.IsChannel() && cause.Waits(evidence.Woken).Count < often && len(cause.Families()) == 1:
		return "one goroutine uses this channel as its own queue"
	}
	return ""
}

// WhyNoFinding says in a line why a row of the bill, which holds some charges, is neither a finding nor a lead.
func (s *Subject) WhyNoFinding(row attribute.Charges) string {
	c := row.Largest()
	switch c.Overhead() {
	case report.GC, report.Allocation:
		if isOnLibrarysGoroutines(row) {
			return "the library allocates this as it does its work, on goroutines of its own"
		}
		return "no fix is known for this allocation; 'go tool pprof' on a heap profile shows what it makes"
	case report.Cgo:
		return "the time is in the C code itself, not in crossing to it"
	case report.Atomic:
		return "several CPUs write the same memory here, but too little would be saved"
	case report.Syscall:
		return s.whyCallsAreNormal(c)
	}
	if c.Entry == nil {
		return "the evidence does not show which line caused it; 'schedtax run' records that"
	}
	i := slices.IndexFunc(s.Causes, func(cause *attribute.Cause) bool { return slices.Contains(cause.Entries, c.Entry) })
	if why := s.whyExpected(s.Causes[i]); why != "" {
		return why
	}
	if !s.countsEvents() {
		return "a CPU profile does not show how often this happens; 'schedtax run' or 'schedtax attach' does"
	}
	if c.Op.IsChannel() || c.Op == goruntime.Go {
		return "enough work follows each of these that batching would save little"
	}
	return "no known fix would save enough here"
}

func (s *Subject) whyCallsAreNormal(c *attribute.Charge) string {
	switch {
	case c.Stack.HasPackage("net"):
		return "this is the kernel's work of connecting, sending and receiving"
	case syncsToDisk(c.Stack):
		return "this is the kernel's work of making data durable"
	case isCallersFlush(belowUser(c)):
		return "each Flush here is a system call, but flushing less often is not shown to save enough"
	case c.Stack.HasPackage("bufio"):
		return "these calls are buffered already, so this is the kernel's work of moving the data"
	}
	return "this is the kernel's own work; the calls do not look like small reads or writes that a buffer could join"
}
