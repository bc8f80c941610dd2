package rules

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/evidence/evidencetest"
	"github.com/schedtax/schedtax/internal/source"
)

func TestGOGCIsCalculatedFromTheHeap(t *testing.T) {
	for name, test := range map[string]struct {
		live, containerLimit, memoryLimit int64
		want                              string
		extra                             int64
		tradeOff                          bool
	}{
		"a tiny heap":                   {live: mebibyte, want: "GOGC=600", extra: 20 * mebibyte},
		"a small heap":                  {live: 10 * mebibyte, want: "GOGC=300", extra: 20 * mebibyte},
		"a large heap":                  {live: 500 * mebibyte, want: "GOGC=200", extra: 500 * mebibyte, tradeOff: true},
		"a roomy container":             {live: mebibyte, containerLimit: 100 * mebibyte, want: "GOGC=600 GOMEMLIMIT=80MiB", extra: 20 * mebibyte},
		"a container with a little":     {live: 10 * mebibyte, containerLimit: 40 * mebibyte, want: "GOGC=200 GOMEMLIMIT=32MiB", extra: 10 * mebibyte},
		"a container with no room":      {live: 500 * mebibyte, containerLimit: 1500 * mebibyte},
		"a GOMEMLIMIT that is too near": {live: 90 * mebibyte, memoryLimit: 100 * mebibyte, want: "GOMEMLIMIT=150MiB", extra: 50 * mebibyte, tradeOff: true},
	} {
		f := Diagnose(subjectOf(func(s *scene) {
			garbage(s, test.live)
			s.Program.MemoryLimit = test.containerLimit
			s.Phase().Gauges.MemoryLimit = test.memoryLimit
		}), All())[0]
		if got := strings.Join(f.Env, " "); got != test.want || f.ExtraMemory != test.extra || f.TradeOff != test.tradeOff {
			t.Errorf("%s: got %q for %d more bytes, trade-off %v", name, got, f.ExtraMemory, f.TradeOff)
		}
		if (f.Uncertain != "") != (test.want == "") {
			t.Errorf("%s: the doubt is %q", name, f.Uncertain)
		}
	}
}

func TestASettingIsKeptBesideTheFixThatOutranksIt(t *testing.T) {
	found := diagnose(func(s *scene) {
		s.CPU(20, ".mallocgc .makeslice main.read:30").CPU(30, marking).CPU(50, work).Heap(1e7, 0, "main.read:30")
	})
	if len(found) != 1 || !slices.Equal(found[0].Env, []string{"GOGC=600"}) {
		t.Fatalf("got %+v", found)
	}
	if setting, fix := found[0].EnvSaving.Share, found[0].Saving.Share; setting <= 0 || setting >= fix {
		t.Errorf("the setting is predicted to save %.2f, and the fix %.2f", setting, fix)
	}
}

func TestHalvingTheCollectionsOfALargeHeapSavesHalfOfTheirCost(t *testing.T) {
	for _, churn := range []string{"main.a:1", "main.read:30"} {
		f := diagnose(func(s *scene) {
			s.CPU(15, ".mallocgc .makeslice "+churn).CPU(60, marking).CPU(25, work)
			s.Heap(5e6, 5e6, "main.index:20").Heap(1e8, 0, "main.read:30")
			s.Phase().Gauges = evidence.Gauges{GOMAXPROCS: 2, GOGC: 100, LiveHeap: 200 << 20, HeapGoal: 400 << 20}
		})[0]
		if f.Env[0] != "GOGC=200" || f.EnvSaving.Share < 0.25 || f.EnvSaving.Share > 0.35 {
			t.Errorf("beside %s, %s is predicted to save %+v", f.Rule, f.Env, f.EnvSaving)
		}
	}
}

