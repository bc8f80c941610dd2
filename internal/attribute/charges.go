package attribute

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

// A Charge is a share of CPU with one explanation.
type Charge struct {
	Share float64
	// Category is Scheduler, GC, Capture or Work. Overhead divides Work further.
	Category report.Category
	Evidence report.Evidence
	goruntime.Class
	// Stack is the sample's, and Context the frames outside it that it ran for.
	Stack, Context callstack.Stack
	// User is the nearest line of the user's in either.
	User   callstack.Frame
	Family *Family
	// Entry is set for scheduler time that has a site.
	Entry *Entry
	// Contended is set for an atomic operation on memory that several CPUs keep writing.
	Contended bool
	// When says how its time is spread over the capture.
	When Periods
}

// At returns the innermost frame outside the runtime, or the zero Frame.
func (c *Charge) At() callstack.Frame { return c.Stack.At(c.Caller) }

// Overhead returns the charge's category, with Work split into allocation, C calls, system calls,
// contended atomics and the rest, which remains Work.
func (c *Charge) Overhead() report.Category {
	switch {
	case c.Category != report.Work:
		return c.Category
	case c.Has(goruntime.Allocating):
		return report.Allocation
	case c.Has(goruntime.InC):
		return report.Cgo
	case c.Has(goruntime.InKernel):
		return report.Syscall
	case c.Contended:
		return report.Atomic
	}
	return report.Work
}

// Blocks reports whether the charge is the cost of parking a goroutine or of making one ready to run.
func (c *Charge) Blocks() bool {
	return c.Pool != goruntime.NoPool || c.Has(goruntime.Blocking|goruntime.WakingThread)
}

// WakesThread reports whether the charge is a thread looking for work, or being woken to look.
func (c *Charge) WakesThread() bool {
	return c.Pool == goruntime.Idling || c.Has(goruntime.WakingThread)
}

// Charges is a list of charges.
type Charges []*Charge

// Share returns their sum.
func (list Charges) Share() (share float64) {
	for _, c := range list {
		share += c.Share
	}
	return share
}

// Where returns those that match.
func (list Charges) Where(match func(*Charge) bool) (found Charges) {
	for _, c := range list {
		if match(c) {
			found = append(found, c)
		}
	}
	return found
}

// In returns those of a category.
func (list Charges) In(category report.Category) Charges {
	return list.Where(func(c *Charge) bool { return c.Category == category })
}

// OfOverhead returns those whose Overhead is one of the categories.
func (list Charges) OfOverhead(categories ...report.Category) Charges {
	return list.Where(func(c *Charge) bool { return slices.Contains(categories, c.Overhead()) })
}

// With returns those that have any of the details.
func (list Charges) With(details goruntime.Detail) Charges {
	return list.Where(func(c *Charge) bool { return c.Has(details) })
}

// Without returns those that have none of the details.
func (list Charges) Without(details goruntime.Detail) Charges {
	return list.Where(func(c *Charge) bool { return !c.Has(details) })
}

// Largest returns the largest charge, or nil.
func (list Charges) Largest() *Charge {
	if len(list) == 0 {
		return nil
	}
	return slices.MaxFunc(list, func(x, y *Charge) int { return cmp.Compare(x.Share, y.Share) })
}

// GroupBy divides charges by a key. The most expensive group comes first.
func GroupBy[K comparable](list Charges, key func(*Charge) K) []Charges {
	type group struct {
		charges Charges
		share   float64
	}
	var groups []*group
	byKey := map[K]*group{}
	for _, c := range list {
		k := key(c)
		if byKey[k] == nil {
			byKey[k] = new(group)
			groups = append(groups, byKey[k])
		}
		byKey[k].charges = append(byKey[k].charges, c)
		byKey[k].share += c.Share
	}
	slices.SortStableFunc(groups, func(x, y *group) int { return cmp.Compare(y.share, x.share) })
	var sorted []Charges
	for _, g := range groups {
		sorted = append(sorted, g.charges)
	}
	return sorted
}

// Line returns the user's line that the charge is for, or else the library's. It may be zero.
func (c *Charge) Line() callstack.Frame {
	if !c.User.IsZero() {
		return c.User
	}
	if c.Category == report.GC && c.Context != nil {
		return c.Context.At(goruntime.Locate(c.Context).Caller)
	}
	// Every read and write passes through the same few lines of these packages.
	for _, f := range c.Stack[c.Caller:] {
		if !slices.Contains([]string{"os", "net", "io", "bufio", "crypto/tls", "bytes"}, f.Package()) {
			return f
		}
	}
	return c.At()
}

// scaled returns copies of the charges, each scaled to the given part of its share. Copies that would be too thin to see
// in a flame graph are merged under the standIn stack, which keeps the number of charges bounded.
func (list Charges) scaled(part float64, standIn callstack.Stack) (parts Charges) {
	const thinnest = 0.0002
	thin := map[goruntime.Detail]*Charge{}
	for _, whole := range list {
		share := whole.Share * part
		if share >= thinnest {
			c := *whole
			c.Share = share
			parts = append(parts, &c)
			continue
		}
		merged := thin[whole.Detail]
		if merged == nil {
			merged = &Charge{Category: whole.Category, Class: whole.Class, Stack: standIn, Family: whole.Family}
			merged.Caller = len(standIn)
			thin[whole.Detail] = merged
			parts = append(parts, merged)
		}
		merged.Share += share
		merged.When.add(whole.When.fractions(), share)
	}
	return parts
}
