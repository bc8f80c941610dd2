package launch

import (
	"os"

	"golang.org/x/sys/windows"
)

// inForeground is always true: Ctrl-C reaches every process on the console.
func inForeground() bool { return true }

func diedOfInterrupt(state *os.ProcessState) bool {
	return windows.NTStatus(state.ExitCode()) == windows.STATUS_CONTROL_C_EXIT
}
