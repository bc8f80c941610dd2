//go:build amd64 || arm64

package perf

import (
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A thread is the kernel's events on one thread of the target, and the ring that they all write to.
// With the id -1 it is a CPU's clock. They end when their descriptors close, however schedtax ends.
type thread struct {
	id    int
	clock int
	ring  []byte
	// points holds a descriptor for each breakpoint. The first leads the others: when it is off, all are.
	points []int
	// credit is how many more hits each breakpoint takes before the kernel turns it off.
	credit             [breakpoints]int
	period, lastSample time.Duration
}

// The registers that a record holds, in the kernel's order: AX, BX, BP, SP and R14, or the link register.
const amd64Registers, arm64Registers = 1<<0 | 1<<1 | 1<<6 | 1<<7 | 1<<22, 1 << 30

// openEvent opens an event on one thread, or if that is -1, on one CPU. Only the latter sees the kernel.
func openEvent(attr unix.PerfEventAttr, thread, cpu, leader int) (int, error) {
	attr.Size, attr.Clockid, attr.Sample_stack_user, attr.Sample_regs_user = uint32(unsafe.Sizeof(attr)), unix.CLOCK_MONOTONIC, 16, amd64Registers
	attr.Sample_type = unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_ADDR | unix.PERF_SAMPLE_CALLCHAIN | unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER
	attr.Bits |= unix.PerfBitUseClockID | unix.PerfBitSampleIDAll | unix.PerfBitExcludeHv | unix.PerfBitExcludeIdle | unix.PerfBitExcludeCallchainKernel
	if thread >= 0 {
		attr.Bits |= unix.PerfBitExcludeKernel
	}
	if runtime.GOARCH == "arm64" {
		attr.Sample_regs_user = arm64Registers
	}
	return unix.PerfEventOpen(&attr, thread, cpu, leader, unix.PERF_FLAG_FD_CLOEXEC)
}

// openClock leaves a thread's clock off.
func openClock(thread, cpu int) (int, error) {
	attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Sample: uint64(samplePeriod)}
	if thread >= 0 {
		attr.Bits = unix.PerfBitDisabled
	}
	return openEvent(attr, thread, cpu, -1)
}

// openThread maps the ring. That is locked memory, so it is smaller if that is short.
func openThread(id, cpu, pages int) (t *thread, err error) {
	t = &thread{id: id}
	if t.clock, err = openClock(id, cpu); err != nil {
		return nil, err
	}
	for ; pages > 0; pages /= 2 {
		if t.ring, err = unix.Mmap(t.clock, 0, (1+pages)*os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err == nil {
			return t, nil
		}
	}
	t.close()
	return nil, errLockedMemory
}

var errLockedMemory = errors.New("its threads need more locked memory than is allowed; raise ulimit -l")

// sampleEvery sets the thread's own clock going, or with no period, stops it.
func (t *thread) sampleEvery(period time.Duration) {
	if period == t.period {
		return
	}
	request := uint(unix.PERF_EVENT_IOC_DISABLE)
	if t.period = period; period > 0 {
		request = unix.PERF_EVENT_IOC_ENABLE
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(t.clock), unix.PERF_EVENT_IOC_PERIOD, uintptr(unsafe.Pointer(&t.period)))
	}
	_ = unix.IoctlSetInt(t.clock, request, 0)
}

// setBreakpoints leaves them off. They are the CPU's debug registers, and change nothing in the process.
func (t *thread) setBreakpoints(addresses []uint64) error {
	const execute = 4
	t.dropBreakpoints()
	for i, address := range addresses {
		attr, leader := unix.PerfEventAttr{Type: unix.PERF_TYPE_BREAKPOINT, Bp_type: execute, Ext1: address, Ext2: 8, Sample: 1, Bits: unix.PerfBitDisabled}, -1
		if i == 0 {
			attr.Bits |= unix.PerfBitContextSwitch
		} else {
			leader = t.points[0]
		}
		point, err := openEvent(attr, t.id, -1, leader)
		if err == nil {
			t.points = append(t.points, point)
			err = unix.IoctlSetInt(point, unix.PERF_EVENT_IOC_SET_OUTPUT, t.clock)
		}
		if err != nil {
			t.dropBreakpoints()
			return err
		}
	}
	return nil
}

func (t *thread) dropBreakpoints() {
	for _, point := range t.points {
		unix.Close(point)
	}
	t.points, t.credit = nil, [breakpoints]int{}
}

// refresh turns a breakpoint on for so many hits. The kernel holds to that even if schedtax is stopped.
func (t *thread) refresh(k kind, hits int) {
	if more := max(hits-t.credit[k], 1); t.points != nil && (k == resumed || t.credit[k] < hits) && unix.IoctlSetInt(t.points[k], unix.PERF_EVENT_IOC_REFRESH, more) == nil {
		t.credit[k] += more
	}
}

func (t *thread) pause() {
	if t.points != nil {
		_ = unix.IoctlSetInt(t.points[0], unix.PERF_EVENT_IOC_DISABLE, 0)
	}
}

func (t *thread) close() {
	t.dropBreakpoints()
	_ = unix.Munmap(t.ring)
	unix.Close(t.clock)
}

// drain hands over each record in the ring: its type, its flags and what follows them.
func (t *thread) drain(take func(kind uint32, flags uint16, body []byte)) {
	control, data := (*unix.PerfEventMmapPage)(unsafe.Pointer(&t.ring[0])), t.ring[os.Getpagesize():]
	next, head, size := control.Data_tail, atomic.LoadUint64(&control.Data_head), uint64(len(data))
	for next < head {
		record := data[next%size:]
		length := max(uint64(le.Uint16(record[6:])), 8)
		if wrapped := int(length) - len(record); wrapped > 0 {
			record = append(append([]byte{}, record...), data[:wrapped]...)
		}
		take(le.Uint32(record), le.Uint16(record[4:]), record[8:length])
		next += length
	}
	atomic.StoreUint64(&control.Data_tail, head)
}

// A sample is a record that has a call chain, with its fields in the order that openEvent asks for.
type sample struct {
	process, thread int
	at              time.Duration
	breakpoint      uint64
	callers         []uint64
	registers
	ax, bx, g uint64
}

func parseSample(body []byte) (s sample) {
	next := func() (w uint64) {
		w, body = word(body, 0), tail(body, 8)
		return w
	}
	s.process, s.thread, body = int(half(body, 0)), int(half(body, 1)), tail(body, 8)
	s.at, s.breakpoint = time.Duration(next()), next()
	for range next() {
		if pc := next(); int64(pc) < 0 { // this marks where the user's addresses begin
			continue
		} else if s.pc == 0 {
			s.pc = pc
		} else {
			s.callers = append(s.callers, pc)
		}
	}
	if hasRegisters := next() != 0; hasRegisters && runtime.GOARCH == "arm64" {
		s.link = next()
	} else if hasRegisters {
		s.ax, s.bx, s.fp, s.sp, s.g = next(), next(), next(), next(), next()
	}
	if next() != 0 {
		s.top = [2]uint64{next(), next()}
	}
	return s
}
