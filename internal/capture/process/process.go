// Package process runs a program to its end. It puts a server under its load,
// passes signals on, leaves no process behind, and says what the run cost.
package process

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// StopGrace is how long a program that was asked to end has before it is killed.
const StopGrace = 5 * time.Second

const (
	pollEvery = 250 * time.Millisecond
	// Signals this close together are one request: timeout(1) sends one to
	// schedtax and another to its group.
	forwardDelay = 100 * time.Millisecond
)

// A Job is one run of a command.
type Job struct {
	Cmd  *exec.Cmd
	Load Load
	// Foreground keeps the program in schedtax's process group, where it can use
	// the terminal. Otherwise it gets a group of its own, which ends with it.
	Foreground bool
	// Signals carries the signals that schedtax receives, for a foreground program.
	Signals <-chan os.Signal
	// Start, if set, starts the program in place of Cmd.Start.
	Start func(*exec.Cmd) error
	// Measure asks for the program's peak memory, and for its load's Warmup to be left out of the result.
	Measure bool
	// Started, if set, is called as soon as the program has a process.
	Started func()
	// Poll, if set, is called a few times a second, and may ask for the program to be stopped.
	Poll func(stopping bool) (stop bool)
	// PID, if set, names the process to signal, which under go test is a grandchild.
	PID func() int
}

// A Result says how a program ended.
type Result struct {
	State *os.ProcessState
	// CPU includes the children that the program waited for. A server's Wall is its load's.
	CPU, Wall time.Duration
	// PeakMemory is the largest resident size in bytes. It is zero where the system does not tell.
	PeakMemory int64
	// Stopped is set if the program was asked to end, and Killed if it then did not.
	Stopped, Killed bool
}

// Failed reports whether the program ended badly of its own accord.
func (r Result) Failed() bool { return !r.State.Success() && !r.Stopped && !diedOfInterrupt(r.State) }

// Run runs the job until the program ends. It stops the program when its load
// is over or ctx ends. The error is ctx's or the load's; the
// result's State is nil only if the program did not start.
func Run(ctx context.Context, job Job) (Result, error) {
	if job.Load.listening(ctx) {
		return Result{}, fmt.Errorf("something already listens on %s; "+
			"stop it, or give the server another port", job.Load.Ready)
	}
	if !job.Foreground {
		isolate(job.Cmd)
	}
	job.Cmd.WaitDelay = time.Second // a grandchild may hold a pipe open
	if job.Start == nil {
		job.Start = (*exec.Cmd).Start
	}
	if err := job.Start(job.Cmd); err != nil {
		return Result{}, err
	}
	if job.Started != nil {
		job.Started()
	}
	s := &supervisor{Job: job}
	if job.Signals != nil {
		s.witness = startWitness()
		defer s.witness.dismiss()
	}
	err := s.await(ctx)
	if !job.Foreground {
		signalGroup(job.Cmd, syscall.SIGKILL)
	}
	return s.Result, err
}

type supervisor struct {
	Job
	Result
	witness       *witness
	signal        os.Signal
	forward, kill <-chan time.Time
}

func (s *supervisor) await(ctx context.Context) error {
	began := time.Now()
	ended := make(chan time.Duration, 1)
	go func() {
		_ = s.Cmd.Wait() // the outcome is in ProcessState
		ended <- time.Since(began)
	}()
	meter := startMeter(s.Job)
	defer meter.stop()
	load := s.Load.start(ctx, meter.endWarmup)
	defer load.cancel()
	var poll <-chan time.Time
	if s.Poll != nil {
		poll = time.Tick(pollEvery)
	}
	cancelled := ctx.Done()
	loadOver := load.over
	for {
		select {
		case s.Wall = <-ended:
			s.State = s.Cmd.ProcessState
			s.CPU = s.State.UserTime() + s.State.SystemTime()
			s.noticeLateSignal()
			err := load.finish(ctx, &s.Result)
			return cmp.Or(err, meter.finish(&s.Result))
		case <-loadOver:
			loadOver = nil
			s.stop()
		case <-cancelled:
			cancelled = nil
			s.stop()
			s.kill = time.After(time.Second)
		case <-poll:
			if s.Poll(s.Stopped) {
				load.cancel()
				s.stop()
			}
		case signal := <-s.Signals:
			load.cancel()
			s.onSignal(signal)
		case <-s.forward:
			// Many programs take a second signal as "quit now", so never send one twice.
			s.forward = nil
			if !s.witness.sawSignal() {
				s.send(s.signal)
			}
		case <-s.kill:
			s.Killed = true
			s.send(os.Kill)
		}
	}
}

func (s *supervisor) stop() {
	if s.Stopped {
		return
	}
	s.Stopped = true
	s.kill = time.After(StopGrace)
	if s.Foreground {
		s.send(os.Interrupt)
	} else {
		signalGroup(s.Cmd, syscall.SIGTERM)
	}
}

func (s *supervisor) onSignal(signal os.Signal) {
	switch {
	case !s.Stopped:
		s.Stopped = true
		s.signal = signal
		s.forward = time.After(forwardDelay)
		s.kill = time.After(StopGrace)
	case s.forward == nil:
		s.send(os.Kill)
	}
}

// noticeLateSignal covers a program that ended on Ctrl-C before schedtax saw its own.
func (s *supervisor) noticeLateSignal() {
	if s.Signals == nil || s.Stopped || s.State.Success() {
		return
	}
	select {
	case <-s.Signals:
		s.Stopped = true
	case <-time.After(20 * time.Millisecond):
	}
}

func (s *supervisor) send(signal os.Signal) {
	target := s.Cmd.Process
	if s.PID != nil {
		if pid := s.PID(); pid > 0 && pid != target.Pid {
			if found, err := os.FindProcess(pid); err == nil {
				defer func() { _ = found.Release() }()
				target = found
			}
		}
	}
	if target.Signal(signal) != nil { // Windows can only kill
		_ = target.Kill()
	}
	if signal == os.Kill {
		_ = s.Cmd.Process.Kill()
	}
}
