package rules

import (
	_ "embed" // for the table
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

// A lever is something that the caller of a well-known library can change.
// Each has a benchmark in bench/levers that measures it.
type lever struct {
	Name, Rule, Headline, Remedy string
	// In lists prefixes of function names, without any "/v2" in their paths. The lever applies
	// to an operation that has one of those functions on its stack.
	In        []string
	BatchSize int `json:"batch_size"`
	// SetAt matches the call that takes the setting, for a lever that is set once, far from where it acts.
	SetAt *regexp.Regexp `json:"set_at"`

	// One of the fields below says what the lever removes.

	// Removes gives a fraction for each kind of operation in those functions.
	Removes map[string]string
	// WatchesContext means that it removes the goroutines that only wait for a context to be cancelled.
	WatchesContext bool `json:"watches_context"`
	// PerCall means that it removes most of what the library does for each call.
	PerCall bool `json:"per_call"`
	// Unshares means that it removes the waits for a shared lock.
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

// fractions translates the words that levers.json uses in Removes.
var fractions = map[string]saving.Fraction{"nearly all": saving.NearlyAll, "most": saving.Most, "some": saving.Some}

func (l lever) matches(e *attribute.Entry) bool { return !e.Origin.IsZero() && l.isOn(e.Stack) }

// isOn reports whether a stack has one of the lever's functions.
func (l lever) isOn(stack callstack.Stack) bool {
	return slices.ContainsFunc(stack, func(f callstack.Frame) bool {
		name := majorVersion.ReplaceAllString(f.Func, ".")
		return slices.ContainsFunc(l.In, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

// leverFindings returns a finding for each lever that would remove a fair part of a cause.
func (s *Subject) leverFindings(cause *attribute.Cause) (found []*Finding) {
	foundWatcher := false
	for _, l := range levers {
		entries := cause.Where(l.matches)
		// Several levers about contexts may match. The table lists the most specific first, and only that one is used.
		if len(entries) == 0 || l.WatchesContext && foundWatcher {
			continue
		}
		f := s.finding(attribute.Site{}, l.Headline)
		entries = s.planLever(f, l, cause, entries)
		foundWatcher = foundWatcher || l.WatchesContext && len(entries) > 0
		// The lever must save a fifth of the cause's cost, or else enough to be a lead on its own.
		if entries.Share() < smallestCause || f.plan.Estimate(nil).Share < min(2*fairPart*cause.Share(), smallestLead) {
			continue
		}
		f.Site = mainEntry(entries, goruntime.Go, goruntime.Send, goruntime.Select).Site
		if setting := s.settingOf(l); !setting.IsZero() {
			starter := f.Site.User
			f.Site.User = setting
			f.AddOther(starter, "starts it")
		}
		f.Remedy = l.Remedy
		f.Lever = l.Name
		f.BatchSize = l.BatchSize
		if starts := entries.Waits(evidence.Created); starts.Count > 0 {
			f.AddMeasured("%s", s.counted(starts.Count, "goroutines started"))
		} else if waits := entries.Waits(evidence.Woken); waits.Count > 0 {
			f.AddMeasured("%s, each followed by a median of %s of work", s.counted(waits.Count, "waits"),
				units.Duration(waits.Run.Median()))
		}
		found = append(found, propose(Rule{Name: l.Rule}, f)...)
	}
	return found
}

// settingOf returns the line at which a lever is set, or zero unless there is exactly one. That line ran long
// ago and is on no stack, so it is looked for in those of the user's packages that the library calls back.
func (s *Subject) settingOf(l lever) callstack.Frame {
	if l.SetAt == nil {
		return callstack.Frame{}
	}
	searched := map[string]bool{}
	var found []callstack.Frame
	for _, c := range s.Charges {
		if !s.hasUserFrame(c) || !l.isOn(c.Stack) {
			continue
		}
		for _, frame := range s.Owners.UserFrames(c.Stack) {
			if folder := path.Dir(frame.File); !searched[folder] {
				searched[folder] = true
				found = append(found, s.Source.Search(frame, l.SetAt)...)
			}
		}
	}
	if len(found) != 1 {
		return callstack.Frame{}
	}
	return found[0]
}

// planLever lists what a lever removes, and returns those of its matching entries that it acts on.
func (s *Subject) planLever(f *Finding, l lever, cause *attribute.Cause, entries attribute.Entries) attribute.Entries {
	switch {
	case l.WatchesContext:
		return s.planUnwatched(f, cause, entries)
	case l.PerCall:
		// In bench/levers, a database's own work for each transaction is up to 1.5 times its cost in the scheduler.
		const workPerTax = 1.5
		library := s.work(func(c *attribute.Charge) bool { return c.User == entries[0].User })
		f.plan.RemovePerItem(cause.Entries)
		f.plan.RemoveUpTo(workPerTax*cause.Share(), saving.Most.Times(0.8), library)
		f.plan.RemoveUpTo(cause.Share(), saving.Some, s.collector())
		return entries
	case l.Unshares:
		locks := entries.Only(goruntime.Lock)
		s.planUnsharing(f, locks)
		return locks
	}
	entries = entries.Where(func(e *attribute.Entry) bool { return l.Removes[e.Op.String()] != "" })
	for _, e := range entries {
		f.plan.Remove(fractions[l.Removes[e.Op.String()]], e.Charges)
	}
	f.plan.RemoveCacheMisses(entries)
	return entries
}

// testsDone matches a library's check for a context that can never be cancelled.
var testsDone = regexp.MustCompile(`(?i)done(\(\))? *[!=]= *nil`)

// startsWatcher reports whether a library's go statement runs only for a context that can be cancelled.
func (s *Subject) startsWatcher(start *attribute.Entry) bool {
	if s.isProtocol(start) {
		return false
	}
	// The check stands in the function that has the go statement, or in its caller.
	nearest := start.Stack[:min(len(start.Stack), 2)]
	return start.Stack.Has("database/sql.(*Rows).initContextClose") ||
		slices.ContainsFunc(nearest, func(frame callstack.Frame) bool {
			fn := s.Source.Function(frame)
			return fn != nil && !s.Owners.Of(frame).User && testsDone.MatchString(fn.Text)
		})
}

// planUnwatched counts the goroutines that watch a context, and their channels. It returns their go statements.
func (s *Subject) planUnwatched(f *Finding, cause *attribute.Cause, entries attribute.Entries) (starts attribute.Entries) {
	starts = entries.Only(goruntime.Go).Where(s.startsWatcher)
	functions := starts.Functions()
	involvesWatcher := func(flow *attribute.Flow) bool {
		return slices.Contains(starts, flow.Waiter.Start) || flow.Waker != nil && slices.Contains(starts, flow.Waker.Start)
	}
	watching := cause.Where(func(e *attribute.Entry) bool {
		involved := slices.ContainsFunc(e.Waits, involvesWatcher) || slices.ContainsFunc(e.Wakes, involvesWatcher) ||
			functions[e.At().Func]
		return slices.Contains(starts, e) || involved && (e.Op.IsChannel() || e.Op == goruntime.StackGrowth)
	})
	// If the watching goroutines mostly block, the caller will have to block in their place, so that cost stays.
	if j := s.jobsOf(&attribute.Cause{Entries: starts}); 2*j.waits > j.created {
		f.plan.Remove(saving.Little, watching.Only(goruntime.Select).Charges())
		watching = watching.Except(goruntime.Select)
	}
	f.plan.RemovePerItem(watching)
	return starts
}
