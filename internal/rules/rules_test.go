package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/evidence/evidencetest"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/source"
)

// A scene is evidence, and the program that it is of.
type scene struct {
	*evidencetest.Scene
	Program capture.Program
}

type (
	events = evidencetest.Events
	stats  = evidence.Stats
)

const (
	parking = ".schedule .park_m .mcall"
	exiting = ".schedule .goexit0 .mcall"
	timers  = ".(*timers).run .schedule .park_m .mcall"
	work    = "main.compute:99 main.other:98"

	csvFlush = "bufio.(*Writer).Flush:3 encoding/csv.(*Writer).Flush:4"

	fine   = 400 * time.Nanosecond
	coarse = 300 * time.Microsecond
)

func handOff(s *scene, run time.Duration) *scene {
	const send, receive = ".chansend1 main.produce:10", ".chanrecv1 main.consume:20"
	s.CPU(12, ".gopark "+send).CPU(18, ".gopark "+receive).CPU(20, parking)
	n := min(20_000, int64(250*time.Millisecond/run))
	s.Saw(events{At: send, By: receive, Run: run, Stats: stats{Count: n}})
	s.Saw(events{At: receive, By: send, Run: run, Stats: stats{Count: n}})
	return s
}

func spawn(s *scene, start string, life time.Duration) *scene {
	s.CPU(15, ".newproc "+start).CPU(10, exiting)
	s.Saw(events{Kind: evidence.Created, By: start, Entry: "main.job", Run: life, Stats: stats{Count: 20_000}})
	return s
}

// awaitClose starts goroutines that each wait so long for a channel to be closed.
func awaitClose(s *scene, each time.Duration) {
	const receive, closing = ".chanrecv1 main.job:31", ".closechan main.main:40"
	spawn(s, "main.main:30", fine).CPU(1, ".goready "+closing).CPU(74, work)
	waiting := evidence.Waiting{Time: 20_000 * each, Ended: 20_000}
	s.Saw(events{At: receive, By: closing, Run: fine, Stats: stats{Count: 20_000, Waiting: waiting}})
}

func tick(s *scene, at string, run time.Duration) *scene {
	s.CPU(20, timers).CPU(20, parking).CPU(60, work)
	s.Saw(events{Kind: evidence.Timer, At: at, Run: run, Stats: stats{Count: 20_000, Futile: 19_900}})
	return s
}

func wakeAll(s *scene, via string, run time.Duration) {
	const wait = "sync.(*Cond).Wait main.take:20"
	s.CPU(20, ".gopark "+wait).CPU(10, ".goready "+via+" main.put:10").CPU(20, parking).CPU(50, work)
	n := min(20_000, int64(500*time.Millisecond/run))
	s.Saw(events{At: wait, By: via + " main.put:10", Run: run, Stats: stats{Count: n, Ahead: 24 * n, Futile: n - n/50}})
}

func blockingRead(s *scene, switches int64) {
	const call = "syscall.Syscall syscall.read os.(*File).read:5 main.ask:30"
	s.CPU(70, call).CPU(30, work)
	s.Saw(events{Kind: evidence.Syscall, At: call, Run: 30 * time.Microsecond, Stats: stats{Count: 100_000, Slow: 90_000}})
	s.Phase().Counters.ThreadSleeps = switches
}

func serve(s *scene) *scene {
	s.Saw(events{Kind: evidence.Polled, At: "internal/poll.(*pollDesc).wait main.serve:5", Run: fine, Stats: stats{Count: 20_000, ProcStarts: 20_000}})
	return s
}

func tickers(s *scene, alive ...int64) {
	for i, n := range alive {
		if i > 0 {
			s.NextPhase()
		}
		s.Saw(events{Kind: evidence.Created, By: "main.open:30 main.main:1", Entry: "main.keepAlive", Stats: stats{Count: 100}})
		tick(s, ".selectgo main.keepAlive:40", fine).Alive("main.keepAlive", n)
	}
}

// looseTickers is one trace file, and goroutine profiles taken so far apart, or at no known time.
func looseTickers(s *scene, apart time.Duration, alive ...int64) {
	tickers(s, alive[0])
	s.Phase().Census = nil
	for i, n := range alive {
		group := evidence.Group{Family: evidence.Family{Function: "main.keepAlive"}, Alive: n}
		census := &evidence.Census{At: time.Duration(i+1) * apart, Groups: []evidence.Group{group}}
		s.Segments = append(s.Segments, &evidence.Segment{Census: census})
	}
}

