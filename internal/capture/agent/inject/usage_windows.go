package inject

import (
	"syscall"
	"time"
)

// Windows keeps no count of a process's context switches.
func agentReadOS() agentUsage {
	var created, exited, kernel, user syscall.Filetime
	process, err := syscall.GetCurrentProcess()
	if err != nil || syscall.GetProcessTimes(process, &created, &exited, &kernel, &user) != nil {
		return agentUsage{}
	}
	span := func(t syscall.Filetime) time.Duration {
		return time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime)) * 100
	}
	return agentUsage{user: span(user), system: span(kernel)}
}
