package store

import (
	"errors"
	"flag"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
)

var (
	midnight = time.Date(2026, 5, 4, 0, 0, 0, 0, time.UTC)
	api      = Target{Program: "api", Version: "v1.0.0", Pod: "api-1", PID: 10}
	roomy    = Limits{Size: 1 << 30, Age: 365 * 24 * time.Hour}
)

const step = 30 * time.Second

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// busy is evidence of a step in which one function kept some cores busy.
func busy(at time.Duration, function string, cores float64) Evidence {
	b := evidence.Builder{Segment: evidence.Segment{End: step, Sampled: step}}
	site := evidence.NewSite(callstack.Stack{{Func: function, File: "/app/main.go", Line: 7}}, nil)
	b.AddSample(evidence.Circumstances{Site: site}, evidence.WeightOf(time.Duration(cores*float64(step)), 100))
	program := capture.Program{Origin: capture.FromWatch, Name: "api", Started: midnight.Add(at), Wall: step}
	return Evidence{Program: program, Segments: evidence.Segments{b.Finish()}}
}

func create(t *testing.T, limits Limits) *Writer {
	t.Helper()
	w := must(Create(t.TempDir(), limits))
	w.write = func(name string, content []byte, _ bool) error { return writeFile(name, content, false) }
	t.Cleanup(w.Close)
	return w
}

// fill adds a calm history, with a spike of a minute that starts at spikeAt.
func fill(t *testing.T, w *Writer, target Target, from, to, spikeAt time.Duration) {
	t.Helper()
	for at := from; at < to; at += step {
		e := busy(at, "main.calm", 0.1)
		if at >= spikeAt && at < spikeAt+time.Minute {
			e = busy(at, "main.spike", 2)
		}
		if err := w.Add(target, e); err != nil {
			t.Fatal(err)
		}
	}
}

func load(dir string, q Query) (*Stretch, error) {
	return Load(func() (*Index, error) { return Open(dir) }, q)
}

func stretch(from, to time.Duration) Query {
	return Query{Since: midnight.Add(from), Until: midnight.Add(to)}
}

// cpuIn returns the CPU seconds of one function.
func cpuIn(s *Stretch, function string) (seconds float64) {
	for _, segment := range s.Segments {
		for _, sample := range segment.Samples {
			if sample.Site.Stack.Has(function) {
				seconds += sample.CPU.Seconds()
			}
		}
	}
	return math.Round(seconds)
}

func always() bool { return true }

func TestMergingKeepsEveryTotalAndLeavesSpikesInFull(t *testing.T) {
	w := create(t, roomy)
	fill(t, w, api, 0, 2*time.Hour, 20*time.Minute)
	for age, most := range []int{20 + 120 + 10, 24 + 10, 2 + 10} {
		now := midnight.Add([]time.Duration{2 * time.Hour, 4 * time.Hour, 30 * time.Hour}[age])
		if err := w.Merge(now, always); err != nil {
			t.Fatal(err)
		}
		series := must(Open(w.dir)).Series[0]
		if len(series.Pieces) > most || !slices.Equal(series.Pieces, w.Index().Series[0].Pieces) {
			t.Errorf("at %v there are %d pieces, want at most %d, as the writer lists them", now, len(series.Pieces), most)
		}
		whole := must(load(w.dir, Query{}))
		if calm, spike := cpuIn(whole, "main.calm"), cpuIn(whole, "main.spike"); calm != 714 || spike != 120 {
			t.Errorf("at %v the totals are %v and %v s, want 714 and 120", now, calm, spike)
		}
		during := must(load(w.dir, stretch(20*time.Minute, 21*time.Minute)))
		if cpuIn(during, "main.calm") != 0 || during.Program.Wall != time.Minute || !during.Program.Started.Equal(midnight.Add(20*time.Minute)) {
			t.Errorf("at %v the spike is not alone in its minute: %+v", now, during.Program)
		}
		periods := series.Periods(time.Time{}, time.Time{})
		if len(periods) != 3 || periods[1].Spike != CPUSpike || periods[1].Cores != 2 {
			t.Errorf("at %v the periods are %+v", now, periods)
		}
	}
	// A stretch that is shorter than the merged evidence gets that evidence.
	if short := must(load(w.dir, stretch(61*time.Minute, 62*time.Minute))); short.Program.Wall != time.Hour {
		t.Errorf("a minute inside a merged hour covers %v", short.Program.Wall)
	}
}