// Each case wants its findings as "rule:line", best first. A look-alike stands after its fault.
var cases = []struct {
	name  string
	build func(*scene)
	want  string
}{
	{"both ends of a channel are one finding", func(s *scene) { handOff(s, fine).CPU(50, work) }, "chatty-channel:10"},
	{"coarse items are worth their hand-off", func(s *scene) { handOff(s, coarse).CPU(50, work) }, ""},
	{"a buffer filled by one goroutine and drained by others", func(s *scene) {
		s.CPU(10, ".chansend1 main.main:10").CPU(30, ".chanrecv2 main.worker:20").CPU(60, work)
	}, "chatty-channel:10"},
	{"a goroutine's own queue", func(s *scene) {
		s.CPU(15, ".chansend1 main.main:10").CPU(15, ".chanrecv2 main.main:20").CPU(70, work)
	}, ""},
	{"a goroutine for each tiny job", func(s *scene) { spawn(s, "main.main:30", fine).CPU(75, work) }, "tiny-goroutines:30"},
	{"a goroutine for each coarse job", func(s *scene) { spawn(s, "main.main:30", coarse).CPU(75, work) }, ""},
	{"they are there to wait side by side", func(s *scene) {
		waiting := evidence.Waiting{Time: 40 * time.Second, Ended: 20_000}
		spawn(s, "main.main:30", fine).CPU(75, work)
		s.Saw(events{Kind: evidence.Polled, At: "internal/poll.(*pollDesc).wait main.job:31", Run: fine, Stats: stats{Count: 20_000, Waiting: waiting}})
	}, ""},
	{"they wait briefly for a start signal", func(s *scene) { awaitClose(s, time.Millisecond) }, "tiny-goroutines:30"},
	{"they stand by until the end", func(s *scene) { awaitClose(s, time.Second) }, ""},
	{"a library starts them", func(s *scene) { spawn(s, "example.com/each.Go:5 main.main:30", fine).CPU(75, work) }, "tiny-goroutines:30"},
	{"net/http's own goroutines", func(s *scene) { spawn(s, "net/http.(*conn).serve:5 main.main:30", fine).CPU(75, work) }, ""},
	{"a pool's hand-offs are tiny tasks", func(s *scene) {
		const submit, take = ".chansend1 example.com/workerpool.Submit:5 main.main:30", ".chanrecv1 example.com/workerpool.run:9"
		s.CPU(20, ".goready "+submit).CPU(20, parking).CPU(60, work)
		s.Saw(events{At: take, By: submit, Run: fine, Stats: stats{Count: 20_000}})
	}, "tiny-goroutines:30"},
	{"a pool of connections is no pool of workers", func(s *scene) {
		s.CPU(30, "sync.(*Mutex).lockSlow sync.(*Mutex).Lock example.com/pool.Get:5 main.main:30").CPU(70, work)
	}, "lock-contention:30"},
	{"two faults", func(s *scene) { spawn(handOff(s, fine), "main.main:30", fine).CPU(25, work) }, "chatty-channel:10 tiny-goroutines:30"},
	{"the leaking timeout, not the cancelled one", func(s *scene) {
		s.CPU(30, timers).CPU(5, "context.WithDeadlineCause.func2").CPU(59, work)
		s.CPU(2, "context.WithTimeout main.leaks:30").CPU(3, "context.WithTimeout main.cancels:40").CPU(1, "context.(*timerCtx).cancel main.cancels:41")
		s.Heap(1e6, 1e5, "time.AfterFunc context.WithTimeout main.leaks:30").Heap(2e6, 0, "time.AfterFunc context.WithTimeout main.cancels:40")
		s.Saw(events{Kind: evidence.Created, Entry: "context.WithDeadlineCause.func2", Run: fine, Stats: stats{Count: 20_000}})
	}, "timer-leak:30"},
	{"timeouts that pile up before any fires", func(s *scene) {
		s.CPU(15, "context.WithTimeout main.leaks:30").CPU(30, ".gcBgMarkWorker").CPU(55, work)
		s.Heap(1e6, 1e6, "time.AfterFunc context.WithTimeout main.leaks:30")
	}, "timer-leak:30"},
	{"time.After for each item", func(s *scene) {
		s.CPU(25, ".mallocgc time.After main.drain:32").CPU(20, ".selectgo main.drain:30").CPU(55, work)
	}, "timer-churn:32"},
	{"empty ticks", func(s *scene) { tick(s, ".selectgo main.serve:40", fine) }, "polling:40"},
	{"ticks with work to do", func(s *scene) { tick(s, ".selectgo main.serve:40", coarse) }, ""},
	{"a rate limiter's ticks", func(s *scene) { tick(s, ".selectgo example.com/rate.(*Limiter).Wait:5 main.send:40", fine) }, "timer-churn:40"},
	{"ever more tickers", func(s *scene) { tickers(s, 100, 1000, 2000, 3000) }, "goroutine-leak:30"},
	{"a pool that grows with its backlog", func(s *scene) {
		tickers(s, 100, 1000, 2000, 3000)
		s.Saw(events{At: ".chanrecv1 main.keepAlive:41", By: ".chansend1 main.main:2", Run: coarse, Stats: stats{Count: 80_000}})
	}, "polling:40"},
	{"ever more in loose files", func(s *scene) { looseTickers(s, time.Minute, 1000, 2000, 3000) }, "goroutine-leak:30"},
	{"files in no known order", func(s *scene) { looseTickers(s, 0, 1000, 2000, 3000) }, "polling:40"},
	{"a ramp-up is no leak", func(s *scene) { tickers(s, 100, 3000, 3000, 3001) }, "polling:40"},
	{"spinning on Gosched", func(s *scene) {
		s.CPU(60, ".schedule .gosched_m .mcall").CPU(40, work)
		s.Saw(events{Kind: evidence.Yielded, At: ".Gosched main.take:50", Run: fine, Stats: stats{Count: 20_000}})
	}, "busy-loop:50"},
	{"spinning on a select", func(s *scene) { s.CPU(40, ".selectnbrecv main.take:50").CPU(10, "main.take:49").CPU(50, work) }, "busy-loop:50"},
	{"a check for cancellation", func(s *scene) { s.CPU(6, ".selectnbrecv main.take:50").CPU(94, work) }, ""},
	{"yielding between pieces of work", func(s *scene) {
		s.CPU(30, ".schedule .gosched_m .mcall").CPU(70, "main.scan:49")
		s.Saw(events{Kind: evidence.Yielded, At: ".Gosched main.scan:50", Run: fine, Stats: stats{Count: 20_000}})
	}, "needless-yield:50"},
	{"reading the memory statistics", func(s *scene) {
		s.CPU(40, ".stopTheWorld .ReadMemStats main.admit:70").CPU(60, work)
	}, "stop-the-world:70"},
	{"the collector's own stops", func(s *scene) { s.CPU(40, ".stopTheWorldWithSema .gcStart .mallocgc main.admit:70").CPU(60, work) }, "frequent-gc:0"},
	{"a contended lock", func(s *scene) { s.CPU(40, "sync.(*Mutex).lockSlow sync.(*Mutex).Lock main.add:60").CPU(60, work) }, "lock-contention:60"},
	{"a logger whose mutex is nearly always free", func(s *scene) {
		const logs = " sync.(*Mutex).Lock log.(*Logger).output:5 main.add:60"
		s.CPU(1, "sync.(*Mutex).lockSlow"+logs).CPU(30, logs).CPU(90, "log.(*Logger).output:6 main.add:60").CPU(179, work)
	}, ""},
	{"an uncontended lock", func(s *scene) { s.CPU(40, "sync.(*Mutex).Lock main.add:60").CPU(60, work) }, ""},
	{"a herd", func(s *scene) { wakeAll(s, "sync.(*Cond).Broadcast", fine) }, "thundering-herd:10"},
	{"a broadcast that all have work for", func(s *scene) { wakeAll(s, "sync.(*Cond).Broadcast", coarse) }, ""},
	{"quick signals are no herd", func(s *scene) { wakeAll(s, "sync.(*Cond).Signal", fine) }, "chatty-channel:10"},
	{"reads that put threads to sleep", func(s *scene) { blockingRead(s, 100_000) }, "syscall-churn:30"},
	{"reads that are merely large", func(s *scene) { blockingRead(s, 100) }, ""},
	{"a locked thread", func(s *scene) {
		s.CPU(50, ".stoplockedm "+parking).CPU(50, work)
		s.Saw(events{At: ".chanrecv1 main.render:20", By: ".chansend1 main.call:10", Run: fine, Stats: stats{Count: 20_000, Pinned: 20_000}})
	}, "locked-thread:20"},
	{"a locked thread that calls net/http", func(s *scene) {
		s.CPU(50, ".stoplockedm "+parking).CPU(50, work)
		s.Saw(events{At: ".selectgo net/http.roundTrip:5 main.probe:20", By: ".chansend1 net/http.readLoop:6", Run: fine, Stats: stats{Count: 20_000, Pinned: 20_000}})
	}, "locked-thread:20"},
	{"a deadline that the user sets through net/http", func(s *scene) {
		s.CPU(30, "internal/poll.setDeadlineImpl net.(*conn).SetWriteDeadline:4 net/http.(*ResponseController).SetWriteDeadline:5 main.stream:20").CPU(70, work)
	}, "timer-churn:20"},
	{"a deadline that net/http sets itself", func(s *scene) {
		s.CPU(30, "internal/poll.setDeadlineImpl net.(*conn).SetWriteDeadline:4 net/http.(*conn).serve:5").CPU(70, work)
	}, ""},
	{"a timer that sets itself again", func(s *scene) {
		s.CPU(40, timers).CPU(10, "time.AfterFunc main.watch:30").CPU(50, work)
		s.Saw(events{Kind: evidence.Created, Entry: "main.watch", Run: fine, Stats: stats{Count: 20_000}})
	}, "polling:30"},
	{"deep calls on fresh goroutines", func(s *scene) {
		spawn(s, "main.main:30", fine).CPU(45, ".copystack .newstack main.walk:70 main.job:69").CPU(30, work)
	}, "stack-growth:30"},
	{"more Ps than CPUs", func(s *scene) {
		s.CPU(15, ".stealWork "+parking).CPU(15, ".gcBgMarkWorker").CPU(70, work).Phase().Gauges.GOMAXPROCS = 64
	}, "excess-procs:0"},
	{"as many Ps as CPUs", func(s *scene) { s.CPU(15, ".stealWork "+parking).CPU(15, ".gcBgMarkWorker").CPU(70, work) }, ""},
	{"more Ps than the quota", func(s *scene) {
		serve(s).CPU(30, ".stealWork "+parking).CPU(70, work).Phase().Gauges.GOMAXPROCS = 64
		s.Program.CPUs, s.Program.Quota = 64, 2
	}, "excess-procs:0"},
	{"more Ps than the load", func(s *scene) {
		serve(s).CPU(60, ".stealWork "+parking).CPU(40, work).Phase().Gauges.GOMAXPROCS = 64
		s.Program.CPUs = 64
	}, "excess-procs:0"},
	{"a small heap that is collected all the time", func(s *scene) { garbage(s, 1<<20) }, "frequent-gc:0"},
	{"a collector that takes its usual share", func(s *scene) {
		s.CPU(8, marking).CPU(92, work).Heap(1e6, 0, "main.a:1").Heap(1e6, 0, "main.b:2")
	}, ""},
	{"a compressor for each reply", func(s *scene) {
		const build = "compress/flate.NewWriter:5 compress/gzip.(*Writer).Write:6 main.reply:30"
		s.CPU(40, ".mallocgc "+build).CPU(30, marking).CPU(30, work).Heap(1e7, 0, build)
	}, "allocation-churn:30"},
	{"a compressor that is reused", func(s *scene) {
		s.CPU(60, "compress/flate.(*compressor).deflate:5 compress/gzip.(*Writer).Write:6 main.reply:30").CPU(40, work)
	}, ""},
	{"one line that makes all the garbage", func(s *scene) {
		s.CPU(20, ".mallocgc .makeslice main.read:30").CPU(30, marking).CPU(50, work).Heap(1e7, 0, "main.read:30")
	}, "allocation-churn:30"},
	{"one line that builds what the program keeps", func(s *scene) {
		s.CPU(25, ".mallocgc .makeslice main.load:30").CPU(75, work).Heap(1e5, 1e5, "main.load:30")
	}, ""},
	{"millions of live objects", func(s *scene) {
		s.CPU(40, marking).CPU(60, work).Heap(5e6, 5e6, "main.index:30").Heap(1e7, 0, "main.a:1").Heap(1e7, 0, "main.b:2")
	}, "pointer-heavy-heap:30"},
	{"millions of live objects that are seldom marked", func(s *scene) {
		s.CPU(3, marking).CPU(97, work).Heap(5e6, 5e6, "main.index:30")
	}, ""},
	{"a write for each line", func(s *scene) { writes(s, "log.(*Logger).output:4", 400_000) }, "syscall-churn:30"},
	{"writes that a buffer makes", func(s *scene) { writes(s, "bufio.(*Writer).Flush:3 fmt.Fprintf:4", 400_000) }, ""},
	{"a record that is printed piece by piece", func(s *scene) { pieces(s, "fmt.Fprint:4", 10) }, "syscall-churn:30"},
	{"too few pieces", func(s *scene) { pieces(s, "fmt.Fprint:4", 1) }, ""},
	{"pieces that go through a buffer", func(s *scene) { pieces(s, "bufio.(*Writer).Flush:3 fmt.Fprint:4", 10) }, ""},
	{"a flush for each record", func(s *scene) { writes(s, csvFlush, 400_000) }, "syscall-churn:30"},
	{"a flush for each large block", func(s *scene) { writes(s, csvFlush, 5000) }, ""},
	{"a flush for each reply", func(s *scene) {
		writes(s, "internal/poll.(*FD).Write net.(*conn).Write:2 bufio.(*Writer).Flush:3", 400_000)
	}, ""},
	{"a flush before each sync to disk", func(s *scene) {
		writes(s, csvFlush, 400_000)
		s.CPU(10, "syscall.Syscall syscall.Fsync os.(*File).Sync:2 main.record:31")
	}, ""},
	{"a flush of each request to a child, whose reply is read", func(s *scene) {
		writes(s, csvFlush, 400_000)
		s.CPU(20, "syscall.Syscall syscall.read os.(*File).Read:2 bufio.(*Reader).fill:3 main.record:31")
	}, ""},
	{"pieces of a record that is synced to disk", func(s *scene) {
		pieces(s, "fmt.Fprint:4", 10)
		s.CPU(10, "syscall.Syscall syscall.Fsync os.(*File).Sync:2 main.print:45")
	}, ""},
	{"large writes", func(s *scene) { writes(s, "", 5000) }, ""},
	{"a short C call for each item", func(s *scene) {
		s.CPU(20, ".exitsyscall .cgocall main.put:30").CPU(40, ".cgocall main.put:30").CPU(40, work)
	}, "cgo-churn:30"},
	{"long C calls", func(s *scene) {
		s.CPU(1, ".exitsyscall .cgocall main.put:30").CPU(60, ".cgocall main.put:30").CPU(39, work)
	}, ""},
	{"a read lock on two CPUs", func(s *scene) { s.CPU(120, readLock).CPU(80, "main.check:40 main.worker:50") }, "lock-contention:30"},
	{"a read lock on one CPU", func(s *scene) { s.CPU(40, readLock).CPU(60, "main.check:40 main.worker:50") }, ""},
	{"contexts that share a parent", func(s *scene) {
		s.CPU(40, "sync.(*Mutex).lockSlow context.(*cancelCtx).propagateCancel context.WithTimeout main.call:30").CPU(60, work)
	}, "lock-contention:30"},
}