func TestTickersThatNobodyReadsCostOnlyWithOldTimers(t *testing.T) {
	for godebug, want := range map[string]int{"asynctimerchan=1": 1, "": 0} {
		found := diagnose(func(s *scene) {
			s.Program.GODEBUG = godebug
			s.CPU(40, timers).CPU(60, work).Phase().HasCauses = true
			sample := &s.Phase().Samples[0]
			sample.Blame = evidencetest.Site("time.NewTicker main.pump:30")
			sample.Reason = evidence.AfterTimer
		})
		if len(found) != want || want == 1 && (found[0].Site.User.Line != 30 || found[0].Env[0] != "GODEBUG=asynctimerchan=0") {
			t.Errorf("with %q, got %+v", godebug, found)
		}
	}
}

func TestAProfileAloneDoesNotAdviseBatchingALibraryCall(t *testing.T) {
	found := Diagnose(subjectOf(func(s *scene) {
		s.CPU(30, ".newproc example.com/informer.Run:5 main.main:30").CPU(70, work).Phase().Watched = 0
	}), All())
	if f := found[0]; f.Uncertain == "" || f.BatchSize != 0 || strings.Contains(f.Remedy, "each call") {
		t.Errorf("got %q, in doubt because %q", f.Remedy, f.Uncertain)
	}
}

func TestAProfileAloneCannotTellHowSmallWritesAre(t *testing.T) {
	found := Diagnose(subjectOf(func(s *scene) {
		s.CPU(60, "syscall.Syscall syscall.write os.(*File).Write:2 main.record:30").CPU(40, work).Phase().Watched = 0
	}), All())
	if len(found) != 1 || found[0].Site.User.Line != 30 || found[0].Uncertain == "" || !strings.Contains(found[0].Headline, "may") {
		t.Errorf("got %+v", found)
	}
}

func TestWaitingForTheDiskIsNotAJobForThePoller(t *testing.T) {
	found := Diagnose(subjectOf(func(s *scene) {
		const call = "syscall.Syscall syscall.Fdatasync main.commit:30"
		s.CPU(60, call).CPU(40, work).Phase().Counters.ThreadSleeps = 30_000
		s.Saw(events{Kind: evidence.Syscall, At: call, Run: coarse, Stats: stats{Count: 30_000, Slow: 30_000}})
	}), All())
	if f := found[0]; f.Uncertain == "" || strings.Contains(f.Remedy, "poller") {
		t.Errorf("got %q, in doubt because %q", f.Remedy, f.Uncertain)
	}
}

func TestAServersHandlerIsWhereItsStackIsGrown(t *testing.T) {
	f := diagnose(func(s *scene) {
		const start = "example.com/dns.serve:5 main.listen:10"
		s.CPU(30, ".copystack .newstack main.lookup:70 main.handle:60 example.com/dns.packet:6").CPU(70, work)
		s.Saw(events{Kind: evidence.Created, By: start, Entry: "example.com/dns.packet", Run: 2 * tiny, Stats: stats{Count: 9000}})
		s.Saw(events{Kind: evidence.Polled, At: "internal/poll.(*pollDesc).wait " + start, Run: fine, Stats: stats{Count: 9000}})
	})[0]
	if f.Rule != "stack-growth" || f.Site.User.Line != 60 {
		t.Errorf("got %s at line %d", f.Rule, f.Site.User.Line)
	}
}

func TestACostOfStartingUpIsNotAServersFinding(t *testing.T) {
	const contended = "sync.(*Mutex).lockSlow sync.(*Mutex).Lock main.load:60"
	diagnoseIn := func(slowPhase int, stopped bool) *Finding {
		return Diagnose(subjectOf(func(s *scene) {
			s.Program.Stopped = stopped
			for phase := range 10 {
				if s.CPU(20, work); phase == slowPhase {
					s.CPU(80, contended)
				}
				s.NextPhase()
			}
			s.Segments = s.Segments[:10]
		}), All())[0]
	}
	if f := diagnoseIn(0, true); !strings.Contains(f.Uncertain, "--warmup 1s") {
		t.Errorf("in a server's first second, the doubt is %q", f.Uncertain)
	}
	if f := diagnoseIn(0, false); f.Uncertain != "" {
		t.Errorf("in a batch job's first second, the doubt is %q", f.Uncertain)
	}
	if f := diagnoseIn(6, true); f.Uncertain != "" || f.When == nil || f.When.FromSeconds != 6 || f.When.ToSeconds != 7 {
		t.Errorf("in the seventh second, got %+v, and the doubt %q", f.When, f.Uncertain)
	}
}

