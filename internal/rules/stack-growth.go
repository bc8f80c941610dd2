package rules

import (
	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/rules/saving"
)

const growEarly = "grow each stack once, while it is still shallow: as the goroutine's first statement, " +
	"call a function that has an 8 kB array as a local variable ('schedtax try' writes it)"

var stackGrowth = Rule{
	Name: "stack-growth", Summary: "fresh goroutines growing their stacks again and again",
	judge: func(s *Subject, cause *attribute.Cause) *Finding {
		growth := cause.Only(goruntime.StackGrowth)
		if len(growth) == 0 {
			return nil
		}
		at := mainEntry(growth)
		handler := s.handlerOf(at)
		j := s.jobsOf(cause)
		if j.areTiny() && !j.overlapWaits() && !growthDominates(cause) && handler.IsZero() {
			return nil // having fewer goroutines removes both costs
		}
		if j.created > 0 && j.created < often {
			return nil // these are long-lived workers already
		}

		f := s.finding(at.Site, "goroutines started here outgrow their stacks, and each stack is copied again and again")
		f.ignoresHandOffs = true
		if isRunner(at) && !at.User.IsZero() {
			// Such a library only starts the goroutine. The calls that grow its stack are the user's.
			f.Site = attribute.Site{User: at.User}
		}
		if j.created > 0 {
			f.AddMeasured("%s, each with a small new stack", s.counted(j.created, "starts"))
		}
		f.plan.RemoveCacheMisses(growth)
		if !handler.IsZero() {
			// Not all of the cost goes: the stack may grow in the library's code first,
			// and the fix itself grows it once.
			f.plan.Remove(saving.Most, growth.Charges().Where(s.hasUserFrame))
			f.Site = attribute.Site{User: handler}
			f.Headline = "a library runs this on a fresh goroutine each time, " +
				"whose stack is copied again and again as it grows"
			f.AddNote("%s starts the goroutines", shortName(at.Origin))
			f.Remedy = growEarly
			return f
		}
		f.plan.Remove(saving.NearlyAll, growth.Charges())
		if j.created == 0 {
			f.Headline = "fresh goroutines outgrow their stacks in this function, and each stack is copied again and again"
		}
		f.Remedy = growEarly + "; or run the jobs on long-lived workers, whose stacks stay grown"
		if !at.Origin.IsZero() && !isRunner(at) || at.Line().IsZero() {
			f.callerRemedy = "set the library's number of workers if it has one, so that it reuses goroutines"
			f.doubt("the goroutines run no code of yours in which their stacks could be grown early")
		}
		// Long-lived workers would need a hand-off in place of each go statement, so only some of that cost goes.
		f.plan.Remove(saving.Some, j.starts.Charges())
		return f
	},
}

// handlerOf returns the outermost function of the user's on stacks that a library's
// server starts and that grow there. It is zero if the user's own line starts each goroutine.
func (s *Subject) handlerOf(growth *attribute.Entry) callstack.Frame {
	if growth.Origin.IsZero() || isRunner(growth) {
		return callstack.Frame{}
	}
	outermost := func(c *attribute.Charge) callstack.Frame { return s.Owners.UserFrames(c.Stack).Root() }
	inHandler := growth.Charges.Where(s.hasUserFrame)
	if inHandler.Share() < growth.Share()/2 {
		return callstack.Frame{}
	}
	usual := attribute.GroupBy(inHandler, func(c *attribute.Charge) string { return outermost(c).Func })[0]
	return outermost(attribute.GroupBy(usual, outermost)[0][0])
}

// hasUserFrame reports whether the user's code was on the stack that a charge was sampled on.
func (s *Subject) hasUserFrame(c *attribute.Charge) bool {
	return len(s.Owners.UserFrames(c.Stack)) > 0
}