const (
	marking  = ".scanobject .gcDrain .gcBgMarkWorker"
	readLock = "sync/atomic.(*Int32).Add sync.(*RWMutex).RLock main.get:30 main.worker:50"
)

// garbage makes the collector take a third of the CPU, with no one line to blame, in a heap of some size.
func garbage(s *scene, live int64) {
	s.CPU(33, marking).CPU(67, work)
	for line := range 8 {
		s.Heap(1e6, 0, fmt.Sprint("main.parse:", line+1))
	}
	s.Phase().Gauges = evidence.Gauges{GOMAXPROCS: 2, GOGC: 100, LiveHeap: live, HeapGoal: max(2*live, 4<<20)}
}

func writes(s *scene, through string, count int64) {
	call := "syscall.Syscall syscall.write os.(*File).Write:2 " + through + " main.record:30"
	s.CPU(60, call).CPU(40, work)
	s.Saw(events{Kind: evidence.Syscall, At: call, Run: time.Microsecond, Stats: stats{Count: count}})
}

// pieces makes some lines each spend a little on writes, and line 30 the most.
func pieces(s *scene, through string, lines int) {
	const write = "syscall.Syscall syscall.write os.(*File).Write:2 "
	s.CPU(1, write+through+" main.print:30").CPU(99-3*lines, work)
	for i := range lines {
		call := fmt.Sprint(write, through, " main.print:", 30+i)
		s.CPU(3, call).Saw(events{Kind: evidence.Syscall, At: call, Run: time.Microsecond, Stats: stats{Count: 20_000}})
	}
}

