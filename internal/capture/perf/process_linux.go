//go:build amd64 || arm64

package perf

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/schedtax/schedtax/internal/capture"
)

// A process is read through /proc, which leads into a container's files too.
type process int

func (p process) path(name string) string { return fmt.Sprintf("/proc/%d/%s", p, name) }

func (p process) read(name string) []byte {
	content, _ := os.ReadFile(p.path(name))
	return content
}

// status returns a number from a status file.
func status(content []byte, name string) (n int64) {
	_, rest, _ := strings.Cut(string(content), "\n"+name+":")
	_, _ = fmt.Sscan(rest, &n)
	return n
}

func (p process) threads() (ids []int) {
	entries, _ := os.ReadDir(p.path("task"))
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// The fields of /proc/PID/stat that are read, as proc(5) numbers them.
const (
	userTimeField   = 14
	systemTimeField = 15
	startTimeField  = 22
	endCodeField    = 27
	startStackField = 28
)

// stat returns a function that gives a field of the process's stat file by its number, or zero.
func (p process) stat() func(field int) uint64 {
	const firstAfterName = 3
	content := p.read("stat")
	fields := strings.Fields(string(content[bytes.LastIndexByte(content, ')')+1:]))
	return func(field int) uint64 {
		if field-firstAfterName >= len(fields) {
			return 0
		}
		value, _ := strconv.ParseUint(fields[field-firstAfterName], 10, 64)
		return value
	}
}

// A layout tells one program from the next under the same id, and shows where its file was loaded. It comes from
// the stat file, which takes only CAP_SYS_PTRACE to read. The auxv file would also take the right to read any file.
type layout struct{ started, endCode, startStack uint64 }

// hiddenAddress is what the kernel gives for endCode to a user who may not know it.
const hiddenAddress = 1

func (p process) layout() layout {
	field := p.stat()
	return layout{field(startTimeField), field(endCodeField), field(startStackField)}
}

// isLoaded is false in the midst of an exec, once the process has ended, and without permission.
func (l layout) isLoaded() bool { return l.endCode > hiddenAddress && l.startStack != 0 }

// awaitLayout gives a process that has just been started a moment to be loaded.
func (p process) awaitLayout() layout {
	const patience = 200 * time.Millisecond
	deadline := time.Now().Add(patience)
	for {
		l := p.layout()
		if l.isLoaded() || l == (layout{}) || l.endCode == hiddenAddress || time.Now().After(deadline) {
			return l
		}
		time.Sleep(time.Millisecond)
	}
}

// getenv returns a variable of the process's environment, if this user may read that.
func (p process) getenv(name string) string {
	for setting := range strings.SplitSeq(string(p.read("environ")), "\x00") {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value
		}
	}
	return ""
}

func clock(id int32) time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(id, &t)
	return time.Duration(t.Nano())
}

func now() time.Duration { return clock(unix.CLOCK_MONOTONIC) }

// cpu reads the clock that clock_getcpuclockid names. It is zero once the process is gone.
func (p process) cpu() time.Duration { return clock(^int32(p)<<3 | 2) }

// usage returns the OS's counters. The switches are those of the threads that are alive.
func (p process) usage() (u capture.Usage) {
	const tick = 10 * time.Millisecond // USER_HZ is 100 on every architecture
	field := p.stat()
	u.User = time.Duration(field(userTimeField)) * tick
	u.System = time.Duration(field(systemTimeField)) * tick
	for _, id := range p.threads() {
		content := p.read(fmt.Sprintf("task/%d/status", id))
		u.Voluntary += status(content, "voluntary_ctxt_switches")
		u.Involuntary += status(content, "nonvoluntary_ctxt_switches")
	}
	return u
}

// cpus lists those that the process may run on.
func (p process) cpus() (list []int) {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(int(p), &set)
	for cpu := 0; len(list) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			list = append(list, cpu)
		}
	}
	return list
}

// procs returns GOMAXPROCS, or zero if it is unknown. That is the length of the one slice among the
// runtime's variables that holds a given P. Without the right to read them, the environment may tell.
func (p process) procs(n *namer, someP uint64) int {
	read := func(address, size uint64) []byte {
		data := make([]byte, max(size, 1))
		local := []unix.Iovec{{Base: &data[0], Len: size}}
		remote := []unix.RemoteIovec{{Base: uintptr(address), Len: int(size)}}
		got, _ := unix.ProcessVMReadv(int(p), local, remote, 0)
		return data[:max(got, 0)]
	}
	const maxProcs, maxVariables = 1 << 12, 16 << 20
	for v := read(n.bssStart+n.bias, min(n.bssEnd-n.bssStart, maxVariables)); someP != 0 && len(v) > 0; v = tail(v, 8) {
		array := word(v, 0)
		length := word(v, 1)
		capacity := word(v, 2)
		looksLikeSlice := length > 0 && length <= capacity && capacity <= maxProcs
		if looksLikeSlice && bytes.Contains(read(array, 8*length), le.AppendUint64(nil, someP)) {
			return int(length)
		}
	}
	procs, _ := strconv.Atoi(p.getenv("GOMAXPROCS"))
	return max(procs, 0)
}

// open reads the executable, even if its file has since been deleted or replaced.
func (p process) open() (b *Binary, name string, err error) {
	file, name, err := p.openExecutable()
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	b, err = Open(file)
	if err != nil {
		return nil, "", fmt.Errorf("process %d (%q) %w", p, name, err)
	}
	return b, name, nil
}

func (p process) openExecutable() (file *os.File, name string, err error) {
	file, err = os.Open(p.path("exe"))
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, "", fmt.Errorf("no permission to read process %d, "+
			"which is another user's or has raised privileges; run schedtax with sudo, "+
			"or give it CAP_SYS_PTRACE and CAP_PERFMON", p)
	case err != nil && p.read("status") == nil:
		return nil, "", fmt.Errorf("there is no process %d; find its id with pgrep or ps, "+
			"as seen from where schedtax runs, which differs inside and outside a container", p)
	case err != nil:
		return nil, "", fmt.Errorf("process %d has ended, or is a thread of the kernel; name a running Go program", p)
	}
	name, _ = os.Readlink(p.path("exe"))
	return file, strings.TrimSuffix(name[strings.LastIndexByte(name, '/')+1:], " (deleted)"), nil
}

// Available returns why this machine will not let schedtax sample its own user's processes, or nil.
func Available() error {
	clock, err := openClock(0, -1, 1)
	if err == nil {
		clock.close()
		return nil
	}
	setting, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	level, _ := strconv.Atoi(strings.TrimSpace(string(setting)))
	switch {
	case errors.Is(err, errLockedMemory):
		return fmt.Errorf("cannot sample: %w", err)
	case !errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("this kernel, sandbox or emulator has no perf events (%w); %s", err, usePprof)
	case level > 2:
		return fmt.Errorf("no permission to sample: kernel.perf_event_paranoid is %d; run schedtax with sudo, "+
			"or run 'sudo sysctl kernel.perf_event_paranoid=2'", level)
	}
	return errors.New("no permission to sample: a seccomp or security policy refuses perf_event_open; " +
		"run schedtax on the host, or start its container with --cap-add PERFMON")
}
