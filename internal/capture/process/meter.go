package process

import (
	"fmt"
	"sync"
	"time"
)

// A running program's peak memory is read every memoryPoll, and a reading takes some microseconds.
// The pauses start at firstMemoryPoll and double, so that a program which ends sooner is read too.
const (
	memoryPoll      = 10 * time.Millisecond
	firstMemoryPoll = time.Millisecond
)

// A meter takes the readings that can only be taken while the program runs.
type meter struct {
	job     Job
	done    chan struct{}
	stop    func()
	readers sync.WaitGroup

	polledPeak int64
	// warm is set once the warm-up is over. The fields after it say what the warm-up took.
	warm      bool
	warmupCPU time.Duration
	warmupErr error
}

func startMeter(job Job) *meter {
	m := &meter{job: job, done: make(chan struct{})}
	m.stop = sync.OnceFunc(func() {
		close(m.done)
		m.readers.Wait()
	})
	if job.Measure {
		m.readers.Go(m.poll)
	}
	return m
}

func (m *meter) poll() {
	// A server's warm-up ends when its load begins, and any other program's by the clock.
	var warmedUp <-chan time.Time
	if m.job.Load.Command == "" {
		warmedUp = time.After(m.job.Load.Warmup)
	}
	pause := firstMemoryPoll
	for {
		select {
		case <-time.After(pause):
			m.polledPeak = max(m.polledPeak, peakSoFar(m.job.Cmd.Process.Pid))
			pause = min(2*pause, memoryPoll)
		case <-warmedUp:
			m.endWarmup()
		case <-m.done:
			return
		}
	}
}

func (m *meter) endWarmup() {
	if m.job.Measure && m.job.Load.Warmup > 0 {
		m.warm = true
		m.warmupCPU, m.warmupErr = cpuSoFar(m.job.Cmd.Process.Pid)
	}
}

// finish adds the readings to the result of a program that has ended, as has its load.
func (m *meter) finish(result *Result) error {
	m.stop()
	if !m.job.Measure {
		return nil
	}
	result.PeakMemory = peakMemory(result.State, m.polledPeak)
	warmup := m.job.Load.Warmup
	switch {
	case warmup == 0:
		return nil
	case !m.warm:
		return fmt.Errorf("the program ended within its warm-up of %s; shorten --warmup", warmup)
	case m.warmupErr != nil:
		return fmt.Errorf("cannot read the CPU time of the warm-up: %w", m.warmupErr)
	}
	result.CPU -= m.warmupCPU
	if m.job.Load.Command == "" {
		result.Wall -= warmup
	}
	return nil
}
