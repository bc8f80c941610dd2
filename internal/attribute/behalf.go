package attribute

// This file alone decides which of the user's lines a goroutine works for.
//
// A stack that has a frame of the user's works for that frame. A goroutine that
// lives wholly in a library works for whoever gives it work: the goroutine that
// wakes it, if goroutines end most of its waits, and otherwise the one that started
// it. The stack that it works for is called its "behalf" stack in this package.
// The probe records that stack for each goroutine, in evidence.Site.For.
// For other evidence it is inferred here, for a whole family at once.

import (
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// maxHops is how many wake-ups or starts are followed back in search of a line of the user's.
const maxHops = 8

// WorksFor returns the frames of the user's code that a site is in or works for, the innermost first.
func (b *Bill) WorksFor(site *evidence.Site) callstack.Stack {
	stack := site.Frames()
	if b.userOf(site).IsZero() {
		stack = b.behalfOfStack(site)
	}
	return b.Owners.UserFrames(stack)
}

// LineOf returns the user's line that a family's goroutine at a site works for, or else the library's line.
func (b *Bill) LineOf(site *evidence.Site, family evidence.Family) callstack.Frame {
	if user := b.Owners.NearestUser(b.behalfOf(site, b.FamilyOf(family))); !user.IsZero() {
		return user
	}
	return site.At()
}

// userOf returns the innermost frame of the user's on a site's own stack, or the zero Frame.
func (b *Bill) userOf(site *evidence.Site) callstack.Frame {
	user, known := b.users[site]
	if !known {
		user = b.Owners.NearestUser(site.Frames())
		b.users[site] = user
	}
	return user
}

// behalfOf returns the stack on whose behalf a goroutine runs at a site, or nil. That is the site's own stack if it has
// the user's code on it, or else the one that was recorded or inferred. The family may be nil.
func (b *Bill) behalfOf(site *evidence.Site, family *Family) callstack.Stack {
	switch {
	case !b.userOf(site).IsZero():
		return site.Stack[min(site.Caller, len(site.Stack)):]
	case site != nil && site.For != nil:
		return site.For.Stack
	case family != nil:
		return family.behalf
	}
	return nil
}

// behalfOfStack is behalfOf for a site whose goroutine is known only by its stack, as in a heap profile.
func (b *Bill) behalfOfStack(site *evidence.Site) callstack.Stack {
	function := goruntime.Entry(site.Frames())
	if function == "" {
		return nil
	}
	if behalf := b.behalfOf(site, b.families[familyKey{function: function}]); behalf != nil {
		return behalf
	}
	if sample := b.recordedBehalf[function]; sample != nil {
		return sample.Context
	}
	return nil
}

// noteRecordedBehalf remembers what a sample's goroutine worked for, for the other stacks of its function.
func (b *Bill) noteRecordedBehalf(c *Charge) {
	function := goruntime.Entry(c.Stack)
	if best := b.recordedBehalf[function]; best == nil || c.Share > best.Share {
		b.recordedBehalf[function] = c
	}
}

// inferBehalf finds the user's stack that each family mostly works for. It skips those whose function is unknown.
func (b *Bill) inferBehalf() {
	servesWakers := b.familiesThatServeWakers()
	followChains := func(fallBackOnStart bool) {
		for range maxHops {
			// The busiest flow comes first, so the usual waker wins.
			for _, f := range b.Flows {
				if waiter := b.families[familyKey{function: f.Family.Function}]; servesWakers[waiter] && givesWork(f) {
					b.inherit(waiter, b.behalfOf(f.By, b.families[familyKey{function: f.ByFamily.Function}]))
				}
			}
			for _, family := range b.Families {
				if fallBackOnStart || !servesWakers[family] {
					b.inherit(family, b.behalfOfStart(family.described))
				}
			}
		}
	}
	followChains(false)
	// A family whose wakers lead to no line of the user's works for its starter after all.
	followChains(true)
}

// inherit sets what a family works for, unless that is known already.
func (b *Bill) inherit(family *Family, behalf callstack.Stack) {
	if family.behalf == nil && family.Function != "" {
		family.behalf = behalf
	}
}

// behalfOfStart returns the stack that ran the go statement, or set the timer, that starts some goroutines.
func (b *Bill) behalfOfStart(described evidence.Family) callstack.Stack {
	if described.ByTimer && described.Start == nil {
		return b.timerSetterOf(described.Function).Frames()
	}
	return b.behalfOf(described.Start, b.parentOf(described))
}

// familiesThatServeWakers returns the families most of whose waits end when another goroutine gives them work.
func (b *Bill) familiesThatServeWakers() map[*Family]bool {
	waits := map[*Family]int64{}
	given := map[*Family]int64{}
	for _, f := range b.Flows {
		if f.Family.Function == "" || !f.Kind.IsWakeUp() || f.Op == goruntime.Lock {
			continue
		}
		family := b.FamilyOf(f.Family)
		waits[family] += f.Count
		// A wake-up inside the user's handler must not change the owner of the server's goroutine.
		if givesWork(f) && b.userOf(f.At).IsZero() {
			given[family] += f.Count
		}
	}
	serves := map[*Family]bool{}
	for family, count := range given {
		serves[family] = 2*count > waits[family]
	}
	return serves
}

// givesWork reports whether a flow's waker is known to have handed something over. Freeing a lock does not count.
func givesWork(f *Flow) bool {
	handsOver := f.Op != goruntime.Lock && f.Op != goruntime.OtherWait
	return f.Kind == evidence.Woken && handsOver && f.ByFamily.Function != "" && f.By.IsProgram() && f.Count > f.Guessed
}
