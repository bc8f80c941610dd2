//go:build unix && !linux

package process

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

// cpuSoFar asks ps, which prints minutes and seconds on macOS and the BSDs.
func cpuSoFar(pid int) (time.Duration, error) {
	out, err := exec.Command("ps", "-o", "time=", "-p", strconv.Itoa(pid)).Output()
	if err != nil {
		return 0, err
	}
	var minutes, seconds float64
	_, err = fmt.Sscanf(string(out), "%f:%f", &minutes, &seconds)
	return time.Duration((60*minutes + seconds) * float64(time.Second)), err
}

// peakSoFar is not needed here, where the final figure is the child's own.
func peakSoFar(int) int64 { return 0 }

func peakMemory(state *os.ProcessState, _ int64) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return peak // macOS counts bytes, and the others kilobytes.
	}
	return peak << 10
}
