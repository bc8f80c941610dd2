package delay

import (
	"strconv"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/source"
)

const ms = time.Millisecond

// site makes a stack from names, the innermost first. Those of package main end in their line, as in "main.f:12".
func site(names string) *evidence.Site {
	var stack callstack.Stack
	for name := range strings.FieldsSeq(names) {
		name, line, isUsers := strings.Cut(name, ":")
		f := callstack.Frame{Func: name, File: "/app/main.go", Line: 1}
		if isUsers {
			f.Line, _ = strconv.Atoi(line)
		} else {
			f.File = "/usr/local/go/src/" + f.Package() + "/file.go"
		}
		stack = append(stack, f)
	}
	return evidence.NewSite(stack, nil)
}

func span(began, length time.Duration) evidence.Span {
	return evidence.Span{Began: began, Ended: began + length}
}

// A scenario is an invented recording of a process with two Ps.
type scenario struct {
	evidence.Timeline
	program    capture.Program
	inlet      *evidence.Site
	goroutines uint64
	flows      []evidence.Flow
	wakes      evidence.Table[*evidence.Site, evidence.Wakes]
}

// server makes a scenario in which a socket brings a request each millisecond.
func server(length time.Duration) *scenario {
	s := &scenario{Timeline: evidence.Timeline{Span: span(0, length), Procs: 2, Sampled: true}}
	s.inlet = site("runtime.gopark internal/poll.(*FD).Read net.(*conn).Read main.serve:10")
	s.At(s.inlet).AddRun(float64(length/ms), 50*time.Microsecond, false)
	s.At(s.inlet).AddSockets(float64(length/ms), 0)
	return s
}

// At returns the counts of a site.
func (s *scenario) At(site *evidence.Site) *evidence.Wakes {
	wakes := s.wakes.Row(site, evidence.Wakes{Site: site})
	s.Wakes = s.wakes.Rows
	return wakes
}

// everySecond repeats an event of some length.
func (s *scenario) everySecond(length time.Duration, event func(evidence.Span)) {
	for at := 500 * ms; at < s.Length(); at += time.Second {
		event(span(at, length))
	}
}

// hold makes each request that arrives during a span wait until it ends.
func (s *scenario) hold(during evidence.Span, h evidence.Holdup) {
	for at := during.Began; at <= during.Ended-evidence.LongWait; at += ms {
		s.goroutines++
		h.Span, h.Count, h.Goroutine, h.Root = evidence.Span{Began: at, Ended: during.Ended}, 1, s.goroutines, s.inlet
		s.Holdups = append(s.Holdups, h)
	}
}

func (s *scenario) queue(during evidence.Span) { s.hold(during, evidence.Holdup{Site: s.inlet}) }

func (s *scenario) lock(during evidence.Span, release *evidence.Site) {
	s.hold(during, evidence.Holdup{Kind: evidence.OnLock, Site: waitForLock, By: release, Waker: 1 << 40})
}

var waitForLock = site("sync.(*Mutex).Lock main.serve:11")

// fill keeps some Ps busy for a span, with goroutines that each run for the same time.
func (s *scenario) fill(during evidence.Span, procs int, each time.Duration, turn evidence.Turn) {
	for at := during.Began; at < during.Ended; at += each {
		for turn.Proc = range procs {
			s.goroutines++
			turn.Span, turn.Goroutine, turn.Ran = span(at, each), s.goroutines, each
			s.Turns = append(s.Turns, turn)
		}
	}
}

func (s *scenario) diagnose() (report.Latency, []*rules.Finding) {
	finder := source.NewFinder(source.NewOwners(nil), nil, map[string]map[int]string{"/app/main.go": {
		40: "func reload() {", 41: "\tmu.Lock()", 42: "\tfetch()", 43: "\tmu.Unlock()", 44: "\tcancel()",
	}})
	segment := &evidence.Segment{End: s.Length(), Watched: s.Length(), Flows: s.flows, Timelines: []evidence.Timeline{s.Timeline}}
	return Diagnose(Subject{
		Subject: &rules.Subject{Bill: attribute.New(evidence.Segments{segment}, finder), Program: s.program},
		Locate: func(f callstack.Frame) report.Location {
			return report.Location{File: f.File, Display: f.File, Line: f.Line, Func: f.Func}
		},
	})
}
