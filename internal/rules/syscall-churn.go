package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var syscallChurn = Rule{
	Name: "syscall-churn", Summary: "a small read or write for each item, or short blocking calls",
	scan: func(s *Subject) []*Finding { return append(s.smallTransfers(), s.blockingCalls()) },
}

// blockingCalls finds calls that put their thread to sleep for a moment. The kernel's thread switches hide inside
// the call, where a profile counts them as work. The OS's count of switches and the calls' lengths bring them out.
func (s *Subject) blockingCalls() *Finding {
	// A longer call is a real wait.
	const longestChurn = 5 * time.Millisecond
	calls := s.Entries.Only(goruntime.Syscall).Where(func(e *attribute.Entry) bool {
		stats := e.Waited(evidence.Syscall)
		oftenSleeps := stats.Slow >= often && ratio(stats.Slow, stats.Count) >= fairPart
		return oftenSleeps && stats.Run.Median() < longestChurn && !s.isPolled(e, stats)
	})
	if len(calls) == 0 {
		return nil
	}
	at := mainBlockingCall(calls)
	stats := calls.Waits(evidence.Syscall)
	f := s.finding(at.Site, "short blocking system calls here put an OS thread to sleep and wake it again each time")
	f.AddMeasured("%s, %s of them all", s.counted(stats.Slow, "calls slow enough to have slept"),
		units.Percent(ratio(stats.Slow, stats.Count)))
	f.Remedy = "make fewer, larger calls"
	switch stack := at.Waits[0].At.Stack; {
	case syncsToDisk(stack):
		f.Remedy = "if writes may become durable together, sync once for many of them; each then waits a little longer"
		f.doubt("these calls wait for the disk, which is the price of making each write durable")
	case slices.ContainsFunc(stack, isTransfer):
		f.Remedy = "if this is a pipe, a terminal or a socket, let Go's poller do the waiting " +
			"(it needs a non-blocking descriptor, and File.Fd makes one blocking); otherwise make fewer, larger calls"
	}
	f.WontHelp = []string{"more goroutines: each blocked call holds an OS thread of its own"}
	f.cause = &attribute.Cause{Entries: calls}
	f.plan.Remove(saving.NearlyAll, calls.Charges())
	s.planFewerSleeps(f, calls, stats)
	return f
}

// mainBlockingCall picks the line to report. It finds the call that blocks for longest, and takes the first
// line among the calls in the same function that block for at least a third as long.
func mainBlockingCall(calls attribute.Entries) *attribute.Entry {
	blocked := func(e *attribute.Entry) time.Duration { return e.Waited(evidence.Syscall).Run.Total }
	longest := slices.MaxFunc(calls, func(a, b *attribute.Entry) int { return cmp.Compare(blocked(a), blocked(b)) })
	alike := calls.Where(func(e *attribute.Entry) bool {
		return blocked(e) >= blocked(longest)/3 && e.At().Func == longest.At().Func
	})
	return slices.MinFunc(alike, func(a, b *attribute.Entry) int { return a.User.Line - b.User.Line })
}

// planFewerSleeps counts the kernel's thread switches, if the calls are shown to sleep.
func (s *Subject) planFewerSleeps(f *Finding, calls attribute.Entries, stats *evidence.Stats) {
	inKernel := s.work(func(c *attribute.Charge) bool {
		return c.Has(goruntime.InKernel) && slices.ContainsFunc(calls, func(e *attribute.Entry) bool {
			return e.User.Func == c.User.Func
		})
	})
	scale := ratio(s.Wall, s.Watched)
	slowCalls := float64(stats.Slow) * scale
	var switches float64
	if s.Counters.Span > 0 && s.Counters.ThreadSleeps > 0 {
		sleeps := float64(s.Counters.ThreadSleeps)
		f.AddMeasured("the OS counted %s thread switches a second", units.Number(sleeps/s.Wall.Seconds()))
		// A call causes two switches at the most. The rest are others' doing, such as the monitor thread's.
		switches = min(sleeps, 2*float64(stats.Count)*scale)
	} else if stats.Run.Mean() > 2*s.PerEvent(inKernel.Share(), stats.Count) {
		switches = slowCalls // the calls last far longer than the CPU time that they use, so they must sleep
	}
	if switches < slowCalls/2 {
		return
	}
	f.plan.Remove(saving.Most, s.monitor())
	f.plan.RemoveUpTo(switches*float64(saving.ThreadSwitch)/float64(s.CPU), saving.Most, inKernel)
}