func subjectOf(build func(*scene)) *Subject {
	s := &scene{evidencetest.New(), capture.Program{CPUs: 2}}
	build(s)
	return &Subject{Bill: attribute.New(s.Segments, source.NewFinder(source.NewOwners(nil), nil, nil)), Program: s.Program}
}

// diagnose leaves out the leads.
func diagnose(build func(*scene)) []*Finding {
	return slices.DeleteFunc(Diagnose(subjectOf(build), All()), func(f *Finding) bool { return f.Uncertain != "" })
}

func TestRules(t *testing.T) {
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			var got []string
			var total float64
			for _, f := range diagnose(test.build) {
				got, total = append(got, fmt.Sprintf("%s:%d", f.Rule, f.Site.User.Line)), total+f.Saving.Share
				if s := f.Saving; !(0 <= s.Low && s.Low < s.Share && s.Share <= s.High && s.High < 1) || f.Headline == "" || f.Remedy == "" {
					t.Errorf("%s is incomplete: %+v, saving %+v", f.Rule, f.Finding, s)
				}
			}
			if strings.Join(got, " ") != test.want || total >= 1 {
				t.Errorf("got %q saving %.2f in all, want %q", got, total, test.want)
			}
		})
	}
}

func TestEveryRuleHasACase(t *testing.T) {
	fired := map[string]bool{}
	for _, test := range cases {
		for _, f := range diagnose(test.build) {
			fired[f.Rule] = true
		}
	}
	for _, rule := range All() {
		if !fired[rule.Name] {
			t.Errorf("no case fires %s", rule.Name)
		}
	}
}

