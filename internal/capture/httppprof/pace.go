package httppprof

import (
	"math/rand/v2"
	"time"
)

const (
	// ampleCPU is 400 samples, which put any share within 5 points.
	ampleCPU = 4 * time.Second
	// leastProfiled is the part of the time for which even the busiest process is profiled.
	leastProfiled = 0.5
)

// wantsMore reports whether to go on with a service that keeps cpus busy, when
// there is time to spare. One that is nearly idle is not worth the wait.
func wantsMore(cpus float64, profiled, spare time.Duration) bool {
	const leastCPU = ampleCPU / 8
	hasEnough := cpus*profiled.Seconds() >= ampleCPU.Seconds()
	couldGetSome := cpus*(profiled+spare).Seconds() >= leastCPU.Seconds()
	return spare > time.Second && !hasEnough && couldGetSome
}

// A pace spaces the profiles out when there are samples to spare. A profile
// costs a process that switches goroutines all the time about 9% of its CPU,
// half of it because the scheduler reads the clock while the handler's timer is pending.
type pace struct {
	duration      time.Duration
	cpu, profiled time.Duration
}

func (p *pace) saw(cpu, profiled time.Duration) {
	p.cpu = p.cpu + cpu
	p.profiled = p.profiled + profiled
}

// cpus returns how many CPUs the process kept busy while it was profiled.
func (p *pace) cpus() float64 { return p.cpu.Seconds() / max(p.profiled, time.Second).Seconds() }

// expectedCPU returns what it will use over the whole capture, at that rate.
func (p *pace) expectedCPU() time.Duration { return time.Duration(p.cpus() * float64(p.duration)) }

// share returns the part of the time to profile for.
func (p *pace) share() float64 {
	if p.cpu == 0 {
		return 1
	}
	return min(max(ampleCPU.Seconds()/p.expectedCPU().Seconds(), leastProfiled), 1)
}

// rest returns how long to leave the process alone after a profile. Chance
// keeps the windows from locking on to a periodic load.
func (p *pace) rest(profile time.Duration) time.Duration {
	mean := max(time.Duration(float64(profile)*(1/p.share()-1)), profile/16)
	return mean/2 + rand.N(mean)
}
