package inject

import (
	"os"
	"syscall"
	"time"
	"unsafe"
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

// agentPeakMemory is unknown on Windows, where package syscall has no call for it.
func agentPeakMemory() int64 { return 0 }

// AgentMap maps a shared file, or returns nil. No handle stays open.
func AgentMap(name string) unsafe.Pointer {
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	mapping, err := syscall.CreateFileMapping(syscall.Handle(file.Fd()), nil, syscall.PAGE_READWRITE, 0, 0, nil)
	if err != nil {
		return nil
	}
	defer syscall.CloseHandle(mapping)                                            //nolint:errcheck // the view keeps the mapping alive
	address, _ := syscall.MapViewOfFile(mapping, syscall.FILE_MAP_WRITE, 0, 0, 0) // a length of zero maps it all
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}
