//go:build unix

package inject

import (
	"os"
	"syscall"
	"time"
	"unsafe"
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

func agentMapFile(file *os.File, size int) unsafe.Pointer {
	memory, _ := syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return unsafe.Pointer(unsafe.SliceData(memory))
}
