//go:build amd64 || arm64

package undo

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A watcher hears of each system call that is about to change a file, through seccomp_unotify(2).
// That needs no privilege and no change to the program, and it covers C code and child processes.
//
// A seccomp filter belongs to a thread, and passes to the processes that the thread starts. So the
// watcher keeps one thread with the filter, and starts the programs there. The rest of schedtax has none.
type watcher struct {
	journal *Journal
	// jobs carries work to the filtered thread.
	jobs chan func()
	// listener is the descriptor that the notifications come from. Closing quit ends the goroutine that reads it.
	listener int
	quit     *os.File
	stopped  chan struct{}
}

// A notification is the kernel's struct seccomp_notif.
type notification struct {
	id         uint64
	pid, flags uint32
	number     int32
	arch       uint32
	ip         uint64
	args       [6]uint64
}

// A response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

func startWatcher(journal *Journal) (*watcher, error) {
	if !canContinueCalls() {
		return nil, errors.New("watching a program's files needs Linux 5.5 or later")
	}
	w := &watcher{journal: journal, jobs: make(chan func()), stopped: make(chan struct{})}
	go w.runFilteredThread()
	err := w.onFilteredThread(w.installFilter)
	if err != nil {
		close(w.jobs)
		return nil, fmt.Errorf("this system does not let schedtax watch a program's files (seccomp: %w)", err)
	}
	quitting, quit, err := os.Pipe()
	if err != nil {
		close(w.jobs)
		return nil, errors.Join(err, unix.Close(w.listener))
	}
	w.quit = quit
	go w.serve(quitting)
	return w, nil
}

// canContinueCalls reports whether the kernel can let a call go on after a notification.
func canContinueCalls() bool {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major > 5 || major == 5 && minor >= 5
}

// runFilteredThread never unlocks its thread, so the runtime ends the thread and runs nothing else on it.
func (w *watcher) runFilteredThread() {
	runtime.LockOSThread()
	for job := range w.jobs {
		job()
	}
}

func (w *watcher) onFilteredThread(job func() error) error {
	result := make(chan error)
	w.jobs <- func() { result <- job() }
	return <-result
}

func (w *watcher) start(cmd *exec.Cmd) error { return w.onFilteredThread(cmd.Start) }

func (w *watcher) close() {
	close(w.jobs)
	w.quit.Close()
	<-w.stopped
}

func (w *watcher) installFilter() error {
	// A process without privileges may install a filter only if it gives up gaining any.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	code := filter()
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	// Without SPEC_ALLOW, some kernels slow a filtered process down to guard against speculation.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	w.listener = int(fd)
	return nil
}

// filter returns a BPF program that reports the calls in the table, and lets all others pass.
func filter() []unix.SockFilter {
	// These are the offsets in the kernel's struct seccomp_data.
	const numberOffset, archOffset, argsOffset = 0, 4, 16
	const writes = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC
	load := func(offset int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(offset)}
	}
	skipUnless := func(test uint16, value uint32, instructions uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: instructions}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	report := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF}

	code := []unix.SockFilter{load(numberOffset)}
	for number, call := range calls {
		action := []unix.SockFilter{report}
		if call.openFlags != none {
			loadFlags := load(argsOffset + 8*call.openFlags)
			action = []unix.SockFilter{loadFlags, skipUnless(unix.BPF_JSET, writes, 1), report, allow}
		}
		code = append(code, skipUnless(unix.BPF_JEQ, uint32(number), uint8(len(action))))
		code = append(code, action...)
	}
	// Another architecture numbers its calls in another way.
	head := []unix.SockFilter{load(archOffset), skipUnless(unix.BPF_JEQ, auditArch, uint8(len(code)))}
	return append(append(head, code...), allow)
}

// serve answers notifications until the other end of quitting is closed.
func (w *watcher) serve(quitting *os.File) {
	defer close(w.stopped)
	defer unix.Close(w.listener)
	defer quitting.Close()
	for {
		ready := []unix.PollFd{
			{Fd: int32(w.listener), Events: unix.POLLIN},
			{Fd: int32(quitting.Fd()), Events: unix.POLLIN},
		}
		if _, err := unix.Poll(ready, -1); err != nil {
			continue // A signal has interrupted the wait.
		}
		if ready[1].Revents != 0 || ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		var n notification
		if w.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) != nil {
			continue // A signal has interrupted the program's call, which it will make again.
		}
		w.record(&n)
		goOn := response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		_ = w.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&goOn))
	}
}

func (w *watcher) ioctl(request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(w.listener), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}

// record tells the journal of the paths that a call is about to change.
func (w *watcher) record(n *notification) {
	call := calls[int(n.number)]
	paths, err := call.paths(n)
	// If the call is no longer waiting, what was read from the program's memory may be something else.
	if w.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id)) != nil {
		return
	}
	switch {
	case err != nil:
		w.journal.missed(fmt.Errorf("cannot read the name of a file that the program changes: %w", err))
	case len(paths) == 1:
		w.journal.willChange(paths[0])
	case len(paths) == 2:
		w.journal.willMove(paths[0], paths[1])
		if n.number == unix.SYS_RENAMEAT2 && n.args[4]&unix.RENAME_EXCHANGE != 0 {
			w.journal.willMove(paths[1], paths[0])
		}
	}
}

// isOpenForWriting reports whether some process is known to have a file open for writing. The kernel
// then refuses a read lease. The lease ends when the file is closed here, and only its owner may ask for one.
func isOpenForWriting(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
