package story

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/seeded"
	"github.com/schedtax/schedtax/internal/source"
)

const ms = time.Millisecond

func tell(traces ...*evidence.Segment) *report.Story { return tellOf(Subject{}, traces...) }

func tellOf(s Subject, traces ...*evidence.Segment) *report.Story {
	s.Bill = attribute.New(traces, source.NewFinder(source.NewOwners(nil), nil, nil))
	s.Locate = func(f callstack.Frame) report.Location {
		return report.Location{Display: f.File, Line: f.Line, Func: f.Func}
	}
	return Tell(s)
}

// stackAt returns a stack with the named standard functions inside a line of the user's.
func stackAt(line int, std ...string) *evidence.Site {
	var frames callstack.Stack
	for _, name := range std {
		f := callstack.Frame{Func: name, Line: 1}
		f.File = "/go/src/" + f.Package() + "/x.go"
		frames = append(frames, f)
	}
	if line > 0 {
		frames = append(frames, callstack.Frame{Func: "main.work", File: "app/main.go", Line: line})
	}
	return evidence.NewSite(frames, nil)
}

// second returns a trace of one second on four Ps, with one working for the given time.
func second(working time.Duration) *evidence.Segment {
	return &evidence.Segment{
		Watched: time.Second, Gauges: evidence.Gauges{GOMAXPROCS: 4},
		Schedule: &evidence.Schedule{Busy: working, Occupancy: evidence.Occupancy{Working: []time.Duration{time.Second - working, working}}},
	}
}

