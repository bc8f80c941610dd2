//go:build unix

package main

import (
	"bufio"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

// stop-with SIGNAL WHOM CODE COMMAND... starts a command in a process group of
// its own. Each time that it prints "ready PID", the signal goes to "group",
// "command" or "program", which is that PID. The command must
// then end with the exit code.
func stopWith(ts *testscript.TestScript, _ bool, args []string) {
	signal, whom := unix.SignalNum(args[0]), args[1]
	cmd := exec.Command(args[3], args[4:]...)
	cmd.Dir, cmd.Stderr = ts.MkAbs("."), ts.Stderr()
	cmd.Env = ts.Value(envKey{}).([]string)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	pid := cmd.Process.Pid
	defer time.AfterFunc(5*time.Minute, func() { _ = syscall.Kill(-pid, syscall.SIGKILL) }).Stop()

	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		fmt.Fprintln(ts.Stdout(), lines.Text())
		var program int
		if _, err := fmt.Sscanf(lines.Text(), "ready %d", &program); err == nil {
			target := map[string]int{"group": -pid, "command": pid, "program": program}[whom]
			if target == 0 {
				ts.Fatalf("cannot signal %q", whom)
			}
			ts.Check(syscall.Kill(target, signal))
		}
	}
	checkExit(ts, cmd.Wait(), args[2])
}