func sizeOnDisk(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, _ error) error {
		if info := must(entry.Info()); !entry.IsDir() {
			size += roomFor(info.Size())
		}
		return nil
	})
	return size
}

func TestTheLimitsHoldAndSpikesGoLast(t *testing.T) {
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 1))
		limits := Limits{Size: 150_000 + random.Int64N(100_000), Age: 3 * time.Hour}
		w := create(t, limits)
		for at := time.Duration(0); at < time.Hour; at += 5 * time.Minute {
			fill(t, w, api, at, at+5*time.Minute, 5*time.Minute)
			if random.IntN(3) == 0 {
				must(0, w.Merge(midnight.Add(at), always))
			}
			if size := sizeOnDisk(w.dir); size > limits.Size {
				t.Fatalf("seed %d: the store takes %d bytes, over its limit of %d", seed, size, limits.Size)
			}
		}
		whole := must(load(w.dir, Query{}))
		if cpuIn(whole, "main.spike") != 120 || !whole.End().Equal(midnight.Add(time.Hour)) {
			t.Errorf("seed %d: the old spike or the latest evidence has gone", seed)
		}
		w.Expire(midnight.Add(5 * time.Hour))
		if entries := must(os.ReadDir(w.dir)); len(entries) != 2 {
			t.Errorf("seed %d: %v are left past the limit on age, want the marker and the lock", seed, entries)
		}
	}
}

func TestAKillInTheMiddleOfAMergeCountsNothingTwice(t *testing.T) {
	w := create(t, roomy)
	fill(t, w, api, 0, 5*time.Minute, time.Hour)
	w.write = func(name string, content []byte, _ bool) error {
		must(0, os.WriteFile(name+"-half"+tempSuffix, content[:10], fileMode))
		return errors.Join(writeFile(name, content, false), errors.New("killed"))
	}
	if err := w.Merge(midnight.Add(2*time.Hour), always); err == nil {
		t.Fatal("nothing was merged")
	}
	w.Close()
	if got := cpuIn(must(load(w.dir, Query{})), "main.calm"); got != 30 {
		t.Errorf("got %v s, want 30", got)
	}
	must(Create(w.dir, roomy)).Close()
	if left := must(os.ReadDir(filepath.Join(w.dir, api.ID()))); len(left) != 2 {
		t.Errorf("the next watcher left %v, want the target and the merged piece", left)
	}
}

func TestEvidenceWaitsWhileTheDiskIsFull(t *testing.T) {
	w := create(t, roomy)
	fill(t, w, api, 0, time.Minute, time.Hour)
	working := w.write
	w.write = func(string, []byte, bool) error { return syscall.ENOSPC }
	if err := w.Add(api, busy(time.Minute, "main.calm", 0.1)); !errors.Is(err, syscall.ENOSPC) || w.Status().Waiting != 1 {
		t.Fatalf("got %v and %+v", err, w.Status())
	}
	w.write = working
	fill(t, w, api, time.Minute+step, 2*time.Minute, time.Hour)
	if got := cpuIn(must(load(w.dir, Query{})), "main.calm"); got != 12 || w.Status().Waiting != 0 {
		t.Errorf("got %v s and %+v, want all 12 s", got, w.Status())
	}
}

func TestADamagedPieceCostsOnlyItself(t *testing.T) {
	w := create(t, roomy)
	fill(t, w, api, 0, time.Minute, time.Hour)
	must(0, os.Truncate(filepath.Join(w.dir, api.ID(), w.Index().Series[0].Pieces[0].name()), 0))
	if s := must(load(w.dir, Query{})); cpuIn(s, "main.calm") != 3 || len(s.Warnings) != 1 {
		t.Errorf("got %v s and %q", cpuIn(s, "main.calm"), s.Warnings)
	}
	if _, err := load(w.dir, stretch(0, step)); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("got %v", err)
	}
}

