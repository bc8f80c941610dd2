package agent

import "testing"

func TestTheRingsSuitTheMachine(t *testing.T) {
	const traceBuffer, probeBytesPerSecond = 64 << 10, 16 << 20
	for _, cpus := range []int{1, 2, 64, 128, 256, 1024} {
		agent, probe := ringSizes(cpus)
		if threads := 3 * cpus; agent < threads*traceBuffer+1<<20 {
			t.Errorf("%d CPUs: %d bytes cannot hold a trace", cpus, agent)
		}
		if probe < probeBytesPerSecond || cpus >= 64 && probe < 4*probeBytesPerSecond {
			t.Errorf("%d CPUs: the probe has only %d bytes", cpus, probe)
		}
	}
}
