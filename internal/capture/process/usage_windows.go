package process

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getProcessMemoryInfo = windows.NewLazySystemDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")

func cpuSoFar(pid int) (time.Duration, error) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return 0, err
	}
	defer windows.CloseHandle(handle)
	var created, exited, kernel, user windows.Filetime
	err = windows.GetProcessTimes(handle, &created, &exited, &kernel, &user)
	return span(kernel) + span(user), err
}

// span converts a length of time, which Windows counts in units of 100 ns.
func span(t windows.Filetime) time.Duration {
	return 100 * (time.Duration(t.HighDateTime)<<32 | time.Duration(t.LowDateTime))
}

// peakSoFar returns the largest working set that a running process has had, or zero if it has ended.
func peakSoFar(pid int) int64 {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return 0
	}
	defer windows.CloseHandle(handle)
	// This is the layout of PROCESS_MEMORY_COUNTERS.
	var counters struct {
		size, pageFaults uint32
		peakWorkingSet   uintptr
		_                [7]uintptr
	}
	_, _, _ = getProcessMemoryInfo.Call(uintptr(handle), uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters))
	return int64(counters.peakWorkingSet)
}

func peakMemory(_ *os.ProcessState, polled int64) int64 { return polled }
