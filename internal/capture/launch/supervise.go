package launch

import (
	"os"
	"os/exec"
	"time"

	"github.com/schedtax/schedtax/internal/capture/agent"
)

const (
	pollEvery = 250 * time.Millisecond
	// A program that was asked to end has this long before it is killed.
	stopGrace = 5 * time.Second
	// An agent that has not finished this long after --duration never will.
	agentGrace = 2 * time.Second
	// Signals this close together are one request: timeout(1) sends one to
	// schedtax and another to its group.
	forwardDelay = 100 * time.Millisecond
)

// A supervisor watches one run: it keeps the spool bounded, reports progress,
// and ends the program when asked to.
type supervisor struct {
	run     Run
	cmd     *exec.Cmd
	spool   *agent.Spool
	witness *witness

	began, ended  time.Time
	stopping      bool
	outstayed     bool
	forward, kill <-chan time.Time
	signal        os.Signal
}

func (s *supervisor) await() {
	done := make(chan struct{})
	go func() {
		_ = s.cmd.Wait() // the outcome is in ProcessState
		close(done)
	}()
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	started := time.Now()
	for {
		select {
		case <-done:
			s.ended = time.Now()
			if s.began.IsZero() {
				s.began = started
			}
			s.noticeLateSignal()
			return
		case <-poll.C:
			s.poll()
		case signal := <-s.run.Signals:
			s.onSignal(signal)
		case <-s.forward:
			// Many programs take a second signal as "quit now", so never send one twice.
			if s.forward = nil; !s.witness.sawSignal() {
				s.send(s.signal)
			}
		case <-s.kill:
			s.outstayed = true
			s.send(os.Kill)
		}
	}
}

func (s *supervisor) elapsed() time.Duration { return s.ended.Sub(s.began) }

func (s *supervisor) poll() {
	if s.began.IsZero() {
		process, ok := s.spool.Process()
		if !ok {
			return // go test is still compiling
		}
		s.began = process.Began
	}
	s.spool.Collect()
	usage, _, final := s.spool.Latest()
	elapsed := time.Since(s.began)
	if limit := s.run.Duration; limit > 0 && !s.stopping && elapsed >= limit && (final || elapsed > limit+agentGrace) {
		s.stopping, s.kill = true, time.After(stopGrace)
		s.send(os.Interrupt)
	}
	if s.run.Progress != nil && usage != nil {
		s.run.Progress(Progress{Elapsed: elapsed, CPU: usage.CPU(), Stopping: s.stopping})
	}
}

func (s *supervisor) onSignal(signal os.Signal) {
	switch {
	case !s.stopping:
		s.stopping, s.signal = true, signal
		s.forward, s.kill = time.After(forwardDelay), time.After(stopGrace)
	case s.forward == nil:
		s.send(os.Kill)
	}
}

// noticeLateSignal covers a program that ended on Ctrl-C before schedtax saw its own.
func (s *supervisor) noticeLateSignal() {
	if s.stopping || s.cmd.ProcessState.Success() {
		return
	}
	select {
	case <-s.run.Signals:
		s.stopping = true
	case <-time.After(20 * time.Millisecond):
	}
}

// send signals the captured process, which under go test is a grandchild.
func (s *supervisor) send(signal os.Signal) {
	target := s.cmd.Process
	if process, ok := s.spool.Process(); ok && process.PID != target.Pid {
		if found, err := os.FindProcess(process.PID); err == nil {
			defer func() { _ = found.Release() }()
			target = found
		}
	}
	// Windows can only kill.
	if target.Signal(signal) != nil || signal == os.Kill {
		_ = target.Kill()
	}
	if signal == os.Kill {
		_ = s.cmd.Process.Kill()
	}
}
