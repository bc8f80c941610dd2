// Package evidencetest builds evidence by hand, for tests of the bill and the rules.
package evidencetest

import (
	"strconv"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/read/profiles"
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

// A Scene is a run in phases of one second, each with a profile and a trace.
type Scene struct {
	read.Evidence
	stacks   map[string]*exectrace.Stack
	families map[string]*exectrace.Family
}

// New returns a scene on two CPUs, in its first phase.
func New() *Scene {
	s := &Scene{stacks: map[string]*exectrace.Stack{}, families: map[string]*exectrace.Family{}}
	s.Program.CPUs = 2
	return s.NextPhase()
}

// NextPhase begins another second.
func (s *Scene) NextPhase() *Scene {
	start := time.Duration(len(s.Profiles)) * time.Second
	w := capture.Window{Start: start, End: start + time.Second, Before: &capture.Usage{}, After: &capture.Usage{}}
	s.Profiles = append(s.Profiles, read.Profile{Window: w, CPU: &profiles.CPU{Duration: time.Second}})
	s.Traces = append(s.Traces, read.Trace{Window: w, Summary: &exectrace.Summary{
		Span: time.Second, GOMAXPROCS: 2,
		Edges: map[exectrace.Edge]*exectrace.Stats{}, Families: map[*exectrace.Family]*exectrace.Census{},
	}})
	return s
}

// Trace returns the current phase's trace.
func (s *Scene) Trace() *exectrace.Summary { return s.Traces[len(s.Traces)-1].Summary }

// CPU spends a percentage of the phase's one CPU-second under a stack.
func (s *Scene) CPU(percent int, stack string) *Scene {
	p := s.Profiles[len(s.Profiles)-1].CPU
	p.Samples = append(p.Samples, profiles.CPUSample{Stack: Stack(stack), Count: int64(10 * percent), Time: time.Duration(percent) * 10 * time.Millisecond})
	return s
}

// Heap records timers or other objects of 100 bytes that a stack has made.
func (s *Scene) Heap(made, live int64, stack string) *Scene {
	if len(s.Heaps) == 0 {
		s.Heaps = []read.Heap{{}}
	}
	sample := profiles.HeapSample{Stack: Stack(stack), Objects: made, Bytes: 100 * made, LiveObjects: live, LiveBytes: 100 * live}
	s.Heaps[0].Samples = append(s.Heaps[0].Samples, sample)
	return s
}

func (s *Scene) stack(words string) *exectrace.Stack {
	if s.stacks[words] == nil && words != "" {
		frames := Stack(words)
		s.stacks[words] = &exectrace.Stack{Frames: frames, Class: goruntime.Locate(frames)}
	}
	return s.stacks[words]
}

// Family returns the goroutines that run a function.
func (s *Scene) Family(entry string) *exectrace.Family {
	if s.families[entry] == nil {
		s.families[entry] = &exectrace.Family{Entry: entry}
	}
	return s.families[entry]
}

// Events are alike events on one edge.
type Events struct {
	Kind exectrace.Kind
	// At is where the goroutine waited, and By where it was readied or started.
	At, By string
	// Entry is the function of a goroutine that is started.
	Entry string
	// Run is how long each then ran.
	Run time.Duration
	exectrace.Stats
}

// Saw adds events to the current phase's trace.
func (s *Scene) Saw(e Events) *Scene {
	edge := exectrace.Edge{Kind: e.Kind, At: s.stack(e.At), By: s.stack(e.By)}
	if edge.By != nil {
		edge.ByFamily = s.Family(goruntime.Entry(edge.By.Frames))
	}
	if e.Kind == exectrace.Created {
		edge.Op, edge.Family = goruntime.Go, s.Family(e.Entry)
		edge.Family.Creator, edge.Family.Parent, edge.Family.Callback = edge.By, edge.ByFamily, edge.By == nil
	} else {
		edge.Op, edge.Family = edge.At.Op, s.Family(goruntime.Entry(edge.At.Frames))
	}
	if e.Kind == exectrace.Syscall {
		edge.Op = goruntime.Syscall
	}
	stats := e.Stats
	for range stats.Count {
		stats.Run.Add(e.Run)
	}
	census := s.Census(edge.Family.Entry)
	census.Run += stats.Run.Total
	if e.Kind == exectrace.Created {
		census.Created += stats.Count
		census.Life.Merge(&stats.Run)
	}
	s.Trace().Edges[edge] = &stats
	return s
}

// Census returns the current phase's counts of the goroutines that run a function.
func (s *Scene) Census(entry string) *exectrace.Census {
	families, family := s.Trace().Families, s.Family(entry)
	if families[family] == nil {
		families[family] = new(exectrace.Census)
	}
	return families[family]
}
