package rules

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/source"
)

var (
	// protocolPackages hand each request between goroutines of their own.
	protocolPackages = []string{"net/http", "net/rpc", "golang.org/x/net/http2", "google.golang.org/grpc"}
	// connectionPackages do only what their caller asks, so the caller decides.
	connectionPackages = []string{"net", "crypto/tls", "os"}
	// streamPackages may be writing to a socket, but have no requests of their own.
	streamPackages = []string{"io", "bufio", "net", "log", "log/slog"}
)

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
	// The timeout wrapper is the user's choice, not the protocol's.
	return !s.Owners.Of(origin).User && !strings.Contains(origin.Func, "timeoutHandler") && inProtocolPackage(origin)
}

func inProtocolPackage(f callstack.Frame) bool {
	pkg := f.Package()
	return slices.ContainsFunc(protocolPackages, func(p string) bool { return pkg == p || strings.HasPrefix(pkg, p+"/") })
}

// withoutProtocols returns the entries that are not a protocol's.
func (s *Subject) withoutProtocols(entries attribute.Entries) attribute.Entries {
	return entries.Where(func(e *attribute.Entry) bool { return !s.isProtocol(e) })
}

// talksToNetwork reports whether the library that holds an entry waits on the
// network for a fair part of the entry's operations, as any client or server does.
func (s *Subject) talksToNetwork(e *attribute.Entry) bool {
	library := s.Owners.Of(e.Origin).Module
	if library == "" || slices.Contains(streamPackages, e.Origin.Package()) {
		return false
	}
	inLibrary := func(frame callstack.Frame) bool {
		return frame.Package() == e.Origin.Package() || library != source.Std && s.Owners.Of(frame).Module == library
	}
	polled := s.Entries.Only(goruntime.Network).Flows(func(f *attribute.Flow) bool {
		return slices.ContainsFunc(f.To.Stack, inLibrary)
	})
	return polled.Count > 0 && float64(polled.Count) >= fairPart*float64(e.Events())
}

// doubtBatching turns a finding into a lead if each call is a network request, since those often cannot be batched.
func (s *Subject) doubtBatching(f *Finding, e *attribute.Entry) {
	if s.talksToNetwork(e) {
		f.doubt("this is how the library handles each request, " +
			"so it can be saved only if requests can be pipelined or batched")
	}
}

// relaysMessages reports whether some hand-offs carry each message from the goroutine that read it off one socket to
// another that writes it to a second. That is the design of any broker or proxy. The items come one
// at a time, so a batch could only be had by making them wait.
func (s *Subject) relaysMessages(handOffs attribute.Entries, items int64) bool {
	// A read that brings more items than this is a batch already, which could be passed on whole.
	const fewItems = 8
	families := handOffs.Families()
	readers := map[*attribute.Family]bool{}
	var reads int64
	for _, f := range s.Flows {
		if f.Kind == evidence.Polled && families[f.Waiter] && goruntime.IsSocket(f.At.Frames()) {
			reads += f.Count
			readers[f.Waiter] = readers[f.Waiter] || fewItems*f.Count >= items
		}
	}
	// A writer may buffer, so that it seldom uses its socket.
	isWriter := func(family *attribute.Family, stack callstack.Stack) bool {
		return families[family] && !readers[family] && goruntime.IsSocket(stack)
	}
	writes := slices.ContainsFunc(s.Charges, func(c *attribute.Charge) bool { return isWriter(c.Family, c.Stack) }) ||
		slices.ContainsFunc(s.Flows, func(f *attribute.Flow) bool { return isWriter(f.Waiter, f.At.Frames()) })
	return writes && reads >= often && fewItems*reads >= items
}
