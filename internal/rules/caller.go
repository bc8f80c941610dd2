package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/source"
)

// adviseCaller says what to do if the operation is inside a library. A line that calls the library
// for each item can call it less often. One that only started a server or a worker cannot.
func (s *Subject) adviseCaller(f *Finding, at *attribute.Entry, does, perCall, option string) {
	if callee, ok := s.callee(at); ok {
		f.forCaller = shortName(callee) + " " + does + " on every call: " + perCall
	} else {
		f.forCaller = shortName(at.Origin) + " " + does + " for each request or item, and this line only sets that going: " + option
	}
}

func (s *Subject) isDependency(f callstack.Frame) bool {
	module := s.Owners.Of(f).Module
	return module != "" && module != source.Std
}

// planFewerCalls counts the part of a library's own work that goes with each call. No
// capture tells that from the part that goes with each item, so it may be nearly all.
func (s *Subject) planFewerCalls(f *Finding, at *attribute.Entry, tax float64) {
	if _, ok := s.callee(at); ok {
		library := s.work(func(c *attribute.Charge) bool { return c.User == at.User && c.At() != c.User })
		f.plan.RemoveUpTo(tax, saving.Some, library).Remove(saving.Perhaps, library).Remove(saving.Perhaps, s.Charges.In(report.GC))
	}
}

// callee returns the library function that an entry's line calls, if it does so over and over.
func (s *Subject) callee(e *attribute.Entry) (frame callstack.Frame, ok bool) {
	var share float64
	for _, c := range s.Charges {
		if c.User != e.User || c.At() == e.User {
			continue
		}
		if i := slices.Index(c.Stack, e.User); i > 0 {
			frame, share = c.Stack[i-1], share+c.Share
		}
	}
	if i := slices.Index(e.Stack, e.User); i > 0 {
		frame = e.Stack[i-1]
	}
	return frame, !frame.IsZero() && !e.Origin.IsZero() && (!e.Remote || share >= e.Charges.Share()/10)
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
	awaitsReply := slices.ContainsFunc(s.Entries, func(other *attribute.Entry) bool {
		return other.User.Func == e.User.Func && 10*other.Events() >= e.Events() &&
			slices.ContainsFunc(other.Stack, func(f callstack.Frame) bool { return strings.HasSuffix(f.Func, ").Read") })
	})
	if awaitsReply || i < user-1 { // the standard library calls it only as an io.Writer
		return write, !awaitsReply
	}
	fn := s.Source.Function(write)
	return write, fn != nil && writerMethod.MatchString(fn.Text)
}

// clutter matches the parts of a function's name that the reader does not write.
var clutter = regexp.MustCompile(`\(\*|\)|\[\.\.\.\]|(\.func|\.gowrap|\.)\d+`)

// shortName returns a name such as "badger.DB.Update".
func shortName(f callstack.Frame) string {
	name := path.Base(majorVersion.ReplaceAllString(f.Func, "."))
	return strings.ReplaceAll(clutter.ReplaceAllString(name, ""), "%2e", ".")
}
