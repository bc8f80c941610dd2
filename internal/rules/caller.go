package rules

// This file words advice for a line that calls a library, where the operation itself is out of the user's reach.

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/source"
	"github.com/schedtax/schedtax/internal/units"
)

// adviseCaller says what to do if the operation is inside a library. does says what the
// library does. perCall is the advice for a line that calls it for each item, and
// option for a line that only started a server or a worker.
func (s *Subject) adviseCaller(f *Finding, at *attribute.Entry, does, perCall, option string) {
	if callee, ok := s.callee(at); ok {
		f.callerRemedy = fmt.Sprintf("%s %s on every call: %s", shortName(callee), does, perCall)
		return
	}
	f.callerRemedy = fmt.Sprintf("%s %s for each request or item, and this line only starts it: %s",
		shortName(at.Origin), does, option)
}

// adviseFewerCalls is adviseCaller for a cost that only fewer, larger calls
// would remove. It advises a batch only if the function's parameters can carry one.
func (s *Subject) adviseFewerCalls(f *Finding, at *attribute.Entry, does string) {
	if at.Origin.IsZero() {
		return
	}
	callee, _ := s.callee(at)
	if !s.countsEvents() {
		// The call may be made once and run for ever, or be made for a whole connection.
		f.callerRemedy = fmt.Sprintf("%s %s while it works for this line; to learn whether a change here would help, "+
			"capture the program with 'schedtax run' or 'schedtax attach'", shortName(at.Origin), does)
		f.Headline = "the library that works for this line " + does + " often enough to show in the profile"
		f.BatchSize = 0
		f.doubt("a CPU profile does not show how often this line calls the library, or how much each call does")
		return
	}
	size := units.Count(int64(f.BatchSize))
	perCall := "the cost falls only with fewer calls, so use a batch or pipeline form of the call if the library has one"
	switch s.Source.Function(callee).Capacity() {
	case source.ManyItems:
		perCall = "it takes many items at once, so if they can wait for one another, pass about " + size
	case source.OneMessage:
		perCall = "it takes a message, so if items can wait for one another and the reader can split them again, " +
			"put about " + size + " in each"
	}
	s.adviseCaller(f, at, does, perCall, "the cost falls only through one of the library's options, or with fewer, "+
		"larger requests")
}

// isDependency reports whether a frame is in another module than the user's, and not in the standard library.
func (s *Subject) isDependency(f callstack.Frame) bool {
	module := s.Owners.Of(f).Module
	return module != "" && module != source.Std
}

// planFewerCalls adds to the saving the work that a library does once for each call, which batching removes. A capture
// cannot tell that from the work that it does for each item, so the top of the range allows for nearly all.
func (s *Subject) planFewerCalls(f *Finding, at *attribute.Entry, tax float64) {
	if _, ok := s.callee(at); !ok {
		return
	}
	library := s.work(func(c *attribute.Charge) bool { return c.User == at.User && c.At() != c.User })
	f.plan.RemoveUpTo(tax, saving.Some, library)
	f.plan.Remove(saving.Perhaps, library)
	f.plan.Remove(saving.Perhaps, s.collector())
}

// callee returns the library function that an entry's line calls. repeatedly is set if the line is taken
// to call it for each item, and not just once to start a server or a worker that then does the work.
func (s *Subject) callee(e *attribute.Entry) (frame callstack.Frame, repeatedly bool) {
	if e.Origin.IsZero() || e.User.IsZero() {
		return frame, false
	}
	// inCall is the CPU that was sampled inside the call. A line that only starts a goroutine has little of
	// that, and has it only at the start.
	var inCall attribute.Charges
	for _, c := range s.Charges {
		if c.User != e.User || c.At() == e.User {
			continue
		}
		if i := slices.Index(c.Stack, e.User); i > 0 {
			frame = c.Stack[i-1]
			inCall = append(inCall, c)
		}
	}
	if i := slices.Index(e.Stack, e.User); i > 0 {
		frame = e.Stack[i-1]
	}
	if frame.IsZero() {
		return frame, false
	}
	if !e.OnBehalf {
		return frame, true
	}
	return frame, inCall.Share() >= fairPart*e.Share() && !isOverBefore(inCall, e.Charges)
}

var writerMethod = regexp.MustCompile(`^func \(.*\) Write\(\w+ \[\]byte\)`)

// unbufferedWriter returns the dependency's io.Writer that an entry's line writes to,
// if it has no buffer and the line's function waits for no reply.
func (s *Subject) unbufferedWriter(e *attribute.Entry) (write callstack.Frame, ok bool) {
	user := slices.Index(e.Stack, e.User)
	i := user - 1
	for ; i >= 0 && s.Owners.Of(e.Stack[i]).Module == source.Std; i-- {
		if e.Stack[i].Package() == "bufio" {
			return write, false
		}
	}
	if i < 0 || !strings.HasSuffix(e.Stack[i].Func, ").Write") {
		return write, false
	}
	write = e.Stack[i]
	isRead := func(f callstack.Frame) bool { return strings.HasSuffix(f.Func, ").Read") }
	awaitsReply := slices.ContainsFunc(s.Entries, func(other *attribute.Entry) bool {
		return other.User.Func == e.User.Func && ratio(other.Events(), max(e.Events(), 1)) >= fairPart &&
			slices.ContainsFunc(other.Stack, isRead)
	})
	if awaitsReply {
		return write, false
	}
	if i < user-1 {
		return write, true // the standard library can call it only as an io.Writer
	}
	fn := s.Source.Function(write)
	return write, fn != nil && writerMethod.MatchString(fn.Text)
}

var (
	// clutter matches the parts of a function's name that the reader does not write.
	clutter = regexp.MustCompile(`\(\*|\)|\[\.\.\.\]|(\.func|\.gowrap|\.)\d+`)
	// majorVersion matches the end of an import path such as "example.com/lib/v2", in a function's name.
	majorVersion = regexp.MustCompile(`/v\d+\.`)
)

// shortName returns a name such as "badger.DB.Update".
func shortName(f callstack.Frame) string {
	name := path.Base(majorVersion.ReplaceAllString(f.Func, "."))
	return strings.ReplaceAll(clutter.ReplaceAllString(name, ""), "%2e", ".")
}