func TestRestartsAreOneReplicaAndVersionsAreNeverMixed(t *testing.T) {
	w := create(t, roomy)
	restarted, beside, upgraded := api, api, api
	restarted.PID = 11
	beside.Pod = "api-2"
	upgraded.Version = "v1.1.0"
	fill(t, w, api, 0, 5*time.Minute, time.Hour)
	fill(t, w, restarted, 5*time.Minute, 10*time.Minute, time.Hour)
	fill(t, w, beside, 0, 10*time.Minute, time.Hour)
	fill(t, w, upgraded, 10*time.Minute, 12*time.Minute, time.Hour)
	fill(t, w, Target{Program: "cron", PID: 5}, 0, time.Minute, time.Hour)

	whole := must(load(w.dir, Query{}))
	if cores := whole.Segments.CPUsInUse(); len(whole.Segments.Replicas()) != 2 || math.Abs(cores-0.2) > 1e-6 {
		t.Errorf("got replicas %q on %v cores, want two on 0.2", whole.Segments.Replicas(), cores)
	}
	if said := strings.Join(whole.Warnings, "\n"); !strings.Contains(said, "(cron), use --target") || !strings.Contains(said, "(v1.1.0), use --version") {
		t.Errorf("the warnings are %q", said)
	}
	for q, want := range map[Query]float64{{Version: "v1.1"}: 12, {Target: "api-2"}: 60, {Target: "11"}: 30, {Target: "cron"}: 6} {
		if got := cpuIn(must(load(w.dir, q)), "main.calm"); got != want {
			t.Errorf("%+v gave %v s, want %v", q, got, want)
		}
	}
	for q, want := range map[Query]string{
		{Target: "web"}: "its programs are api, cron", {Version: "v2"}: "v1.0.0, v1.1.0", stretch(time.Hour, 2*time.Hour): "runs from",
	} {
		if _, err := load(w.dir, q); !errors.Is(err, ErrNothing) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", q, err, want)
		}
	}
}

func TestCreateRefusesWhatItCouldHarm(t *testing.T) {
	folderWith := func(name, content string) string {
		dir := t.TempDir()
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return dir
	}
	for want, dir := range map[string]string{
		"holds other files":        folderWith("notes.txt", ""),
		"install a newer schedtax": folderWith(markerName, `{"format": 2}`),
		"is damaged":               folderWith(markerName, ""),
		"another schedtax watch":   create(t, roomy).dir,
	} {
		if _, err := Create(dir, roomy); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

var newFixture = flag.String("fixture", "", "write a store of the current format to this new `folder`")

// Each folder in testdata was written by a release, and must open for ever.
func TestFormat1Opens(t *testing.T) {
	if *newFixture != "" {
		w := must(Create(*newFixture, roomy))
		fill(t, w, api, 0, 7*time.Minute, 6*time.Minute)
		must(0, w.Merge(midnight.Add(2*time.Hour), always))
		w.Close()
	}
	s := must(load("testdata/format1", Query{}))
	if s.Target != api || cpuIn(s, "main.calm") != 36 || cpuIn(s, "main.spike") != 120 || len(s.Warnings) > 0 {
		t.Errorf("got %+v, %v s, %v s and %q", s.Target, cpuIn(s, "main.calm"), cpuIn(s, "main.spike"), s.Warnings)
	}
}

func TestParseTime(t *testing.T) {
	now := midnight.Add(9 * time.Hour)
	for text, want := range map[string]time.Duration{
		"now": 9 * time.Hour, "2h": 7 * time.Hour, " 1d ": -15 * time.Hour, "03:15": 195 * time.Minute, "23:00:00": -time.Hour,
		"2026-05-04 03:15": 195 * time.Minute, "2026-05-04T03:00:00+02:00": time.Hour, "2026-05-03": -24 * time.Hour,
	} {
		if got, err := ParseTime(text, now); err != nil || got.Sub(midnight) != want {
			t.Errorf("%q gave %v and %v, want %v", text, got, err, midnight.Add(want))
		}
	}
	for _, text := range []string{"yesterday", "-2h", "2", "25:00", "999999d"} {
		if _, err := ParseTime(text, now); err == nil {
			t.Errorf("%q was taken for a time", text)
		}
	}
	if _, err := ParseStretch("1h", "2h", now); err == nil {
		t.Error("a stretch that ends before it begins was taken")
	}
}
