package rules

import (
	_ "embed" // for the table
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

// A lever is something that the caller of a well-known library can change.
// Each has a benchmark in bench/levers that measures it.
type lever struct {
	Name, Rule, Headline, Remedy string
	// In lists the beginnings of the functions that the operations stand in or under, with no major version in their path.
	In        []string
	BatchSize int `json:"batch_size"`

	// One of the rest says what the lever removes.

	// Removes gives a fraction for each kind of operation in those functions.
	Removes map[string]string
	// WatchesContext stands for goroutines that only wait for a context to be cancelled.
	WatchesContext bool `json:"watches_context"`
	// PerCall stands for all that the library does for each call, and Unshares for the waits for a lock.
	PerCall  bool `json:"per_call"`
	Unshares bool
}

//go:embed levers.json
var leverTable []byte

var levers = func() (list []lever) {
	if err := json.Unmarshal(leverTable, &list); err != nil {
		panic(err)
	}
	return list
}()

var (
	fractions    = map[string]saving.Fraction{"nearly all": saving.NearlyAll, "most": saving.Most, "some": saving.Some}
	majorVersion = regexp.MustCompile(`/v\d+\.`)
	// testsDone matches a library's check for a context that can never be cancelled.
	testsDone = regexp.MustCompile(`(?i)done(\(\))? *[!=]= *nil`)
)

func (l lever) matches(e *attribute.Entry) bool {
	return !e.Origin.IsZero() && slices.ContainsFunc(e.Stack, func(f callstack.Frame) bool {
		name := majorVersion.ReplaceAllString(f.Func, ".")
		return slices.ContainsFunc(l.In, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

// pullLevers returns a finding for each lever that would remove a fair part of a cause.
func (s *Subject) pullLevers(cause *attribute.Cause) (found []*Finding) {
	watched := false
	for _, l := range levers {
		f, entries := s.finding(attribute.Site{}, l.Headline), cause.Where(l.matches)
		switch {
		case len(entries) == 0:
		case l.WatchesContext && !watched: // the first such lever that fits is the more exact
			entries = s.planUnwatched(f, cause, entries)
			watched = len(entries) > 0
		case l.PerCall:
			callee := s.work(func(c *attribute.Charge) bool { return c.User == entries[0].User })
			f.plan.RemovePerItem(cause.Entries).RemoveUpTo(1.5*cause.Share(), saving.Most.Times(0.8), callee).RemoveUpTo(cause.Share(), saving.Some, s.Charges.In(report.GC))
		case l.Unshares:
			entries = entries.Only(goruntime.Lock)
			s.planUnsharing(f, entries)
		default:
			entries = entries.Where(func(e *attribute.Entry) bool { return l.Removes[e.Op.String()] != "" })
			for _, e := range entries {
				f.plan.Remove(fractions[l.Removes[e.Op.String()]], e.Charges)
			}
			f.plan.RemoveCacheMisses(entries)
		}
		if entries.Share() < smallestCause || f.plan.Estimate(nil).Share < min(cause.Share()/5, smallestLead) {
			continue
		}
		at := lead(entries, goruntime.Go, goruntime.Send, goruntime.Select)
		f.Site, f.Remedy, f.Lever, f.BatchSize = at.Site, l.Remedy, l.Name, l.BatchSize
		if starts := entries.Waits(exectrace.Created); starts.Count > 0 {
			f.measured("%s", s.seen(starts.Count, "goroutines started"))
		} else if waits := entries.Waits(exectrace.Woken); waits.Count > 0 {
			f.measured("%s, each followed by a median of %s of work", s.seen(waits.Count, "waits"), units.Duration(waits.Run.Median()))
		}
		found = append(found, propose(Rule{Name: l.Rule}, f)...)
	}
	return found
}

// planUnwatched counts the goroutines that a library starts only for a context that can be cancelled, and
// their channels. What they wait for on the caller's behalf, the caller must then wait for itself.
func (s *Subject) planUnwatched(f *Finding, cause *attribute.Cause, entries attribute.Entries) (starts attribute.Entries) {
	starts = entries.Only(goruntime.Go).Where(func(e *attribute.Entry) bool {
		return !s.isProtocol(e) && (e.Stack.Has("database/sql.(*Rows).initContextClose") || slices.ContainsFunc(e.Stack[:min(len(e.Stack), 2)], func(frame callstack.Frame) bool {
			fn := s.Source.Function(frame)
			return fn != nil && !s.Owners.Of(frame).User && testsDone.MatchString(fn.Text)
		}))
	})
	watching := cause.Where(func(e *attribute.Entry) bool {
		theirs := func(flow *attribute.Flow) bool {
			return slices.Contains(starts, flow.Waiter.Start) || flow.Waker != nil && slices.Contains(starts, flow.Waker.Start)
		}
		withThem := slices.ContainsFunc(e.Waits, theirs) || slices.ContainsFunc(e.Wakes, theirs) || starts.InFunction(e.At().Func)
		return slices.Contains(starts, e) || withThem && (e.Op.IsChannel() || e.Op == goruntime.StackGrowth)
	})
	if jobs := s.jobsOf(&attribute.Cause{Entries: starts}); 2*jobs.waits > jobs.created {
		f.plan.Remove(saving.Little, watching.Only(goruntime.Select).Charges())
		watching = watching.Except(goruntime.Select)
	}
	f.plan.RemovePerItem(watching)
	return starts
}
