package perf

import (
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture/recording"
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
func play(events ...event) *recording.Builder {
	var w window
	for _, e := range events {
		w.to += e.at + 10*µs
		e.at = w.to
		w.events = append(w.events, e)
	}
	o := new(observed)
	o.addWindow(w)
	return o.recording(nil, 0)
}

func outermost(r *recording.Builder, id recording.ID) string {
	if frames := r.Sites[id].Frames; len(frames) > 0 {
		return r.Frames[frames[len(frames)-1]].Func
	}
	return ""
}

func TestLibraryGoroutineWorksForItsWaker(t *testing.T) {
	parked := at("runtime.gopark", "runtime.chanrecv", "lib.loop")
	r := play(
		event{kind: readied, g: 7, stack: at("runtime.ready", "runtime.chansend", "lib.Put", "main.save", "main.serve")},
		event{kind: left, stack: at("runtime.gopark", "runtime.chanrecv", "lib.Put", "main.save", "main.serve")},
		event{kind: resumed, g: 7, stack: parked},
		event{kind: left, at: 3 * µs, stack: parked},
	)
	w := r.Waits[0]
	if len(r.Waits) != 1 || w.End != recording.Woken || w.Ran != 3*µs || w.Next != w.Site || w.WokeOthers {
		t.Errorf("%+v", r.Waits)
	}
	if by, behalf := outermost(r, w.By), outermost(r, r.Sites[w.Site].For); by != "main.save" || behalf != "main.save" {
		t.Errorf("woken by %q, working for %q", by, behalf)
	}
	// Of the window's 43 µs, the hits took 30.
	if r.Watched != longestWindow || w.Count != int64(longestWindow/(13*µs)) {
		t.Errorf("%d waits in %s", w.Count, r.Watched)
	}
}

func TestBurstOfTicksIsNotTakenForHandOffs(t *testing.T) {
	tick, parked := at("runtime.ready", "runtime.chansend", "time.sendTime", "runtime.(*timers).run", "runtime.schedule"), at("runtime.gopark", "runtime.selectgo", "main.poll")
	r := play(event{kind: resumed, g: 1, stack: parked}, event{kind: left, stack: parked}, event{kind: readied, g: 2, stack: tick}, event{kind: readied, g: 3, stack: tick})
	if len(r.Waits) != 1 || r.Waits[0].End != recording.Timer {
		t.Errorf("%+v", r.Waits)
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
	if len(r.Lives) != 1 || r.Lives[0].Ran != 7*µs || r.Lives[0].Waits != 1 || outermost(r, r.Lives[0].Born) != "main.start" {
		t.Errorf("%+v", r.Lives)
	}
}

func TestOnlyACallThatSleptHasALength(t *testing.T) {
	call := event{kind: called, stack: at("runtime.reentersyscall", "syscall.Read", "main.read")}
	r := play(call, event{kind: threadPreempted}, event{kind: threadRan}, call, event{kind: threadSlept}, event{kind: threadRan, at: 80 * µs})
	if len(r.Waits) != 2 || r.Waits[0].Ran != 0 || r.Waits[1].Ran != 100*µs {
		t.Errorf("%+v", r.Waits)
	}
}
