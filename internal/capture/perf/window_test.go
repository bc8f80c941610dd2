package perf

import (
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

const µs = time.Microsecond

// at makes a goroutine's stack. Only package main is the user's.
func at(funcs ...string) *stack {
	s := new(stack)
	for _, name := range funcs {
		f := callstack.Frame{Func: name, File: "/app/main.go", Line: 1}
		if pkg := f.Package(); pkg == "lib" {
			f.File = "/go/pkg/mod/example.com/lib@v1.0.0/lib.go"
		} else if pkg != "main" {
			f.File = "/usr/local/go/src/" + pkg + "/file.go"
		}
		s.Stack = append(s.Stack, f)
	}
	s.Class, s.start, s.entry = goruntime.Classify(s.Stack), s.Root(), s.Root().Func
	return s
}

// play puts events on one thread 10 µs apart, which is then what a hit costs. An event's own time delays it further.
func play(events ...event) *evidence.Segment {
	var w window
	for _, e := range events {
		w.to += e.at + 10*µs
		e.at = w.to
		w.events = append(w.events, e)
	}
	o := new(observed)
	o.addWindow(w)
	return o.segments(totals{})[0]
}

func TestAWaitIsFollowedFromItsWakeUpToTheNext(t *testing.T) {
	parked := at("runtime.gopark", "runtime.chanrecv", "lib.loop")
	// A goroutine leaves its thread at one line of the runtime, and comes back at another.
	leaving := at("runtime.gopark", "runtime.chanrecv", "lib.loop")
	leaving.Stack[0].Line++
	r := play(
		event{kind: readied, g: 7, stack: at("runtime.ready", "runtime.chansend", "lib.Put", "main.save", "main.serve")},
		event{kind: left, stack: at("runtime.gopark", "runtime.chanrecv", "lib.Put", "main.save", "main.serve")},
		event{kind: resumed, g: 7, stack: parked},
		event{kind: left, at: 3 * µs, stack: leaving},
	)
	f := r.Flows[0]
	if len(r.Flows) != 1 || f.Kind != evidence.Woken || f.Run.Mean() != 3*µs || f.Futile != f.Count {
		t.Errorf("%+v", r.Flows)
	}
	if f.Family.Function != "lib.loop" || f.ByFamily.Function != "main.serve" || f.By.At().Func != "lib.Put" {
		t.Errorf("%+v", f.Edge)
	}
	// Of the window's 43 µs, the hits took 30.
	if r.Watched != longestWindow || f.Count != int64(longestWindow/(13*µs)) {
		t.Errorf("%d waits in %s", f.Count, r.Watched)
	}
}

func TestBurstOfTicksIsNotTakenForHandOffs(t *testing.T) {
	tick, parked := at("runtime.ready", "runtime.chansend", "time.sendTime", "runtime.(*timers).run", "runtime.schedule"), at("runtime.gopark", "runtime.selectgo", "main.poll")
	r := play(event{kind: resumed, g: 1, stack: parked}, event{kind: left, stack: parked}, event{kind: readied, g: 2, stack: tick}, event{kind: readied, g: 3, stack: tick})
	if len(r.Flows) != 1 || r.Flows[0].Kind != evidence.Timer {
		t.Errorf("%+v", r.Flows)
	}
}

func TestLifeSumsItsRuns(t *testing.T) {
	fresh, parked := at("main.job"), at("runtime.gopark", "runtime.chansend", "main.job")
	fresh.isNew = true
	r := play(
		event{kind: readied, g: 1, stack: at("runtime.newproc", "main.start")},
		event{kind: resumed, g: 1, stack: fresh},
		event{kind: left, at: 2 * µs, stack: parked},
		event{kind: resumed, g: 1, stack: parked},
		event{kind: left, at: 5 * µs, stack: at("runtime.mcall", "runtime.goexit1")},
	)
	if len(r.Lives) != 1 || r.Lives[0].Ran.Mean() != 7*µs || r.Lives[0].Family.Start.At().Func != "main.start" {
		t.Errorf("%+v", r.Lives)
	}
}

func TestOnlyACallThatSleptHasALength(t *testing.T) {
	call := event{kind: called, stack: at("runtime.reentersyscall", "syscall.Read", "main.read")}
	r := play(call, event{kind: threadPreempted}, event{kind: threadRan}, call, event{kind: threadSlept}, event{kind: threadRan, at: 80 * µs})
	if f := r.Flows[0]; f.Run.Mean() != 50*µs || 2*f.Slow != f.Count {
		t.Errorf("%+v", r.Flows)
	}
}
