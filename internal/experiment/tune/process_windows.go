package tune

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// shellCommand passes the line as typed, since cmd.exe has its own rules for quotes.
func shellCommand(line string) *exec.Cmd {
	cmd := exec.Command("cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /S /C "` + line + `"`}
	return cmd
}

// isolate has nothing to do: Windows records each process's parent.
func isolate(*exec.Cmd) {}

// terminateAll kills the tree at once, since Windows has no signal to ask with.
func terminateAll(leader *os.Process) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader.Pid)).Run()
}

// killAll does nothing: once the leader has ended, its id may be another process's.
func killAll(*os.Process) {}
