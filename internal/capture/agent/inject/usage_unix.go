//go:build unix

package inject

import (
	"syscall"
	"time"
)

func agentReadOS() agentUsage {
	var r syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &r) != nil {
		return agentUsage{}
	}
	return agentUsage{
		user:        time.Duration(r.Utime.Nano()),
		system:      time.Duration(r.Stime.Nano()),
		voluntary:   int64(r.Nvcsw),  //nolint:unconvert // 32 bits on some systems
		involuntary: int64(r.Nivcsw), //nolint:unconvert // 32 bits on some systems
	}
}
