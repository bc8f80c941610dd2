package rules

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
)

// protocolPackages hand each request between goroutines of their own.
var protocolPackages = []string{"net/http", "net/rpc", "golang.org/x/net/http2", "google.golang.org/grpc"}

// connectionPackages do only what their caller asks, so the caller decides.
var connectionPackages = []string{"net", "crypto/tls", "os"}

// isNetworkPlumbing reports whether an entry is part of how a library talks to
// the network. That belongs in the bill, but the user has nothing to change.
func (l *ledger) isNetworkPlumbing(e *bill.Entry) bool {
	origin := e.Origin
	if i := slices.Index(e.Stack, origin); i >= 0 {
		for ; slices.Contains(connectionPackages, origin.Package()) && i < len(e.Stack); i++ {
			origin = e.Stack[i]
		}
	}
	if origin.IsZero() || l.Owners.Of(origin).User || e.Op == goruntime.TimerArm && l.userSetsDeadline(e) {
		return false
	}
	pkg := origin.Package()
	if slices.ContainsFunc(protocolPackages, func(p string) bool { return pkg == p || strings.HasPrefix(pkg, p+"/") }) {
		// The timeout wrapper is the user's choice, not the protocol's.
		return !strings.Contains(origin.Func, "timeoutHandler")
	}
	// Any other client shows itself by waiting on the network as often.
	return l.polled[pkg] > 0 && 10*l.polled[pkg] >= l.links[e].events
}

// userSetsDeadline reports whether the user's own call is what asks for a deadline.
func (l *ledger) userSetsDeadline(e *bill.Entry) bool {
	i := slices.Index(e.Stack, e.User)
	return i > 0 && strings.HasSuffix(e.Stack[i-1].Func, "Deadline")
}

// polledByPackage counts network waits by the packages between them and the user's code.
func polledByPackage(b *bill.Bill) map[string]int64 {
	polled := map[string]int64{}
	for _, f := range b.Flows {
		if f.Kind != exectrace.Polled || f.At == nil {
			continue
		}
		seen := map[string]bool{"io": true, "bufio": true} // these only pass a read along
		for _, frame := range f.At.Frames {
			if b.Owners.Of(frame).User {
				break
			}
			if pkg := frame.Package(); !seen[pkg] {
				seen[pkg] = true
				polled[pkg] += f.Count
			}
		}
	}
	return polled
}

// Unexplained returns the tax that is not the network's, an idle process's waking,
// or a channel that never blocks. Much of that, with no finding, means that the rules missed something.
func Unexplained(b *bill.Bill) float64 {
	l := newLedger(b, nil)
	expected := map[*bill.Entry]bool{}
	for _, e := range l.entries {
		expected[e] = e.Op == goruntime.Network || e.Op == goruntime.Syscall || l.isNetworkPlumbing(e) ||
			e.Op.IsChannel() && !slices.ContainsFunc(e.Charges, blocks)
	}
	for seed := range l.costly(goruntime.Go) {
		if j := l.jobsOf(seed); j.overlapWaits() {
			for _, e := range l.jobGroup(j) {
				expected[e] = true
			}
		}
	}
	return b.Share(func(c *bill.Charge) bool {
		return c.Category == report.Scheduler && !expected[c.Entry] && !isSpinUp(c) && c.Pool != goruntime.Monitoring
	})
}
