package attach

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

// A pace spaces the profiles out when there are samples to spare. A profile
// costs a process that switches goroutines all the time about 9% of its CPU,
// half of it because the scheduler reads the clock while the handler's timer is pending.
type pace struct {
	duration      time.Duration
	cpu, profiled time.Duration
}

func (p *pace) saw(cpu, profiled time.Duration) { p.cpu, p.profiled = p.cpu+cpu, p.profiled+profiled }

// share returns the part of the time to profile for.
func (p *pace) share() float64 {
	if p.cpu == 0 {
		return 1
	}
	expected := p.cpu.Seconds() / p.profiled.Seconds() * p.duration.Seconds()
	return min(max(ampleCPU.Seconds()/expected, leastProfiled), 1)
}

// rest returns how long to leave the process alone after a profile. Chance
// keeps the windows from locking on to a periodic load.
func (p *pace) rest(profile time.Duration) time.Duration {
	mean := max(time.Duration(float64(profile)*(1/p.share()-1)), profile/16)
	return mean/2 + rand.N(mean)
}
