package selfcpu

import (
	"syscall"
	"time"
)

func used() time.Duration {
	var created, exited, kernel, user syscall.Filetime
	self, _ := syscall.GetCurrentProcess()
	_ = syscall.GetProcessTimes(self, &created, &exited, &kernel, &user) // fails only on a bad handle
	// Nanoseconds counts from 1970, so a span is its distance from the zero Filetime.
	var zero syscall.Filetime
	return time.Duration(kernel.Nanoseconds() - zero.Nanoseconds() + user.Nanoseconds() - zero.Nanoseconds())
}
