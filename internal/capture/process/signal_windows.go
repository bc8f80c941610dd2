package process

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

// Shell passes the line as typed, since cmd.exe has its own rules for quotes.
func Shell(line string) *exec.Cmd {
	cmd := exec.Command("cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /S /C "` + line + `"`}
	return cmd
}

// isolate has nothing to do: Windows records each process's parent.
func isolate(*exec.Cmd) {}

// signalGroup kills the tree at the first request, since Windows has no signal
// to ask with. Once the leader has ended, its id may be another process's.
func signalGroup(cmd *exec.Cmd, signal syscall.Signal) {
	if signal != syscall.SIGKILL {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run()
	}
}

// A witness has nothing to find out here: Ctrl-C reaches every process on the console.
type witness struct{}

func startWitness() *witness     { return &witness{} }
func (*witness) sawSignal() bool { return true }
func (*witness) dismiss()        {}

func diedOfInterrupt(state *os.ProcessState) bool {
	return windows.NTStatus(state.ExitCode()) == windows.STATUS_CONTROL_C_EXIT
}

// DiedOfProfiler is never so here, where there is no exec.
func DiedOfProfiler(*os.ProcessState) bool { return false }
