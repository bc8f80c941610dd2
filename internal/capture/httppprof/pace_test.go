package httppprof

import (
	"math"
	"testing"
	"time"
)

func TestOnlySamplesToSpareEarnARest(t *testing.T) {
	for name, c := range map[string]struct {
		pace pace
		cpus float64
		want float64
	}{
		"idle":            {pace{duration: 10 * time.Second}, 0, 1},
		"light":           {pace{duration: 10 * time.Second}, 0.3, 1},
		"middling":        {pace{duration: 10 * time.Second}, 0.5, 0.8},
		"busy":            {pace{duration: 10 * time.Second}, 8, 0.5},
		"busy, but brief": {pace{duration: 3 * time.Second}, 1, 1},
	} {
		c.pace.saw(time.Duration(c.cpus*float64(time.Second)), time.Second)
		const rounds = 2000
		var rested time.Duration
		for range rounds {
			rested += c.pace.rest(time.Second)
		}
		if got := rounds / (rounds + rested.Seconds()); math.Abs(got-c.want) > 0.07 {
			t.Errorf("%s: profiled for %.2f of the time, want %.2f", name, got, c.want)
		}
	}
}

func TestACaptureGoesOnUntilItHasEnoughSamples(t *testing.T) {
	for cpus, want := range map[float64]int{2: 10, 0.2: 20, 0.02: 59, 0.001: 10} {
		seconds := 10
		for wantsMore(cpus, time.Duration(seconds)*time.Second, time.Duration(60-seconds)*time.Second) {
			seconds++
		}
		if seconds != want {
			t.Errorf("at %g CPUs: %d s, want %d", cpus, seconds, want)
		}
	}
}
