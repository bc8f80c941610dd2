//go:build unix

package inject

import (
	"bytes"
	"fmt"
	"runtime"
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

// agentPeakMemory returns the largest resident size so far in bytes, or zero if it is unknown.
func agentPeakMemory() int64 {
	if runtime.GOOS == "darwin" {
		var r syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &r)
		return int64(r.Maxrss) //nolint:unconvert // 32 bits on some systems
	}
	// On Linux, getrusage would count what the parent process held before the exec.
	fd, err := syscall.Open("/proc/self/status", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer syscall.Close(fd)
	status := make([]byte, 4096)
	n, _ := syscall.Read(fd, status)
	_, value, _ := bytes.Cut(status[:max(n, 0)], []byte("\nVmHWM:"))
	var kilobytes int64
	_, _ = fmt.Fscan(bytes.NewReader(value), &kilobytes)
	return kilobytes << 10
}

// AgentMap maps a shared file, or returns nil. No descriptor stays open. It
// avoids package os, which would start the network poller and so open two.
func AgentMap(name string) unsafe.Pointer {
	fd, err := syscall.Open(name, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	var info syscall.Stat_t
	if syscall.Fstat(fd, &info) != nil {
		return nil
	}
	memory, _ := syscall.Mmap(fd, 0, int(info.Size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return unsafe.Pointer(unsafe.SliceData(memory))
}
