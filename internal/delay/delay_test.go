package delay

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules"
)

var (
	merge, starter = site("main.merge:20"), site("main.compact:21")
	unlock         = site("sync.(*Mutex).Unlock main.reload:43")
	cancel         = site("sync.(*Mutex).Unlock context.(*cancelCtx).cancel context.WithCancel.func1 main.reload:44")
)

func TestRules(t *testing.T) {
	for name, test := range map[string]struct {
		// event happens once a second, and lasts for 60 ms.
		event func(*scenario, evidence.Span)
		// want is the rule and line of the only finding, and says a part of its remedy.
		want, says string
	}{
		"computations on every P": {func(s *scenario, at evidence.Span) {
			s.queue(at)
			s.fill(at, 2, 60*ms, evidence.Turn{Stack: merge, Born: starter})
		}, "long-runner:20", "GOMAXPROCS-1"},
		"many computations, started two at a time": {func(s *scenario, at evidence.Span) {
			s.queue(at)
			s.fill(at, 2, 15*ms, evidence.Turn{Stack: merge, Born: starter, By: starter, Position: 2})
		}, "long-runner:20", "GOMAXPROCS-1"},
		"a computation that leaves a P free": {func(s *scenario, at evidence.Span) {
			s.queue(at)
			s.fill(at, 1, 60*ms, evidence.Turn{Stack: merge, Born: starter})
		}, "", ""},
		"a crowd": {func(s *scenario, at evidence.Span) {
			s.queue(at)
			s.fill(at, 2, ms, evidence.Turn{Stack: merge, Born: starter, By: starter, Position: 100})
		}, "wake-burst:21", "SetLimit"},
		"a dump of all stacks": {func(s *scenario, at evidence.Span) {
			s.queue(at)
			s.fill(at, 1, 60*ms, evidence.Turn{})
			s.Pauses = append(s.Pauses, evidence.Pause{Span: at, Site: site("runtime.stopTheWorld runtime.Stack main.status:30")})
		}, "stop-the-world:30", "NumGoroutine"},
		"a forced collection": {func(s *scenario, at evidence.Span) {
			s.queue(at)
			s.fill(at, 2, 60*ms, evidence.Turn{Collecting: true})
			s.Pauses = append(s.Pauses, evidence.Pause{Span: span(at.Began, ms/10), Site: site("runtime.gcStart runtime.GC main.trim:31"), Collecting: true, Starts: true})
		}, "gc-pressure:31", "do not force"},
		"a slow holder": {func(s *scenario, at evidence.Span) { s.lock(at, unlock) }, "slow-holder:41", "before taking the lock"},
		"a holder that a pause stopped": {func(s *scenario, at evidence.Span) {
			s.lock(at, unlock)
			s.Pauses = append(s.Pauses, evidence.Pause{Span: at, Collecting: true})
		}, "", ""},
		"a context's own lock": {func(s *scenario, at evidence.Span) { s.lock(at, cancel) }, "slow-holder:44", "each child's cancel"},
		"a logger's own lock": {func(s *scenario, at evidence.Span) {
			s.lock(at, site("sync.(*Mutex).Unlock log.(*Logger).output log.Print main.reload:42"))
		}, "slow-holder:42", "give it a writer"},
		"a library's lock that the user lets go": {func(s *scenario, at evidence.Span) {
			s.lock(at, site("sync.(*Mutex).Unlock database/sql.(*Tx).Commit main.reload:43"))
		}, "slow-holder:41", "before taking the lock"},
		"a quota": {func(s *scenario, at evidence.Span) {
			s.queue(at)
			s.program.Quota, s.program.Throttled = 1, s.program.Throttled+at.Length()
		}, "cpu-throttling:0", "GOMAXPROCS=1"},
		"other processes": {func(s *scenario, at evidence.Span) { s.queue(at) }, "cpu-throttling:0", "other busy processes"},
		"requests alone": {func(s *scenario, at evidence.Span) {
			s.queue(at)
			s.fill(at, 2, ms, evidence.Turn{Stack: merge, Trigger: evidence.Trigger{Root: s.inlet}})
		}, "overload:0", "add CPUs"},
	} {
		t.Run(name, func(t *testing.T) {
			s := server(4 * time.Second)
			s.everySecond(60*ms, func(at evidence.Span) { test.event(s, at) })
			_, findings := s.diagnose()
			if got := names(findings); got != test.want {
				t.Fatalf("got %q, want %q", got, test.want)
			}
			for _, f := range findings {
				if !strings.Contains(f.Remedy, test.says) {
					t.Errorf("the remedy is %q, want %q in it", f.Remedy, test.says)
				}
				// Of 4,000 requests, the 40 slowest are the first ten of each episode.
				if d := f.Delay; d.Episodes != 4 || d.MaxSeconds != 0.06 || d.P99Seconds < 0.049 || d.P99Seconds > 0.051 {
					t.Errorf("got %+v, want 4 episodes, a longest wait of 60 ms and a p99 of 50 ms", *d)
				}
			}
		})
	}
}