func TestABrokersChannelsAreItsDesign(t *testing.T) {
	const read, write = "internal/poll.(*FD).Read net.(*conn).Read main.produce:9", "internal/poll.(*FD).Write net.(*conn).Write main.consume:21"
	for name, test := range map[string]struct {
		reads   int64
		output  string
		doubted bool
	}{
		"a message for each read":  {20_000, write, true},
		"hundreds for each read":   {100, write, false},
		"a receiver that computes": {20_000, "main.consume:21", false},
	} {
		f := Diagnose(subjectOf(func(s *scene) {
			handOff(s, fine).CPU(45, work).CPU(5, test.output)
			s.Saw(events{Kind: evidence.Polled, At: ".gopark " + read, Run: fine, Stats: stats{Count: test.reads}})
		}), All())[0]
		if f.Rule != "chatty-channel" || (f.Uncertain != "") != test.doubted {
			t.Errorf("%s: got %s, in doubt because %q", name, f.Rule, f.Uncertain)
		}
	}
}

func TestAServersOwnAllocationsAreNoAdviceToCallItLess(t *testing.T) {
	const allocating = ".mallocgc example.com/server.handle:5"
	found := Diagnose(subjectOf(func(s *scene) {
		s.CPU(40, allocating).CPU(60, work).Heap(1e7, 0, "example.com/server.handle:5 main.main:30").Phase().HasCauses = true
		s.Phase().Samples[0].For = evidencetest.Site("example.com/server.Serve:9 main.main:30")
	}), All())
	if len(found) > 0 {
		t.Errorf("got %s: %s", found[0].Rule, found[0].Remedy)
	}
}

func TestStacksThatGrowUnderAnErrgroupAreNotItsDoing(t *testing.T) {
	f := diagnose(func(s *scene) {
		const start = "golang.org/x/sync/errgroup.(*Group).Go:5 main.lint:10"
		s.CPU(30, ".copystack .newstack main.parse:70 main.lint.func1:11 golang.org/x/sync/errgroup.(*Group).Go.func1:6").CPU(70, work)
		s.Saw(events{Kind: evidence.Created, By: start, Entry: "golang.org/x/sync/errgroup.(*Group).Go.func1", Run: 2 * tiny, Stats: stats{Count: 9000}})
	})[0]
	if notes := strings.Join(f.Notes, "; "); f.Rule != "stack-growth" || f.Site.User.Line != 10 || strings.Contains(notes, "x/sync") {
		t.Errorf("got %s at line %d, with the notes %q", f.Rule, f.Site.User.Line, notes)
	}
}

// diagnoseWithSource is for a scene whose main.go has the given text.
func diagnoseWithSource(text string, build func(*scene)) []*Finding {
	s := &scene{evidencetest.New(), capture.Program{CPUs: 2}}
	build(s)
	lines := map[int]string{}
	for i, line := range strings.Split(text, "\n") {
		lines[i+1] = line
	}
	finder := source.NewFinder(source.NewOwners(nil), nil, map[string]map[int]string{"/app/main.go": lines})
	return Diagnose(&Subject{Bill: attribute.New(s.Segments, finder), Program: s.Program}, All())
}

func TestOnlyASocketThatIsShownToBeAStreamGetsABuffer(t *testing.T) {
	for opening, sure := range map[string]bool{
		`net.Dial("tcp", to)`:                      true,
		`dialer.DialContext(ctx, "unix", to)`:      true,
		`listener.Accept()`:                        true,
		`net.Dial("udp", to)`:                      false,
		`net.Listen("tcp", at); net.DialUDP(a, b)`: false,
		`net.Listen("tcp", at); net.Dial(how, to)`: false,
		`config.Open()`:                            false,
	} {
		found := diagnoseWithSource("func open() {\n"+opening+"\n}", func(s *scene) {
			const call = "syscall.Syscall syscall.write internal/poll.(*FD).Write net.(*conn).Write:2 fmt.Fprintf:3 main.count:30"
			s.CPU(60, call).CPU(40, work)
			s.Saw(events{Kind: evidence.Syscall, At: call, Run: time.Microsecond, Stats: stats{Count: 400_000}})
		})
		if f := found[0]; f.Rule != "syscall-churn" || (f.Uncertain == "") != sure || strings.Contains(f.Remedy, "UDP") == sure {
			t.Errorf("after %s, got %s: %q, in doubt because %q", opening, f.Rule, f.Remedy, f.Uncertain)
		}
	}
}