// isPolled reports whether a call is on a descriptor that the poller waits for,
// so that it never blocks its thread. Its writes may be slow, but are work.
func (s *Subject) isPolled(e *attribute.Entry, calls *evidence.Stats) bool {
	waits := s.Entries.Where(func(other *attribute.Entry) bool {
		return other.User.Func == e.User.Func
	}).Waits(evidence.Polled)
	return e.Stack.HasPackage("net") || ratio(waits.Count, calls.Slow) >= fairPart/2
}

var (
	syncCall     = regexp.MustCompile(`(?i)\.(f(data)?sync|msync|syncfilerange|flushfilebuffers)$`)
	transferCall = regexp.MustCompile(`^syscall\.(Read|Write|read|write)$`)
	// formatter matches the functions that read or write one small value at a time.
	formatter = regexp.MustCompile(`^(fmt\.F(print|scan)|log\.|log/slog\.|encoding/binary\.(Read|Write)|` +
		`encoding/json\.\(\*Encoder\)|io\.WriteString|os\.\(\*File\)\.WriteString|text/template\.)`)
	// bulkCall matches the functions that bring a large buffer of their own.
	bulkCall = regexp.MustCompile(`^(bufio\.|io\.(copyBuffer|ReadAll)|os\.(ReadFile|WriteFile|readFileContents)|bytes\.\(\*Buffer\)\.)`)
)

func hasCall(stack callstack.Stack, call *regexp.Regexp) bool {
	return slices.ContainsFunc(stack, func(f callstack.Frame) bool { return call.MatchString(f.Func) })
}

func syncsToDisk(stack callstack.Stack) bool { return hasCall(stack, syncCall) }

// isCallersFlush reports whether a buffer is being written out because its user called Flush, and not because it
// is full. The stack holds the calls below the user's line. Types such as csv.Writer pass a Flush on to bufio.
func isCallersFlush(inCall callstack.Stack) bool {
	i := slices.IndexFunc(inCall, func(f callstack.Frame) bool { return f.Func == "bufio.(*Writer).Flush" })
	doesMore := func(f callstack.Frame) bool { return !strings.HasSuffix(f.Func, ".Flush") }
	return i >= 0 && !slices.ContainsFunc(inCall[i:], doesMore)
}

// belowUser returns the frames of a charge's stack that the user's line called, directly or not.
// If that line is not on the stack, it returns them all.
func belowUser(c *attribute.Charge) callstack.Stack {
	if i := slices.Index(c.Stack, c.User); i >= 0 {
		return c.Stack[:i]
	}
	return c.Stack
}

func isTransfer(f callstack.Frame) bool { return transferCall.MatchString(f.Func) }

// smallTransfers finds lines that make one system call to read or write each small item.
func (s *Subject) smallTransfers() (found []*Finding) {
	// Below this, a buffer is not worth the care that flushing it takes.
	const leastShare = 0.08
	transfers := s.Charges.OfOverhead(report.Syscall).Where(func(c *attribute.Charge) bool {
		return !c.User.IsZero() && slices.ContainsFunc(c.Stack[:min(c.Caller+1, len(c.Stack))], isTransfer)
	})
	// A function that prints a record piece by piece spreads the cost over many lines, which one buffer cures together.
	var spread attribute.Charges
	advice := map[callstack.Frame]string{}
	for _, charges := range attribute.GroupBy(transfers, (*attribute.Charge).Line) {
		if charges.Share() < smallestCause {
			break
		}
		f := s.smallTransfer(charges)
		if charges.Share() >= leastShare {
			found = append(found, f)
		} else if f != nil {
			spread = append(spread, charges...)
			advice[charges[0].Line()] = f.Remedy + f.Uncertain
		}
	}
	for _, charges := range attribute.GroupBy(spread, func(c *attribute.Charge) string { return advice[c.Line()] }) {
		if charges.Share() >= leastShare {
			found = append(found, s.spreadTransfers(charges))
		}
	}
	return found
}

