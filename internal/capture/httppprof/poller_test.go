package httppprof

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
)

func TestNoUsualProfilerMeetsTwoRoundsRunning(t *testing.T) {
	// A round holds the profile for a moment more while it is written.
	const held = pollProfile + LatestPoll + 250*time.Millisecond
	for _, seconds := range []time.Duration{3, 5, 10, 15, 20, 30, 45, 60, 120} {
		for first := time.Duration(0); first < held; first += 10 * time.Millisecond {
			if second := first + seconds*time.Second; second%PollEvery < held {
				t.Fatalf("a profiler that asks every %d s fails at %v and at %v", seconds, first, second)
			}
		}
	}
}

func TestAPollerStaysAwayFromAnotherProfilerForLongerEachTime(t *testing.T) {
	var askedIn []int
	round := 0
	address := serve(t, except("profile", func(w http.ResponseWriter, r *http.Request) {
		askedIn = append(askedIn, round)
		answer(http.StatusInternalServerError, "Could not enable CPU profiling: cpu profiling already in use")(w, r)
	}))
	p := NewPoller(targetsOf(t, address)[0], Access{})
	defer p.Close()
	traces := 0
	for ; round < 32; round++ {
		got, err := p.Poll(t.Context(), true)
		if err != nil || !got.Yielding {
			t.Fatalf("round %d gave %+v and %v", round, got, err)
		}
		if slices.ContainsFunc(got.Capture.Windows, func(w capture.Window) bool { return w.Kind == capture.Trace }) {
			traces++
		}
		got.Close()
	}
	if want := []int{0, 5, 14, 31}; !slices.Equal(askedIn, want) || traces < 5 {
		t.Errorf("it asked in rounds %v and took %d traces, want %v and several", askedIn, traces, want)
	}
}
