package launch

import (
	"os"

	"golang.org/x/sys/windows"
)

// A witness has nothing to find out here: Ctrl-C reaches every process on the console.
type witness struct{}

func startWitness(string) *witness { return &witness{} }
func (*witness) sawSignal() bool   { return true }
func (*witness) dismiss()          {}

func diedOfInterrupt(state *os.ProcessState) bool {
	return windows.NTStatus(state.ExitCode()) == windows.STATUS_CONTROL_C_EXIT
}

func diedOfProfiler(*os.ProcessState) bool { return false }
