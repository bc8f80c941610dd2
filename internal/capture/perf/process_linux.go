//go:build amd64 || arm64

package perf

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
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

// entry returns the address at which a program began, from what the kernel told it at its start.
func entry(auxv []byte) uint64 {
	const atEntry = 9
	for len(auxv) > 0 && word(auxv, 0) != atEntry {
		auxv = tail(auxv, 16)
	}
	return word(auxv, 1)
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
	const userField, tick = 12, 10 * time.Millisecond // counting from the bracket that ends the name
	stat := p.read("stat")
	if fields := strings.Fields(string(stat[max(bytes.LastIndexByte(stat, ')'), 0):])); len(fields) > userField+1 {
		_, _ = fmt.Sscan(fields[userField]+" "+fields[userField+1], &u.User, &u.System)
		u.User, u.System = u.User*tick, u.System*tick
	}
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
		got, _ := unix.ProcessVMReadv(int(p), []unix.Iovec{{Base: &data[0], Len: size}}, []unix.RemoteIovec{{Base: uintptr(address), Len: int(size)}}, 0)
		return data[:max(got, 0)]
	}
	const maxProcs, maxVariables = 1 << 12, 16 << 20
	for v := read(n.bssStart+n.bias, min(n.bssEnd-n.bssStart, maxVariables)); someP != 0 && len(v) > 0; v = tail(v, 8) {
		if length, capacity := word(v, 1), word(v, 2); length > 0 && length <= capacity && capacity <= maxProcs && bytes.Contains(read(word(v, 0), 8*length), le.AppendUint64(nil, someP)) {
			return int(length)
		}
	}
	for _, setting := range slices.Backward(strings.Split(string(p.read("environ")), "\x00")) {
		if value, ok := strings.CutPrefix(setting, "GOMAXPROCS="); ok {
			procs, _ := strconv.Atoi(value)
			return max(procs, 0)
		}
	}
	return 0
}

// open reads the executable, even if its file has since been deleted or replaced.
func (p process) open() (b *Binary, name string, err error) {
	file, err := os.Open(p.path("exe"))
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, "", fmt.Errorf("no permission to read process %d, which is another user's or has raised privileges; run schedtax with sudo, or give it CAP_SYS_PTRACE and CAP_PERFMON", p)
	case err != nil && p.read("status") == nil:
		return nil, "", fmt.Errorf("there is no process %d; find its id with pgrep or ps, as seen from where schedtax runs, which differs inside and outside a container", p)
	case err != nil:
		return nil, "", fmt.Errorf("process %d has ended, or is a thread of the kernel; name a running Go program", p)
	}
	defer file.Close()
	name, _ = os.Readlink(p.path("exe"))
	name = strings.TrimSuffix(name[strings.LastIndexByte(name, '/')+1:], " (deleted)")
	if b, err = Open(file); err != nil {
		return nil, "", fmt.Errorf("process %d (%q) %w", p, name, err)
	}
	return b, name, nil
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
	case !errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("this kernel, sandbox or emulator has no perf events (%w); %s", err, usePprof)
	case level > 2:
		return fmt.Errorf("no permission to sample: kernel.perf_event_paranoid is %d; run schedtax with sudo, or run 'sudo sysctl kernel.perf_event_paranoid=2'", level)
	}
	return errors.New("no permission to sample: a seccomp or security policy refuses perf_event_open; run schedtax on the host, or start its container with --cap-add PERFMON")
}