func TestTheOrderOfTheRulesDoesNotMatter(t *testing.T) {
	describe := func(found []*Finding) (text string) {
		for _, f := range found {
			text += fmt.Sprintf("%s:%d %.4f ", f.Rule, f.Site.User.Line, f.Saving.Share)
		}
		return text
	}
	backwards := All()
	slices.Reverse(backwards)
	for _, test := range cases {
		s := subjectOf(test.build)
		if got, want := describe(Diagnose(s, backwards)), describe(Diagnose(s, All())); got != want {
			t.Errorf("%s: got %s backwards, and %s forwards", test.name, got, want)
		}
	}
}

func TestAdviceFitsTheOwner(t *testing.T) {
	own := diagnose(func(s *scene) { spawn(s, "main.main:30", fine).CPU(75, work) })[0]
	if own.Owner != report.OwnerModule || !strings.Contains(own.Remedy, "inline") {
		t.Errorf("in the user's code, got %s and %q", own.Owner, own.Remedy)
	}
	theirs := diagnose(func(s *scene) { spawn(s, "example.com/store.Put:5 main.main:30", fine).CPU(75, work) })[0]
	if theirs.Owner != report.OwnerDependency || strings.Contains(theirs.Remedy, "inline") || !strings.Contains(strings.Join(theirs.Notes, " "), "go get example.com/store@latest") {
		t.Errorf("in a dependency, got %s and %q", theirs.Owner, theirs.Remedy)
	}
}