// spreadTransfers is smallTransfer for several lines that need the same cure.
func (s *Subject) spreadTransfers(charges attribute.Charges) *Finding {
	const maxListed = 3
	f := s.smallTransfer(charges)
	if f == nil {
		return nil
	}
	lines := attribute.GroupBy(charges, (*attribute.Charge).Line)
	f.Headline += fmt.Sprintf(", as do others: %d lines in all", len(lines))
	f.AddNote("the lines that use one file must share one buffer, or their data will be out of order")
	for _, line := range lines[:min(len(lines), maxListed)] {
		f.AddOther(line[0].User, "does the same")
	}
	return f
}

// smallTransfer returns nil unless the calls of some lines are small, and a buffer could join them.
func (s *Subject) smallTransfer(charges attribute.Charges) *Finding {
	// Getting into the kernel and out costs a microsecond or so, and so does copying a few kilobytes.
	const smallRead, smallWrite = 1500 * time.Nanosecond, 4 * time.Microsecond
	sample := charges.Largest()
	inCall := belowUser(sample)
	isWrite := inCall.Has("syscall.write", "syscall.Write")
	lines := map[callstack.Frame]bool{}
	for _, c := range charges {
		lines[c.User] = true
	}
	entries := s.Entries.Only(goruntime.Syscall).Where(func(e *attribute.Entry) bool { return lines[e.User] })
	stats := entries.Waits(evidence.Syscall)
	calls := stats.Count
	if !goruntime.IsSocket(inCall) && ratio(stats.Slow, calls) >= fairPart {
		return nil // these calls wait for something, which blockingCalls looks at
	}
	each := s.PerEvent(charges.Share(), calls)
	isSmall := hasCall(inCall, formatter) || calls >= often && (each <= smallRead || isWrite && each <= smallWrite)
	// A plain profile does not count calls. Those that the user's line makes itself may well be small.
	mayBeSmall := !s.countsEvents() && !slices.ContainsFunc(inCall, s.isDependency)
	// A flush to a socket usually ends a message that the peer is waiting for.
	flushes := isCallersFlush(inCall) && !goruntime.IsSocket(inCall)
	isBuffered := hasCall(inCall, bulkCall) && !flushes
	if !isSmall && !mayBeSmall || isBuffered || !s.isStream(sample, inCall, calls) {
		return nil
	}

	f := s.finding(siteOf(sample), "this line makes a system call for each small read")
	f.Remedy = "read through a bufio.Reader, made once, and do all reading of this file or connection through it"
	switch {
	case flushes:
		f.Headline = "this line makes a system call for each small write, by flushing the buffer each time"
		f.Remedy = "if no reader waits for each item, flush only before you wait, close or exit; " +
			"the output then appears in blocks, and a crash loses what is in the buffer"
	case isWrite:
		f.Headline = "this line makes a system call for each small write"
		f.Remedy = "write through a bufio.Writer, made once, and flush it before you wait, close or exit; " +
			"a crash loses what is in it, and goroutines that share it need a lock"
	}
	if calls > 0 {
		f.AddMeasured("%s, with %s of CPU in each", s.counted(calls, "system calls"), units.Duration(each))
	}
	if !isSmall {
		f.Headline = strings.Replace(f.Headline, "makes", "may make", 1)
		f.doubt("a CPU profile does not show how small these calls are; 'schedtax run' or 'schedtax attach' does")
	}
	// The standard library's writers take whatever they are given, but a dependency may have opened the file itself.
	if slices.ContainsFunc(inCall, s.isDependency) && !hasCall(inCall, formatter) {
		f.doubt("a library makes these calls, and a buffer helps only if it takes its reader or writer from you")
	}
	if s.readsAndWrites(sample.User.Func) {
		f.doubt("this function both writes and reads, and a buffer cannot join writes that each wait for a reply")
	}
	if goruntime.IsSocket(inCall) && !s.opensOnlyStreams(sample.User) {
		f.Remedy = "if this is a stream, such as TCP, and not UDP: " + f.Remedy
		f.doubt("the socket may carry datagrams, which a buffer would join or cut, and this package does not show its kind")
	}
	s.addCallers(f, sample.Stack)
	f.overhead = charges
	f.plan.Remove(saving.NearlyAll, charges)
	f.plan.Remove(saving.NearlyAll, entries.Charges())
	// Package os takes a lock and wraps errors for each call.
	f.plan.Remove(saving.Most, s.work(func(c *attribute.Charge) bool {
		return lines[c.User] && c.At().Package() == "os"
	}))
	return f
}