func TestAServersSettingIsNamedWhereTheServerIsMade(t *testing.T) {
	const serve = "google.golang.org/grpc.(*Server).serveStreams"
	for text, want := range map[string]int{
		"func main() {\n// grpc.NewServer()\ns := grpc.NewServer()\n}":   3,
		"func main() {\na := grpc.NewServer()\nb := grpc.NewServer()\n}": 0,
	} {
		f := diagnoseWithSource(text, func(s *scene) {
			s.CPU(30, ".copystack .newstack "+serve+".func2.1:6").CPU(70, "main.handle:60 "+serve+".func2.1:6")
			s.Saw(events{
				Kind: evidence.Created, By: serve + ".func2:5", Entry: serve + ".func2.1", Run: 2 * tiny, Stats: stats{Count: 9000},
			})
		})[0]
		if f.Lever != "grpc-stream-workers" || f.Site.User.Line != want {
			t.Errorf("got the lever %q at line %d, want line %d", f.Lever, f.Site.User.Line, want)
		}
	}
}

func TestFarTooManyPsComeBeforeTheGarbageThatTheyMakeExpensive(t *testing.T) {
	for procs, want := range map[int]string{2: "allocation-churn", 4: "allocation-churn", 64: "excess-procs"} {
		f := diagnose(func(s *scene) {
			s.CPU(5, ".mallocgc .makeslice main.read:30").CPU(25, marking).CPU(70, work).Heap(1e7, 0, "main.read:30")
			s.Phase().Gauges.GOMAXPROCS = procs
		})[0]
		if f.Rule != want {
			t.Errorf("with %d Ps on 2 CPUs, got %s", procs, f.Rule)
		}
	}
}

func TestAProfileAloneNeedsASenderToAdviseBatches(t *testing.T) {
	const send, tick = ".chansend1 main.produce:10", ".selectnbsend time.sendTime " + timers
	for name, test := range map[string]struct {
		much, little string
		sure         bool
	}{
		"a sender":                  {send, tick, true},
		"a sender that selects":     {".goready .selectgo main.produce:10", parking, true},
		"no sender":                 {parking, parking, false},
		"ticks, and a small sender": {tick, send, false},
	} {
		f := Diagnose(subjectOf(func(s *scene) {
			s.CPU(50, ".gopark .selectgo main.serve:20").CPU(16, test.much).CPU(4, test.little)
			s.CPU(30, "main.serve:22").Phase().Watched = 0
		}), All())[0]
		if f.Rule != "chatty-channel" || (f.Uncertain == "") != test.sure {
			t.Errorf("with %s, got %s, in doubt because %q", name, f.Rule, f.Uncertain)
		}
	}
}

func TestAProfileAloneTellsAMissingCancelFromTooManyDeadlines(t *testing.T) {
	const (
		set    = ".(*timer).modify time.AfterFunc context.WithDeadlineCause context.WithTimeout main.handle:28"
		cancel = ".(*timer).stop time.(*Timer).Stop context.(*timerCtx).cancel "
	)
	for canceller, want := range map[string]string{"context.WithDeadlineCause.func2": "timer-leak", "main.handle:28": "timer-churn"} {
		f := Diagnose(subjectOf(func(s *scene) {
			s.CPU(30, set).CPU(6, cancel+canceller).CPU(64, work).Phase().Watched = 0
		}), All())[0]
		if f.Rule != want || f.Site.User.Line != 28 {
			t.Errorf("got %s at line %d, want %s", f.Rule, f.Site.User.Line, want)
		}
	}
}