func TestALineThatOnlyStartsALibraryIsNotToldToCallItLessOften(t *testing.T) {
	f := diagnose(func(s *scene) {
		s.Saw(events{Kind: evidence.Created, By: "example.com/broker/v2.Start:2 main.main:30", Entry: "example.com/broker/v2.(*Server).loop", Stats: stats{Count: 1}})
		s.CPU(40, "time.AfterFunc example.com/broker/v2.(*Server).loop:7").CPU(60, work)
	})[0]
	if f.Site.User.Line != 30 || !strings.HasPrefix(f.Remedy, "broker.Server.loop sets a timer for each request or item") {
		t.Errorf("got line %d and %q", f.Site.User.Line, f.Remedy)
	}
}

func TestASlowStartIsNotTakenForACallForEachItem(t *testing.T) {
	const start = "example.com/broker.Start:2 main.main:30"
	remedy := func(phasesInCall int) string {
		return diagnose(func(s *scene) {
			s.Saw(events{Kind: evidence.Created, By: start, Entry: "example.com/broker.loop", Stats: stats{Count: 1}})
			for phase := range 10 {
				s.CPU(40, "time.AfterFunc example.com/broker.loop:7").CPU(60, work)
				if phase < phasesInCall {
					s.CPU(50, "example.com/broker.prepare:9 "+start)
				}
				s.NextPhase()
			}
			s.Segments = s.Segments[:10]
		})[0].Remedy
	}
	if got := remedy(1); !strings.Contains(got, "this line only starts it") {
		t.Errorf("for a call that is over after the first second, got %q", got)
	}
	if got := remedy(10); !strings.HasPrefix(got, "broker.Start sets a timer on every call") {
		t.Errorf("for calls that go on throughout, got %q", got)
	}
}