// isStream reports whether a buffer could hold some calls' data back and join them. On a socket it could
// not if each call is a request or a reply, since the peer is waiting for it.
func (s *Subject) isStream(sample *attribute.Charge, inCall callstack.Stack, calls int64) bool {
	// A stream has at least this many calls for each time that the program waits for its peer.
	const callsPerWait = 8
	if !goruntime.IsSocket(inCall) {
		// A line that opens or syncs a file for each write cannot join those writes.
		others := s.work(func(c *attribute.Charge) bool {
			return c.User.Func == sample.User.Func && (syncsToDisk(c.Stack) || c.Stack.Has("os.OpenFile"))
		})
		return others.Share() < smallestCause
	}
	isOwn := !slices.ContainsFunc(inCall, inProtocolPackage) && !slices.ContainsFunc(inCall, s.isDependency)
	waits := s.Entries.Only(goruntime.Network).Where(func(e *attribute.Entry) bool {
		return e.User.Func == sample.User.Func
	})
	return isOwn && calls >= often && calls >= callsPerWait*waits.Waits(evidence.Polled).Count
}

var (
	// streamSocket and datagramSocket match the source that opens or names a socket of each kind.
	streamSocket   = regexp.MustCompile(`"(tcp[46]?|unix)"|\bTCPConn\b|\bnet\.Listen\(|\.Accept(TCP)?\(\)`)
	datagramSocket = regexp.MustCompile(`"(udp[46]?|unixgram|unixpacket|ip[46]?:\w+)"|\b(UDP|IP|Packet)Conn\b|\bDial(UDP|IP)\b`)
	// anySocket matches the source that opens a socket whose kind is in a variable.
	anySocket = regexp.MustCompile(`\.Dial(Timeout)?\([^")]+,|\.DialContext\([^",]+, [^")]+,`)
)

// opensOnlyStreams reports whether the sockets of a line's package are all streams. A stack cannot show
// that, because TCP and UDP share their Read and Write methods.
func (s *Subject) opensOnlyStreams(line callstack.Frame) bool {
	mentions := func(pattern *regexp.Regexp) bool { return len(s.Source.Search(line, pattern)) > 0 }
	return mentions(streamSocket) && !mentions(datagramSocket) && !mentions(anySocket)
}

// readsAndWrites reports whether a function of the user's makes system calls both to read and to write.
func (s *Subject) readsAndWrites(function string) bool {
	transfers := s.Charges.OfOverhead(report.Syscall).Where(func(c *attribute.Charge) bool {
		return c.Stack.Has(function) && slices.ContainsFunc(c.Stack, isTransfer)
	})
	writes := transfers.Where(func(c *attribute.Charge) bool {
		return c.Stack.Has("syscall.write", "syscall.Write")
	}).Share()
	return min(writes, transfers.Share()-writes) > fairPart*transfers.Share()
}
