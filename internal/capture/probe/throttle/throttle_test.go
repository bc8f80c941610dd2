package throttle

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

// A stream plays events through a throttle on a simulated clock, as the probe's threads and monitor do.
type stream struct {
	throttle schedtaxThrottle
	interval int64
	random   *rand.Rand
	now      int64
}

// play returns how many records were logged, and how many events their weights add up to.
func (s *stream) play(perSecond int64, length time.Duration) (logged, estimate int64) {
	const monitorEvery = int64(10 * time.Millisecond)
	nextMonitor := s.now
	for end := s.now + int64(length); s.now < end; s.now += int64(time.Second) / perSecond {
		if s.now >= nextMonitor {
			s.throttle.relax(s.now, s.interval)
			nextMonitor = s.now + monitorEvery
		}
		weight := int64(1) << s.throttle.shift.Load()
		if s.random.Int64N(weight) == 0 {
			s.throttle.count(s.now, s.interval)
			logged++
			estimate += weight
		}
	}
	return logged, estimate
}

func TestTheRateIsBoundedAndTheWeightsAddUp(t *testing.T) {
	tests := []struct {
		name                string
		perSecond, interval int64
	}{
		{"64 CPUs at 1000 Hz", 64_000, schedtaxSampleInterval},
		{"256 CPUs at 1000 Hz", 256_000, schedtaxSampleInterval},
		{"15,000 busy sites", 5_000_000, schedtaxEventInterval},
	}
	for _, test := range tests {
		s := &stream{interval: test.interval, random: rand.New(rand.NewPCG(1, 2))}
		logged, estimate := s.play(test.perSecond, 2*time.Second)
		allowed := 2 * int64(time.Second) / test.interval
		if logged > allowed*5/4 || logged < allowed/4 {
			t.Errorf("%s: %d records in 2 s, where %d are allowed", test.name, logged, allowed)
		}
		if off := float64(estimate)/float64(2*test.perSecond) - 1; math.Abs(off) > 0.03 {
			t.Errorf("%s: the weights are off by %.3f", test.name, off)
		}
	}
}

func TestEverythingIsLoggedOnceTheProgramIsQuietAgain(t *testing.T) {
	s := &stream{interval: schedtaxSampleInterval, random: rand.New(rand.NewPCG(3, 4))}
	s.play(256_000, time.Second)
	s.play(500, 2*time.Second)
	if logged, _ := s.play(500, time.Second); logged != 500 {
		t.Errorf("%d of 500 samples were logged", logged)
	}
}