func names(findings []*rules.Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, fmt.Sprint(f.Rule, ":", f.Line))
	}
	return strings.Join(all, " ")
}

func TestOneStallInAMinute(t *testing.T) {
	for length, want := range map[time.Duration]string{100 * ms: "slow-holder:41", 15 * ms: ""} {
		s := server(time.Minute)
		s.lock(span(40*time.Second, length), unlock)
		if _, findings := s.diagnose(); names(findings) != want {
			t.Errorf("a stall of %v gave %q, want %q", length, names(findings), want)
		}
	}
}

func TestTwoLateTimersAmongFewAreNoAlarm(t *testing.T) {
	s := server(4 * time.Second)
	s.At(s.inlet).Sockets = 60
	for _, at := range []evidence.Span{span(time.Second, 15*ms), span(2*time.Second, 15*ms)} {
		s.Holdups = append(s.Holdups, evidence.Holdup{Span: at, Count: 1, Site: s.inlet, Trigger: evidence.Trigger{Root: s.inlet}})
		s.fill(at, 2, 15*ms, evidence.Turn{Collecting: true})
	}
	if latency, findings := s.diagnose(); len(findings) > 0 || latency.P99Seconds < 0.014 {
		t.Errorf("got %q at a p99 of %v s, want no finding at 15 ms", names(findings), latency.P99Seconds)
	}
}

func TestStarvationThatNeverLetsUp(t *testing.T) {
	s := server(4 * time.Second)
	s.queue(span(0, 3*time.Second))
	if _, findings := s.diagnose(); names(findings) != "cpu-throttling:0" {
		t.Errorf("got %q", names(findings))
	}
}

func TestTimeoutsThatWakeNobodyAreNoRequests(t *testing.T) {
	for arm, want := range map[string]string{
		"time.AfterFunc context.WithDeadlineCause context.WithTimeout main.next:50": "",
		"time.AfterFunc main.schedule:50":                                           "slow-holder:44",
	} {
		s := &scenario{Timeline: evidence.Timeline{Span: span(0, 4*time.Second), Procs: 2, Sampled: true}, inlet: site(arm)}
		for at := time.Duration(0); at < s.Length(); at += ms {
			s.At(s.inlet).AddRun(1, time.Microsecond, false)
			s.At(s.inlet).AddTimers(1, span(at-time.Second, time.Second))
		}
		s.lock(span(3*time.Second, 200*ms), cancel)
		if _, findings := s.diagnose(); names(findings) != want {
			t.Errorf("timers set by %s gave %q, want %q", arm, names(findings), want)
		}
	}
}

func TestABatchJobsLateMeterIsNoAlarm(t *testing.T) {
	s := &scenario{Timeline: evidence.Timeline{Span: span(0, 4*time.Second), Procs: 2, Sampled: true}, inlet: site("time.Sleep main.meter:60")}
	s.fill(span(0, s.Length()), 2, 100*ms, evidence.Turn{Stack: merge, Born: starter})
	for at := time.Duration(0); at < s.Length(); at += 50 * ms {
		s.At(s.inlet).AddRun(1, time.Microsecond, false)
		s.At(s.inlet).AddTimers(1, span(at, 10*ms))
		s.Holdups = append(s.Holdups, evidence.Holdup{Span: span(at+10*ms, 40*ms), Count: 1, Site: s.inlet, Trigger: evidence.Trigger{Root: s.inlet}})
	}
	if latency, findings := s.diagnose(); len(findings) > 0 || !latency.Batch {
		t.Errorf("got %q and batch = %t, want a batch job with no finding", names(findings), latency.Batch)
	}
}

func TestTheWorstCauseComesFirstAndIsDrawn(t *testing.T) {
	s := server(4 * time.Second)
	s.everySecond(30*ms, func(at evidence.Span) {
		s.lock(at, unlock)
		later := span(at.Began+200*ms, 90*ms)
		s.queue(later)
		s.fill(later, 2, 90*ms, evidence.Turn{Stack: merge, Born: starter})
	})
	latency, findings := s.diagnose()
	if got, want := names(findings), "long-runner:20 slow-holder:41"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	if len(latency.Episodes[0].Lanes) != 2 {
		t.Fatalf("got %d lanes, want one for each P", len(latency.Episodes[0].Lanes))
	}
	for _, lane := range latency.Episodes[0].Lanes {
		if !slices.ContainsFunc(lane.Holdings, func(h report.Holding) bool {
			return h.Kind == report.HeldByCulprit && strings.Contains(h.Who, "main.go:20") && h.Width > 0.75
		}) {
			t.Errorf("%s is not mostly the culprit's: %+v", lane.Name, lane.Holdings)
		}
	}
}
