// Package evidencetest builds evidence by hand, for tests of the bill and the rules.
package evidencetest

import (
	"strconv"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// Stack reads "function:line" words from the leaf outwards. A leading dot
// stands for "runtime.", package main is the user's, and a package with a dot in
// its path is a dependency.
func Stack(words string) (stack callstack.Stack) {
	for word := range strings.FieldsSeq(words) {
		name, number, _ := strings.Cut(word, ":")
		if name[0] == '.' {
			name = "runtime" + name
		}
		f := callstack.Frame{Func: name}
		f.Line, _ = strconv.Atoi(number)
		switch pkg := f.Package(); {
		case pkg == "main":
			f.File = "/app/main.go"
		case strings.Contains(pkg, "."):
			f.File = "/go/pkg/mod/" + pkg + "@v1.0.0/lib.go"
		default:
			f.File = "/go/src/" + pkg + "/lib.go"
		}
		stack = append(stack, f)
	}
	return stack
}

// Site returns the site of the stack that some words describe, or nil for no words.
func Site(words string) *evidence.Site { return evidence.NewSite(Stack(words), nil) }

// A Scene is a run in phases of one second, each of which is a segment.
type Scene struct {
	Segments evidence.Segments
	families map[string]evidence.Family
}

// New returns a scene with two Ps, in its first phase.
func New() *Scene {
	s := &Scene{families: map[string]evidence.Family{}}
	return s.NextPhase()
}

// NextPhase begins another second.
func (s *Scene) NextPhase() *Scene {
	start := time.Duration(len(s.Segments)) * time.Second
	s.Segments = append(s.Segments, &evidence.Segment{
		Start: start, End: start + time.Second, Sampled: time.Second, Watched: time.Second,
		Counters: evidence.Counters{Span: time.Second}, Gauges: evidence.Gauges{GOMAXPROCS: 2},
	})
	return s
}

// Phase returns the current phase's segment.
func (s *Scene) Phase() *evidence.Segment { return s.Segments[len(s.Segments)-1] }

// CPU spends a percentage of one CPU's time in the phase under a stack.
func (s *Scene) CPU(percent int, stack string) *Scene {
	site := Site(stack)
	s.Phase().Samples = append(s.Phase().Samples, evidence.Sample{
		Circumstances: evidence.Circumstances{Site: site, Family: evidence.Family{Function: goruntime.Entry(site.Stack)}},
		Weight:        evidence.WeightOf(time.Duration(percent)*10*time.Millisecond, int64(10*percent)),
	})
	return s
}

// Heap records objects of 100 bytes that a stack has made in the phase, and those that it keeps alive.
func (s *Scene) Heap(made, live int64, stack string) *Scene {
	const size = 100
	if s.Phase().Heap == nil {
		s.Phase().Heap = new(evidence.Heap)
	}
	heap := s.Phase().Heap
	heap.Allocations = append(heap.Allocations, evidence.Allocation{
		Site: Site(stack), Objects: made, Bytes: size * made, LiveObjects: live, LiveBytes: size * live,
	})
	return s
}

// Alive records how many goroutines run a function at the end of the phase.
func (s *Scene) Alive(function string, n int64) *Scene {
	if s.Phase().Census == nil {
		s.Phase().Census = &evidence.Census{At: s.Phase().End}
	}
	census := s.Phase().Census
	census.Groups = append(census.Groups, evidence.Group{Family: s.family(function), Alive: n})
	return s
}

func (s *Scene) family(function string) evidence.Family {
	family := s.families[function]
	family.Function = function
	return family
}

// Events are alike events on one edge.
type Events struct {
	Kind evidence.Kind
	// At is where the goroutine waited, and By where it was readied or started.
	At, By string
	// Entry is the function of a goroutine that is started.
	Entry string
	// Run is how long each then ran.
	Run time.Duration
	evidence.Stats
}

// Saw adds events to the current phase.
func (s *Scene) Saw(e Events) *Scene {
	flow := evidence.Flow{Edge: evidence.Edge{Kind: e.Kind, At: Site(e.At), By: Site(e.By)}, Stats: e.Stats}
	flow.Run.AddN(e.Run, e.Count)
	if flow.By != nil && e.Kind != evidence.Timer {
		flow.ByFamily = s.family(goruntime.Entry(flow.By.Stack))
	}
	switch e.Kind {
	case evidence.Created:
		s.families[e.Entry] = evidence.Family{Start: flow.By, Parent: flow.ByFamily.Function, ByTimer: flow.By == nil}
		flow.Op = goruntime.Go
		flow.Family = s.family(e.Entry)
		s.Phase().Lives = append(s.Phase().Lives, evidence.Lives{Family: flow.Family, Ran: flow.Run})
	case evidence.Syscall:
		flow.Op = goruntime.Syscall
		flow.Family = s.family(goruntime.Entry(flow.At.Stack))
	default:
		flow.Op = flow.At.Op
		flow.Family = s.family(goruntime.Entry(flow.At.Stack))
	}
	s.Phase().Flows = append(s.Phase().Flows, flow)
	return s
}
