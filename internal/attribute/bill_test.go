package attribute

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/evidence/evidencetest"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/source"
)

type (
	events = evidencetest.Events
	stats  = evidence.Stats
)

const (
	parking = ".schedule .park_m .mcall"
	idling  = ".stealWork .findRunnable .schedule .park_m .mcall"
)

func draw(s *evidencetest.Scene) *Bill {
	return New(s.Segments, source.NewFinder(source.NewOwners(nil), nil, nil))
}

func expectShare(t *testing.T, b *Bill, what string, want float64, match func(*Charge) bool) {
	t.Helper()
	if got := b.Charges.Where(match).Share(); math.Abs(got-want) > 0.011 {
		t.Errorf("%s: got %.3f, want %.3f", what, got, want)
	}
}

func atLine(line int, evidence report.Evidence) func(*Charge) bool {
	return func(c *Charge) bool { return c.Entry != nil && c.Entry.User.Line == line && c.Evidence == evidence }
}

func unattributed(c *Charge) bool { return c.Evidence == report.Unattributed }

func TestAPoolIsSharedOutByTheEventsThatDriveIt(t *testing.T) {
	s := evidencetest.New().CPU(40, parking).CPU(20, idling).CPU(10, ".chansend1 main.a:10").CPU(30, "main.a:9")
	s.Saw(events{At: ".chansend1 main.a:10", Stats: stats{Count: 30_000}})
	s.Saw(events{At: ".chanrecv1 main.b:20", Stats: stats{Count: 10_000, ProcStarts: 10_000}})
	b := draw(s)
	expectShare(t, b, "the send, measured", 0.10, atLine(10, report.Measured))
	expectShare(t, b, "the send's three quarters of the parks", 0.30, atLine(10, report.Estimated))
	expectShare(t, b, "the receive, which alone wakes threads", 0.10+0.20, atLine(20, report.Estimated))
}

func TestWhatNoEventExplainsIsUnattributed(t *testing.T) {
	s := evidencetest.New().CPU(50, parking).CPU(50, "main.a:9")
	s.Saw(events{At: ".chanrecv1 main.b:20", Stats: stats{Count: 4}})
	expectShare(t, draw(s), "four parks cannot cost half a second", 0.5, unattributed)
}

func TestABystanderDoesNotPayForWhatTheTraceMissed(t *testing.T) {
	s := evidencetest.New().CPU(50, parking).CPU(45, ".gopark .chansend1 main.burst:10").CPU(5, ".gopark .chanrecv1 main.tick:20")
	s.Saw(events{Kind: evidence.Timer, At: ".chanrecv1 main.tick:20", Stats: stats{Count: 5000}})
	b := draw(s)
	expectShare(t, b, "the ticker's tenth of the parks", 0.05, atLine(20, report.Estimated))
	expectShare(t, b, "the burst's", 0.45, unattributed)
	if len(b.Unseen) != 1 || b.Unseen[0].User.Line != 10 {
		t.Errorf("got unseen entries %v", b.Unseen)
	}
}

func TestAHandlersPartnerIsNotTheServers(t *testing.T) {
	const serve = " net/http.(*conn).serve:5"
	s := evidencetest.New().CPU(60, ".chansend1 net/http.flush:7"+serve).CPU(40, "main.main:3")
	s.Saw(events{At: ".chansend1 main.handle:7" + serve, By: ".chanrecv1 main.worker:40", Stats: stats{Count: 1000}})
	s.Saw(events{At: ".chansend1 net/http.flush:7" + serve, By: ".chanrecv1 main.worker:40", Stats: stats{Count: 3, Guessed: 3}})
	expectShare(t, draw(s), "the worker's line", 0, atLine(40, report.Estimated))
}

func TestSamplesWithNoTimeAreNoEvidence(t *testing.T) {
	s := evidencetest.New().CPU(100, "main.a:9")
	s.Phase().Samples[0].CPU = 0
	if b := draw(s); b.Samples != 0 {
		t.Errorf("got %d samples behind a bill with no CPU", b.Samples)
	}
}

func TestADependencysGoroutineIsChargedToItsStarter(t *testing.T) {
	s := evidencetest.New().CPU(60, ".chansend1 example.com/lib.pump:7").CPU(40, "main.main:3")
	s.Saw(events{Kind: evidence.Created, By: "example.com/lib.Start:2 main.main:30", Entry: "example.com/lib.boss", Stats: stats{Count: 1}})
	s.Saw(events{Kind: evidence.Created, By: "example.com/lib.boss:5", Entry: "example.com/lib.pump", Stats: stats{Count: 1}})
	top := draw(s).Entries[0]
	if top.User.Line != 30 || top.Origin.Line != 7 || !top.OnBehalf {
		t.Errorf("got %+v, want line 30 with its origin at line 7", top.Site)
	}
}

