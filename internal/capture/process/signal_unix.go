//go:build unix

package process

import (
	"io"
	"os"
	"os/exec"
	"syscall"
)

// Shell returns a command that gives a line to the system's shell.
func Shell(line string) *exec.Cmd { return exec.Command("/bin/sh", "-c", line) }

// isolate gives a command a process group, by which its children can be ended too.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
}

func signalGroup(cmd *exec.Cmd, signal syscall.Signal) { _ = syscall.Kill(-cmd.Process.Pid, signal) }

// A witness tells whether a signal went to the whole process group, as Ctrl-C
// does, or to schedtax alone. It is an idle cat in the same group: if it can
// still echo, the signal did not reach it, nor the program.
type witness struct {
	cmd  *exec.Cmd
	ask  io.Writer
	echo io.Reader
}

// startWitness returns nil if there is no cat.
func startWitness() *witness {
	cmd := exec.Command("/bin/sh", "-c", "ulimit -c 0; exec /bin/cat") // SIGQUIT must leave no core file
	ask, askErr := cmd.StdinPipe()
	echo, echoErr := cmd.StdoutPipe()
	if askErr != nil || echoErr != nil || cmd.Start() != nil {
		return nil
	}
	return &witness{cmd, ask, echo}
}

func (w *witness) sawSignal() bool {
	if w == nil {
		return false
	}
	line := []byte{'\n'}
	_, err := w.ask.Write(line)
	if err == nil {
		_, err = w.echo.Read(line)
	}
	return err != nil
}

func (w *witness) dismiss() {
	if w != nil {
		_ = w.cmd.Process.Kill()
		_ = w.cmd.Wait()
	}
}

func diedOf(state *os.ProcessState, signal syscall.Signal) bool {
	status, ok := state.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && status.Signal() == signal
}

func diedOfInterrupt(state *os.ProcessState) bool { return diedOf(state, syscall.SIGINT) }

// DiedOfProfiler reports the fate of a program that calls exec: the profiler's
// timer survives that, and its signal handler does not.
func DiedOfProfiler(state *os.ProcessState) bool { return diedOf(state, syscall.SIGPROF) }
