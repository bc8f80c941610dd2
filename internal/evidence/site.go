package evidence

import (
	"hash/maphash"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// A Site is a call stack. Equal sites are the same pointer, so they can be
// compared and used as keys, whichever segments they are in.
type Site struct {
	Stack callstack.Stack
	// For is the site that the goroutine was working for. It is recorded only
	// for a stack with no frame of the user's, in a segment that has causes.
	For *Site

	// Op is the scheduling operation in the stack, and Via its outermost function, such as "time.After".
	Op  goruntime.Op
	Via string
	// Caller indexes the frame that called the operation. It is the stack's length if there is none.
	Caller int
	// Class says what a CPU sample with this stack was doing.
	Class goruntime.Class

	// number stands in for the site while a segment is being stored.
	number int
}

// A siteKey names a site by a hash of its stack. Two hashes of 64 bits make a collision too unlikely to matter.
type siteKey struct {
	hashes [2]uint64
	behalf *Site
}

// interned holds the sites that are in use. As in package unique, an entry goes when nothing refers to it.
var interned = struct {
	sync.Mutex
	seeds [2]maphash.Seed
	sites map[siteKey]weak.Pointer[Site]
}{
	seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
	sites: map[siteKey]weak.Pointer[Site]{},
}

// NewSite returns the site of a stack that ran for another site, which may be nil.
// An empty stack has no site, and gives nil. The caller must not change the stack afterwards.
func NewSite(stack callstack.Stack, behalf *Site) *Site {
	if len(stack) == 0 {
		return nil
	}
	text := stack.Key()
	key := siteKey{behalf: behalf}
	for i, seed := range interned.seeds {
		key.hashes[i] = maphash.String(seed, text)
	}

	interned.Lock()
	defer interned.Unlock()
	if site := interned.sites[key].Value(); site != nil {
		return site
	}
	located := goruntime.Locate(stack)
	site := &Site{
		Stack: slices.Clip(stack), For: behalf,
		Op: located.Op, Via: located.Via, Caller: located.Caller,
		Class: goruntime.Classify(stack),
	}
	interned.sites[key] = weak.Make(site)
	runtime.AddCleanup(site, forgetSite, key)
	return site
}

func forgetSite(key siteKey) {
	interned.Lock()
	defer interned.Unlock()
	// An equal site may have been made since the old one died.
	if interned.sites[key].Value() == nil {
		delete(interned.sites, key)
	}
}

// Frames returns the site's stack. It is nil for a nil site.
func (s *Site) Frames() callstack.Stack {
	if s == nil {
		return nil
	}
	return s.Stack
}

// At returns the frame that called the operation, or the zero Frame.
func (s *Site) At() callstack.Frame {
	if s == nil {
		return callstack.Frame{}
	}
	return s.Stack.At(s.Caller)
}

// IsProgram reports whether the site is the program's own doing, and not the collector's or the capture's.
func (s *Site) IsProgram() bool {
	return s != nil && !s.Class.GC && !s.Class.Capture
}

// EachSite calls visit with the address of every field of the segment that refers to a site, and is not nil.
func (s *Segment) EachSite(visit func(site **Site)) {
	each := func(fields ...**Site) {
		for _, field := range fields {
			if *field != nil {
				visit(field)
			}
		}
	}
	eachInFlows := func(flows []Flow) {
		for i := range flows {
			f := &flows[i]
			each(&f.At, &f.By, &f.Family.Start, &f.ByFamily.Start)
		}
	}
	for i := range s.Samples {
		sample := &s.Samples[i]
		each(&sample.Site, &sample.For, &sample.Blame, &sample.Family.Start)
	}
	eachInFlows(s.Flows)
	for i := range s.Uses {
		use := &s.Uses[i]
		each(&use.Site, &use.Channel, &use.After)
	}
	for i := range s.Lives {
		each(&s.Lives[i].Family.Start)
	}
	for i := range s.Stops {
		each(&s.Stops[i].Site)
	}
	for i := range s.Timelines {
		s.Timelines[i].eachSite(each)
	}
	if s.Schedule != nil {
		eachInFlows(s.Schedule.Partial)
		for i := range s.Schedule.Families {
			each(&s.Schedule.Families[i].Family.Start)
		}
	}
	if s.Census != nil {
		for i := range s.Census.Groups {
			group := &s.Census.Groups[i]
			each(&group.Site, &group.Family.Start)
		}
	}
	if s.Heap != nil {
		for i := range s.Heap.Allocations {
			each(&s.Heap.Allocations[i].Site)
		}
	}
}
