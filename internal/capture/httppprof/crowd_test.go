package httppprof

import (
	"fmt"
	"net/http"
	"net/http/pprof"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/format/profiles"
)

// crowded replays a process of 100,000 goroutines that gains some each time it is counted.
func crowded(gain int64) http.HandlerFunc {
	var gained atomic.Int64
	return except("pprof", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<tr><td>%d</td><td><a href='goroutine?debug=1'>goroutine</a></td></tr>", 100_000+gained.Add(gain))
	})
}

func TestTheRealIndexGivesACount(t *testing.T) {
	options := brief()
	if got := clientOf(t, &options, serve(t, pprof.Index)).countGoroutines(t.Context()); got == 0 {
		t.Error("got no count")
	}
}

func TestASteadyCrowdIsSpared(t *testing.T) {
	t.Parallel()
	options := brief()
	options.Duration = 3 * time.Second
	c := mustCapture(t, options, serve(t, crowded(0)))
	if count(c, capture.GoroutineProfile) != 0 || count(c, capture.Trace) != 1 {
		t.Errorf("got %d goroutine profiles and %d traces", count(c, capture.GoroutineProfile), count(c, capture.Trace))
	}
	if len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], "would be missed") {
		t.Errorf("got warnings %q", c.Warnings)
	}
}

func TestACrowdIsProfiledIfItGrowsOrItsProcessIsBusy(t *testing.T) {
	for name, c := range map[string]struct {
		gain int64
		cpu  time.Duration
		want int
	}{
		"steady":  {1, time.Second / 3, 0},
		"growing": {100, time.Second / 3, 3},
		"busy":    {0, 8 * time.Second, 3},
	} {
		options := brief()
		options.Duration = time.Minute
		r := newRecorder(*clientOf(t, &options, serve(t, crowded(c.gain))), time.Now(), nil)
		r.take(t.Context(), capture.HeapProfile, 0)
		r.watchAtStart(t.Context())
		r.pace.saw(c.cpu, time.Second)
		for left := options.Duration; left > 0; left -= 10 * time.Second {
			r.deadline = time.Now().Add(left)
			r.watchAfterRound(t.Context())
		}
		r.watchAtEnd(t.Context())
		if got := r.tallies[capture.GoroutineProfile].good; got != c.want {
			t.Errorf("%s: got %d goroutine profiles, want %d", name, got, c.want)
		}
	}
}

func TestACrowdsFirstTraceOutlastsTheTracer(t *testing.T) {
	for cpus, want := range map[float64]time.Duration{0: longestTrace, 0.4: 400 * time.Millisecond, 2: 80 * time.Millisecond, 64: firstTrace} {
		if got := crowd(100_000).firstTrace(cpus, 16*MB); got != want {
			t.Errorf("at %g CPUs: got %s, want %s", cpus, got, want)
		}
	}
	if got := crowd(100_000).firstTrace(1, 2*MB); got != 50*time.Millisecond {
		t.Errorf("with little room: got %s", got)
	}
}

func TestManyGoroutinesAreNotDumped(t *testing.T) {
	many, err := profiles.FromText(strings.NewReader("goroutine profile: total 10001\n10001 @ 0x1\n#\t0x1\tmain.f+0x1\tf.go:3\n"))
	if err != nil {
		t.Fatal(err)
	}
	options := brief()
	r := newRecorder(*clientOf(t, &options, serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a dump was asked for") })), time.Now(), nil)
	r.windows = []capture.Window{{Kind: capture.GoroutineProfile, Data: capture.BytesData(many[0])}}
	r.takeCreators(t.Context())
}
