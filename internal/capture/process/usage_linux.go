package process

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// cpuSoFar reads a running process's CPU clock, whose id is made as clock_getcpuclockid(3) makes it.
func cpuSoFar(pid int) (time.Duration, error) {
	const schedulerClock = 2
	var now unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &now)
	return time.Duration(now.Nano()), err
}

// peakSoFar returns the largest resident size that a running process has had, or zero if it has ended.
func peakSoFar(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int64
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes << 10
}

// peakMemory prefers the kernel's final figure. But a child shares schedtax's memory until it
// calls exec, so that figure is never below schedtax's own peak, and then says nothing of the child.
func peakMemory(state *os.ProcessState, polled int64) int64 {
	usage := state.SysUsage().(*syscall.Rusage)
	final := int64(usage.Maxrss) << 10 //nolint:unconvert // It has 32 bits on some systems.
	if final > peakSoFar(os.Getpid()) {
		return final
	}
	return polled
}
