package httppprof

import (
	"math/rand/v2"
	"sync"
	"time"
)

// A sharedPace paces replicas alike, by their mean CPU, so that each weighs in
// the bill as its CPU does. The first to end a round sets its rest for them
// all, and that holds for those that are captured later too.
type sharedPace struct {
	mu       sync.Mutex
	mean     pace
	replicas int
	// rests holds each round's rest, as a multiple of its profile's length.
	rests []float64
}

// fleetCPUs estimates the CPUs that all the replicas keep busy, since they share one bill.
func (s *sharedPace) fleetCPUs() float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mean.cpus() * float64(s.replicas)
}

// restAfter notes a replica's nth profile, counted from 1, and returns the rest that follows.
// It leaves out longestTrace, which every replica spends whether or not it is traced for so long.
func (s *sharedPace) restAfter(nth int, cpu, profile time.Duration) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mean.saw(cpu, profile)
	if nth > len(s.rests) {
		rest := max(s.mean.rest(profile)-longestTrace, rand.N(profile/8))
		s.rests = append(s.rests, rest.Seconds()/profile.Seconds())
	}
	return time.Duration(s.rests[nth-1] * float64(profile))
}
