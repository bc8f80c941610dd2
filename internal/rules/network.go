package rules

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/source"
)

// protocolPackages hand each request between goroutines of their own.
var protocolPackages = []string{"net/http", "net/rpc", "golang.org/x/net/http2", "google.golang.org/grpc"}

// connectionPackages do only what their caller asks, so the caller decides.
var connectionPackages = []string{"net", "crypto/tls", "os"}

// isProtocol reports whether an entry is part of how a well-known library serves or
// makes requests. That belongs in the bill, but only a lever can change it.
func (s *Subject) isProtocol(e *attribute.Entry) bool {
	origin := e.Origin
	for i := 0; slices.Contains(connectionPackages, origin.Package()) && i < len(e.Stack); i++ {
		origin = e.Stack[i]
	}
	if i := slices.Index(e.Stack, e.User); i > 0 && strings.HasSuffix(e.Stack[i-1].Func, "Deadline") {
		return false // the user's own call asks for it
	}
	pkg := origin.Package()
	// The timeout wrapper is the user's choice, not the protocol's.
	return !s.Owners.Of(origin).User && !strings.Contains(origin.Func, "timeoutHandler") &&
		slices.ContainsFunc(protocolPackages, func(p string) bool { return pkg == p || strings.HasPrefix(pkg, p+"/") })
}

// own returns the entries that are not a protocol's.
func (s *Subject) own(entries attribute.Entries) attribute.Entries {
	return entries.Where(func(e *attribute.Entry) bool { return !s.isProtocol(e) })
}

// talksToNetwork reports whether the library that holds an entry waits on the
// network about as often as it passes the entry, as any client or server does.
func (s *Subject) talksToNetwork(e *attribute.Entry) bool {
	library := s.Owners.Of(e.Origin).Module
	if library == "" || slices.Contains([]string{"io", "bufio", "net", "log", "log/slog"}, e.Origin.Package()) {
		return false
	}
	polled := s.Entries.Only(goruntime.Network).Flows(func(f *attribute.Flow) bool {
		return slices.ContainsFunc(f.To.Stack, func(frame callstack.Frame) bool {
			return frame.Package() == e.Origin.Package() || library != source.Std && s.Owners.Of(frame).Module == library
		})
	})
	return polled.Count > 0 && 10*polled.Count >= e.Events()
}

// doubtForNetwork marks advice to batch as doubtful where each call is a request that somebody waits for.
func (s *Subject) doubtForNetwork(f *Finding, e *attribute.Entry) {
	if s.talksToNetwork(e) {
		f.Uncertain = "this is how the library handles each request, so it can be saved only if requests can be pipelined or batched"
	}
}

// isExpected reports whether a cause is the normal price of something that the program must do.
func (s *Subject) isExpected(cause *attribute.Cause) bool {
	dearest := cause.Entries[0]
	return slices.Contains([]goruntime.Op{goruntime.Network, goruntime.Syscall, goruntime.Monitor, goruntime.Preempt}, dearest.Op) ||
		s.isProtocol(dearest) || s.talksToNetwork(dearest) || isPaced(cause.Entries) || s.jobsOf(cause).overlapWaits() ||
		dearest.Op.IsChannel() && cause.Waits(exectrace.Woken).Count < often && len(cause.Families()) == 1
}