func TestWithoutItsStartAPartnerStandsIn(t *testing.T) {
	s := evidencetest.New().CPU(60, ".chansend1 example.com/lib.pump:7").CPU(40, "main.main:3")
	s.Saw(events{At: ".chansend1 example.com/lib.pump:7", By: ".chanrecv1 main.main:40", Stats: stats{Count: 1000}})
	expectShare(t, draw(s), "the receiver's line", 0.6, atLine(40, report.Estimated))
}

func TestATracedWindowIsLeftOutUnlessThereIsNoOther(t *testing.T) {
	traced := func(s *evidencetest.Scene) *evidencetest.Scene {
		return s.CPU(50, ".traceStack .chansend1 main.a:10").CPU(50, ".chansend1 main.a:10")
	}
	b := draw(traced(evidencetest.New().CPU(100, "main.a:9").NextPhase()))
	if b.Inflated || b.CPU != time.Second || len(b.Entries) != 0 {
		t.Errorf("beside a clean window: inflated %v, CPU %v, %d entries", b.Inflated, b.CPU, len(b.Entries))
	}
	if b := draw(traced(evidencetest.New())); !b.Inflated || b.CPU != time.Second/2 {
		t.Errorf("alone: inflated %v, CPU %v", b.Inflated, b.CPU)
	}
}

func TestEverySampleIsChargedOnce(t *testing.T) {
	stacks := []string{
		parking, idling, ".goexit0 .mcall", ".(*timers).run .schedule .park_m .mcall", ".sysmon .mstart1", ".gcBgMarkWorker",
		".chansend1 main.a:1", ".selectgo example.com/lib.pump:2", "time.After main.b:3", "context.WithDeadlineCause.func2",
		".newproc .systemstack", "main.work:4",
	}
	waits := []string{".chansend1 main.a:1", ".selectgo example.com/lib.pump:2", "time.Sleep main.c:5"}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := evidencetest.New()
		for range 1 + random.IntN(4) {
			for range 1 + random.IntN(8) {
				s.CPU(1+random.IntN(30), stacks[random.IntN(len(stacks))])
			}
			for range random.IntN(4) {
				n := 1 + random.Int64N(3000)
				s.Saw(events{Kind: evidence.Kind(random.IntN(2)), At: waits[random.IntN(len(waits))], Stats: stats{Count: n, ProcStarts: random.Int64N(n)}})
			}
			s.NextPhase()
		}
		b := draw(s)
		if total := b.Charges.Share(); math.Abs(total-1) > 1e-6 {
			t.Fatalf("seed %d: the charges add up to %v", seed, total)
		}
		var caused int
		for _, cause := range b.Causes {
			caused += len(cause.Entries)
		}
		if caused != len(b.Entries) {
			t.Fatalf("seed %d: the causes hold %d of %d entries", seed, caused, len(b.Entries))
		}
		if negative := b.Charges.Where(func(c *Charge) bool { return c.Share < 0 }).Share(); negative != 0 {
			t.Fatalf("seed %d: a charge is negative", seed)
		}
	}
}

// Rules pass over small charges, so a hot line must not be split by when it ran.
func TestSamplesOfOneStackAreOneCharge(t *testing.T) {
	b := draw(evidencetest.New().CPU(50, "main.spin:10").NextPhase().CPU(50, "main.spin:10"))
	if len(b.Charges) != 1 || b.Samples != 1000 {
		t.Errorf("got %d charges for %d samples", len(b.Charges), b.Samples)
	}
}

func TestHeavySamplesCountForFewer(t *testing.T) {
	s := evidencetest.New().CPU(50, "main.a:1").CPU(50, "main.b:2")
	s.Phase().Samples[1].Weight = evidence.WeightOf(time.Second/2, 1)
	if b := draw(s); b.Samples != 4 {
		t.Errorf("501 samples, one of which holds half of the CPU, count as %d", b.Samples)
	}
}

func TestTheCollectorIsChargedByBytes(t *testing.T) {
	s := evidencetest.New().CPU(40, ".gcDrain .gcBgMarkWorker").CPU(60, "main.work:9")
	b := draw(s.Heap(3000, 0, "strings.Split:5 main.parse:10").Heap(1000, 0, "main.route:20"))
	for line, want := range map[int]float64{10: 0.3, 20: 0.1} {
		expectShare(t, b, "a line's part of the collector", want, func(c *Charge) bool { return c.Category == report.GC && c.User.Line == line })
	}
}

func TestSamplesWithAndWithoutCausesAreBothBilled(t *testing.T) {
	s := evidencetest.New().CPU(100, "main.a:1")
	s.Phase().HasCauses = true
	b := draw(s.NextPhase().CPU(100, "main.b:2"))
	expectShare(t, b, "the samples with no causes", 0.5, func(c *Charge) bool { return c.User.Line == 2 })
}