func remarkOn(s *report.Story, topic string) report.Remark {
	for _, r := range s.Summary {
		if r.Topic == topic {
			return r
		}
	}
	return report.Remark{}
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

var workers = evidence.Family{Function: "main.work", Start: stackAt(5), Parent: "main.main"}

func TestNoTraceTellsNoStory(t *testing.T) {
	if s := tell(); s != nil {
		t.Errorf("got %+v", s)
	}
}

func TestProcsAreWeighedByTime(t *testing.T) {
	busy := second(0)
	busy.Schedule.Occupancy = evidence.Occupancy{Working: []time.Duration{0, 0, 0, time.Second}, ProcStarts: 400, WastedStarts: 100}
	busy.Schedule.Occupancy.Queue.Add(9 * ms)
	busy.Schedule.Events = 5_000_000
	s := tellOf(Subject{Lifetime: 8 * time.Second, CPUs: 2}, second(500*ms), busy)
	same(t, s.Procs.Working, []float64{0.25, 0.25, 0, 0.5})
	same(t, remarkOn(s, "procs").Text, "in 2 s of trace (25% of the run, slowed by tracing), 1.8 of 4 Ps (slots for goroutines) ran Go code on average, sharing 2 CPUs; "+
		"the median wait for a P was 9.4 ms (p99 9.4 ms); 25% of thread wake-ups found no work")
	same(t, len(s.Notes), 2)
}

func TestWhatHoldsTheProgramUp(t *testing.T) {
	const read = "internal/poll.(*FD).Read"
	for _, c := range []struct {
		at      *evidence.Site
		idle    time.Duration
		want    string
		notable bool
	}{
		{stackAt(20, read), 900 * ms, "no goroutine ran for 90% of the time until a socket or pipe was ready (mainly at app/main.go:20); " +
			"more goroutines for the computation will not shorten that", true},
		// With no line of the user's on the stack, the go statement stands in.
		{stackAt(0, read, "net/http.(*conn).serve"), 900 * ms, "no goroutine ran for 90% of the time until a request or a reply came (mainly at app/main.go:5)", false},
		{stackAt(20, read), 50 * ms, "on average, 8 goroutines waited on the network (mainly at app/main.go:20)", false},
	} {
		trace := second(time.Second - c.idle)
		edge := evidence.Edge{Kind: evidence.Polled, Op: goruntime.Network, At: c.at, Family: workers}
		trace.Flows = append(trace.Flows, evidence.Flow{Edge: edge, Stats: evidence.Stats{Count: 50, Waiting: evidence.Waiting{Time: 8 * time.Second, Ended: 50, Idle: c.idle}}})
		same(t, remarkOn(tell(trace), "waits"), report.Remark{Topic: "waits", Text: c.want, Notable: c.notable})
	}
}

func TestAnOpenWaitTakesTheCauseOfItsLine(t *testing.T) {
	trace := second(time.Second)
	ticking, silent := stackAt(30, "runtime.selectgo"), stackAt(40, "runtime.selectgo")
	trace.Flows = append(trace.Flows, evidence.Flow{Edge: evidence.Edge{Kind: evidence.Timer, Op: goruntime.Select, At: ticking, Family: workers}, Stats: evidence.Stats{Count: 9, Waiting: evidence.Waiting{Time: 2 * time.Second, Ended: 9}}})
	for _, at := range []*evidence.Site{ticking, silent, stackAt(0, "runtime.selectgo", "net/http/pprof.sleep")} {
		open := evidence.Flow{Edge: evidence.Edge{Op: goruntime.Select, At: at, Family: workers}}
		open.Waiting.Time = time.Second
		trace.Schedule.Partial = append(trace.Schedule.Partial, open)
	}
	got := map[string]report.WaitTime{}
	for _, c := range tell(trace).Waits {
		got[c.Cause] = c.WaitTime
	}
	same(t, got, map[string]report.WaitTime{"timer": {Seconds: 3, Count: 9}, "channel": {Seconds: 1}})
}

func TestMovesByCause(t *testing.T) {
	trace := second(time.Second)
	for i, kind := range []evidence.Kind{evidence.Syscall, evidence.Polled, evidence.Preempted, evidence.Yielded, evidence.Woken} {
		edge := evidence.Edge{Kind: kind, At: stackAt(10 + i), Family: workers}
		a := evidence.Affinity{Runs: 100, Resumes: 100, OtherProc: 5, Followed: 2, Next: 30}
		if kind == evidence.Woken {
			edge.By, edge.ByFamily, a.OtherProc = stackAt(50), workers, 80
		}
		trace.Flows = append(trace.Flows, evidence.Flow{Edge: edge, Stats: evidence.Stats{Count: 100, Affinity: a}})
	}
	s := tell(trace)
	same(t, s.Affinity.Causes, report.MoveCauses{Waker: 2, Stolen: 78, Syscall: 5, Poller: 5, GlobalQueue: 10})
	same(t, s.Affinity.Lines[0].Line, 14)
	same(t, remarkOn(s, "affinity").Text, "20% of resumes were on another P, most stolen (inferred); 30% of goroutines woken or started ran next on their waker's P")
}

func TestGoroutinesStartedBetweenTracesJoinTheirLine(t *testing.T) {
	unseen, stray := evidence.Family{Function: workers.Function}, evidence.Family{Function: "main.stray"}
	first, later := second(ms), second(ms)
	first.Schedule.Families = []evidence.FamilyTurnover{{Family: workers, Turnover: evidence.Turnover{Started: 10}}}
	later.Schedule.Families = []evidence.FamilyTurnover{
		{Family: workers, Turnover: evidence.Turnover{Inherited: 10}},
		{Family: unseen, Turnover: evidence.Turnover{Inherited: 90, Ended: 4}},
		{Family: stray, Turnover: evidence.Turnover{Inherited: 1}},
	}
	same(t, tell(first, later).Goroutines.Lines, []report.StartLine{
		{Location: report.Location{Display: "app/main.go", Line: 5, Func: "main.work"}, Runs: "main.work", Headcount: report.Headcount{Started: 10, Exited: 4, Alive: 100}},
		{Runs: "main.stray", Headcount: report.Headcount{Alive: 1}},
	})
}

func TestTheSeriesIsBoundedAndInOrder(t *testing.T) {
	seeded.Run(t, 30, func(t *testing.T, rng *rand.Rand) {
		var traces evidence.Segments
		var work float64
		for range 1 + rng.IntN(1<<rng.IntN(12)) {
			trace := &evidence.Segment{Start: time.Duration(rng.IntN(9000)) * ms, Schedule: new(evidence.Schedule)}
			for range 1 + rng.IntN(1<<rng.IntN(10)) {
				running := 4 * rng.Float64()
				trace.Schedule.Occupancy.Slices = append(trace.Schedule.Occupancy.Slices, evidence.Slice{Length: ms, Running: running})
				trace.Watched, work = trace.Watched+ms, work+running*ms.Seconds()
			}
			traces = append(traces, trace)
		}
		series, end := tell(traces...).Series, 0.0
		for _, p := range series {
			if p.Seconds < end-1e-9 {
				t.Fatalf("a point at %g s follows one that ends at %g s", p.Seconds, end)
			}
			end, work = p.Seconds+p.Length, work-p.Working*p.Length
		}
		if len(series) == 0 || len(series) > report.MaxSchedPoints || len(traces) <= report.MaxSchedPoints && math.Abs(work) > 1e-6 {
			t.Errorf("%d traces gave %d points, which lack %g s of work", len(traces), len(series), work)
		}
	})
}
