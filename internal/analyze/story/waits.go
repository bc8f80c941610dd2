package story

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

// The causes of a wait.
const (
	network = "network"
	syscall = "syscall"
	timer   = "timer"
	channel = "channel"
	lock    = "lock"
	other   = "other"
)

var causeOfOp = map[goruntime.Op]string{
	goruntime.Network: network, goruntime.Syscall: syscall, goruntime.Sleep: timer,
	goruntime.Send: channel, goruntime.Receive: channel, goruntime.Select: channel,
	goruntime.Lock: lock, goruntime.CondWait: "cond", goruntime.WaitGroup: "waitgroup",
}

func causeOf(edge evidence.Edge) string {
	if edge.Kind == evidence.Timer || edge.Kind == evidence.Created && edge.Family.ByTimer {
		return timer
	}
	return cmp.Or(causeOfOp[edge.Op], other)
}

// A waitBook sums waits by cause and line.
type waitBook struct {
	causes map[string]tally[evidence.Waiting]
	// forRequests is the part of them that is a server awaiting its clients.
	forRequests evidence.Waiting
}

func (b *waitBook) add(cause string, line callstack.Frame, at *evidence.Site, wait evidence.Waiting) {
	if wait == (evidence.Waiting{}) {
		return
	}
	if b.causes[cause] == nil {
		b.causes[cause] = tally[evidence.Waiting]{}
	}
	b.causes[cause].at(line).Add(wait)
	if cause == network && at != nil && awaitsRequest(at.Stack) {
		b.forRequests.Add(wait)
	}
}

func (t *teller) addWaits() {
	book := waitBook{causes: map[string]tally[evidence.Waiting]{}}
	for _, f := range t.bill.Flows {
		if isProgram(f.Edge) {
			book.add(causeOf(f.Edge), flowLine(f.To), f.At, f.Waiting)
		}
	}
	t.addPartialWaits(&book)
	t.idleForRequests = t.share(book.forRequests.Idle)

	t.Waits = []report.WaitCause{}
	for cause, lines := range book.causes {
		t.Waits = append(t.Waits, t.waitCause(cause, lines))
	}
	slices.SortFunc(t.Waits, func(x, y report.WaitCause) int {
		return cmp.Or(cmp.Compare(y.Seconds, x.Seconds), cmp.Compare(x.Cause, y.Cause))
	})
}

// addPartialWaits books the waits that cross a trace's start or end. A channel
// wait that never ended is a timer's if timers ended most of those at its line.
func (t *teller) addPartialWaits(book *waitBook) {
	for _, ended := range []bool{true, false} {
		for _, trace := range t.traces {
			for _, partial := range trace.Schedule.Partial {
				edge, wait := partial.Edge, partial.Waiting
				if (wait.Ended > 0) != ended || !isProgram(edge) {
					continue
				}
				cause := causeOf(edge)
				line := t.bill.LineOf(edge.At, edge.Family)
				if cause == channel && !ended && book.ended(timer, line) > book.ended(channel, line) {
					cause = timer
				}
				book.add(cause, line, edge.At, wait)
			}
		}
	}
}

func (b *waitBook) ended(cause string, line callstack.Frame) int64 {
	if wait := b.causes[cause][line]; wait != nil {
		return wait.Ended
	}
	return 0
}

func (t *teller) waitCause(cause string, lines tally[evidence.Waiting]) report.WaitCause {
	var total evidence.Waiting
	for _, wait := range lines {
		total.Add(*wait)
	}
	// A line that holds the whole program up ranks with one where everything waits.
	weight := func(w *evidence.Waiting) float64 {
		return w.Time.Seconds() + t.share(w.Idle)*total.Time.Seconds()
	}
	c := report.WaitCause{Cause: cause, WaitTime: t.waitTime(total), Lines: []report.WaitLine{}}
	for _, line := range lines.top(weight) {
		c.Lines = append(c.Lines, report.WaitLine{Location: t.locate(line), WaitTime: t.waitTime(*lines[line])})
	}
	slices.SortStableFunc(c.Lines, func(x, y report.WaitLine) int { return cmp.Compare(y.Seconds, x.Seconds) })
	return c
}

func (t *teller) waitTime(w evidence.Waiting) report.WaitTime {
	return report.WaitTime{Seconds: w.Time.Seconds(), Count: w.Ended, IdleShare: t.share(w.Idle)}
}

// awaitsRequest reports whether a network wait is known to be a server's, for its next client.
func awaitsRequest(stack callstack.Stack) bool {
	return stack.Has("internal/poll.(*FD).Accept") ||
		stack.Has("net/http.(*conn).serve") && !stack.Has("net/http.serverHandler.ServeHTTP")
}

// serves reports whether the program listens for connections.
func (t *teller) serves() bool {
	for _, trace := range t.traces {
		for _, f := range trace.Schedule.Partial {
			if isProgram(f.Edge) && awaitsRequest(f.At.Frames()) {
				return true
			}
		}
	}
	return false
}