func TestACallerIsToldToBufferALibrarysWriter(t *testing.T) {
	remedy := func(through string) string {
		return diagnose(func(s *scene) {
			send, receive := ".chansend1 example.com/mux.(*Stream).Write:5 "+through+" main.produce:10", ".chanrecv1 example.com/mux.(*Stream).Read:9 main.consume:2"
			s.CPU(15, ".gopark "+send).CPU(15, ".gopark "+receive).CPU(20, parking).CPU(50, work)
			s.Saw(events{At: receive, By: send, Run: fine, Stats: stats{Count: 20_000}})
		})[0].Remedy
	}
	if got := remedy("fmt.Fprintf:3"); !strings.HasPrefix(got, "mux.Stream.Write") || !strings.Contains(got, "bufio.Writer") {
		t.Errorf("with no buffer, got %q", got)
	}
	if got := remedy("bufio.(*Writer).Flush:3"); strings.Contains(got, "wrap it") {
		t.Errorf("with a buffer, got %q", got)
	}
}

func TestOnlyWhoeverSetsADeadlineIsToldToMoveIt(t *testing.T) {
	const set = ".resettimer internal/poll.setDeadlineImpl:3 net.(*conn).SetDeadline:4 "
	own := diagnose(func(s *scene) { s.CPU(30, set+"main.ask:30").CPU(70, work) })[0]
	theirs := diagnose(func(s *scene) { s.CPU(30, set+"example.com/client.Do:5 main.ask:30").CPU(70, work) })[0]
	if !strings.HasPrefix(own.Remedy, "move the deadline") || !strings.HasPrefix(theirs.Remedy, "client.Do sets a timer") || theirs.Owner != report.OwnerDependency {
		t.Errorf("got %q for the user's own deadline, and %q in %s for a library's", own.Remedy, theirs.Remedy, theirs.Owner)
	}
}

func TestAdviceFitsTheEvidence(t *testing.T) {
	selecting := diagnose(func(s *scene) {
		const send, receive = ".selectgo main.produce:10", ".selectgo main.consume:20"
		s.CPU(25, send).CPU(25, receive).CPU(2, parking).CPU(48, "main.compute:99 main.consume:21")
		s.Saw(events{At: receive, By: send, Run: coarse, Stats: stats{Count: 500}})
	})[0]
	if len(selecting.WontHelp) != 1 || !strings.Contains(selecting.WontHelp[0], "bigger buffer") {
		t.Errorf("when the select is the cost, got %q", selecting.WontHelp)
	}
	blocking := diagnose(func(s *scene) { handOff(s, fine).CPU(50, work) })[0]
	if len(blocking.WontHelp) != 0 || blocking.BatchSize != 200 {
		t.Errorf("when blocking is the cost, got %q and a batch of %d", blocking.WontHelp, blocking.BatchSize)
	}
}

func TestASavingCountsTheGarbageThatGoesWithIt(t *testing.T) {
	saving := func(allocatedAt string) float64 {
		return diagnose(func(s *scene) {
			spawn(s, "main.main:30", fine).CPU(30, ".gcBgMarkWorker").CPU(45, work).Heap(1e6, 0, allocatedAt)
		})[0].Saving.Share
	}
	if closures, unrelated := saving("main.main:30"), saving(work); closures < unrelated+0.25 {
		t.Errorf("got %.2f when the closures cause the GC, and %.2f when they do not", closures, unrelated)
	}
}
