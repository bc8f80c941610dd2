package rules

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/exectrace"
)

// protocolPackages hand each request between goroutines of their own.
var protocolPackages = []string{"net/http", "net/rpc", "golang.org/x/net/http2", "google.golang.org/grpc"}

// isNetworkPlumbing reports whether an entry is part of how a library talks to
// the network. That belongs in the bill, but the user has nothing to change.
func (l *ledger) isNetworkPlumbing(e *bill.Entry) bool {
	if e.Origin.IsZero() {
		return false
	}
	pkg := e.Origin.Package()
	if slices.ContainsFunc(protocolPackages, func(p string) bool { return pkg == p || strings.HasPrefix(pkg, p+"/") }) {
		// The timeout wrapper is the user's choice, not the protocol's.
		return !strings.Contains(e.Origin.Func, "timeoutHandler")
	}
	// Any other client shows itself by waiting on the network from the same package.
	var polled int64
	for _, f := range l.Flows {
		if f.Kind == exectrace.Polled && f.At != nil && callsFrom(f.At.Frames, pkg) {
			polled += f.Count
		}
	}
	return polled > 0 && 10*polled >= l.links[e].events
}

func callsFrom(stack callstack.Stack, pkg string) bool {
	return slices.ContainsFunc(stack, func(f callstack.Frame) bool { return f.Package() == pkg })
}
