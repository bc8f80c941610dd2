//go:build amd64 || arm64

package perf

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A ring is some perf events, and the memory that they write records to. They end
// when their descriptors close, however schedtax ends.
type ring struct {
	events []int
	memory []byte
	// thread is -1 for a CPU's clock. Period is zero while a thread's clock is off.
	thread int
	period time.Duration
	hits   [breakpoints]int
}

// A window ends once a thread has had windowHits hits. The kernel itself holds each breakpoint
// to its limit, even if schedtax is stopped. The first leads the others: when it is off, all are.
const windowHits = 32

var hitLimits = [breakpoints]int{resumed: windowHits/2 + 4, left: windowHits, readied: windowHits, called: windowHits}

// The registers that a record holds, in the kernel's order: AX, BX, BP, SP and R14, or the link register.
const amd64Registers, arm64Registers = 1<<0 | 1<<1 | 1<<6 | 1<<7 | 1<<22, 1 << 30

var errLockedMemory = errors.New("it takes more locked memory than is allowed; " +
	"raise the limit with 'ulimit -l' or kernel.perf_event_mlock_kb, or give schedtax CAP_IPC_LOCK")

// add opens an event on the ring's thread, or on a CPU. Only the latter sees the kernel.
func (r *ring) add(attr unix.PerfEventAttr, cpu, pages int) error {
	attr.Size = uint32(unsafe.Sizeof(attr))
	attr.Clockid = unix.CLOCK_MONOTONIC
	attr.Sample_stack_user = 16 // the two words of registers.top
	attr.Sample_regs_user = amd64Registers
	attr.Sample_type = unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_ADDR |
		unix.PERF_SAMPLE_CALLCHAIN | unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER
	attr.Bits |= unix.PerfBitUseClockID | unix.PerfBitSampleIDAll | unix.PerfBitExcludeHv |
		unix.PerfBitExcludeIdle | unix.PerfBitExcludeCallchainKernel
	if r.thread >= 0 {
		attr.Bits |= unix.PerfBitExcludeKernel | unix.PerfBitDisabled
	}
	if runtime.GOARCH == "arm64" {
		attr.Sample_regs_user = arm64Registers
	}
	leader := -1
	if len(r.events) > 0 {
		leader = r.events[0]
	}
	event, err := unix.PerfEventOpen(&attr, r.thread, cpu, leader, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return err
	}
	r.events = append(r.events, event)
	if leader >= 0 {
		return unix.IoctlSetInt(event, unix.PERF_EVENT_IOC_SET_OUTPUT, leader)
	}
	r.memory, err = unix.Mmap(event, 0, (1+pages)*os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return errLockedMemory
	}
	return nil
}

// openClock samples a CPU, or prepares to sample a thread. The other is -1.
func openClock(thread, cpu, pages int) (*ring, error) {
	r := &ring{thread: thread}
	err := r.add(unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Sample: uint64(cpuPeriod),
	}, cpu, pages)
	if err != nil {
		r.close()
	}
	return r, err
}

// sampleEvery sets a thread's clock going, or with no period, stops it.
func (r *ring) sampleEvery(period time.Duration) {
	if period == r.period {
		return
	}
	request := uint(unix.PERF_EVENT_IOC_DISABLE)
	r.period = period
	if period > 0 {
		request = unix.PERF_EVENT_IOC_ENABLE
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(r.events[0]), unix.PERF_EVENT_IOC_PERIOD,
			uintptr(unsafe.Pointer(&r.period)))
	}
	_ = unix.IoctlSetInt(r.events[0], request, 0)
}

// openBreakpoints leaves the leader off. They are the CPU's debug registers, and change nothing in the process.
func openBreakpoints(thread int, addresses []uint64, pages int) (*ring, error) {
	const execute = 4
	r := &ring{thread: thread}
	for i, address := range addresses {
		attr := unix.PerfEventAttr{
			Type: unix.PERF_TYPE_BREAKPOINT, Bp_type: execute, Ext1: address, Ext2: 8, Sample: 1, Wakeup: windowHits,
		}
		if i == 0 {
			attr.Bits = unix.PerfBitContextSwitch
		}
		err := r.add(attr, -1, pages)
		if err == nil && i > 0 {
			err = r.turnOn(kind(i))
		}
		if err != nil {
			r.close()
			return nil, err
		}
	}
	return r, nil
}

func (r *ring) turnOn(k kind) error {
	return unix.IoctlSetInt(r.events[k], unix.PERF_EVENT_IOC_REFRESH, hitLimits[k])
}

func (r *ring) close() {
	_ = unix.Munmap(r.memory)
	for _, event := range slices.Backward(r.events) {
		unix.Close(event)
	}
}

// isFull reports whether the kernel may have had to drop a record.
func (r *ring) isFull() bool {
	const largestRecord = 1200 // a call chain has at most 127 addresses
	control := (*unix.PerfEventMmapPage)(unsafe.Pointer(&r.memory[0]))
	used := atomic.LoadUint64(&control.Data_head) - control.Data_tail
	return used+largestRecord > uint64(len(r.memory)-os.Getpagesize())
}

// drain hands over each record in the ring: its type, its flags and what follows them.
func (r *ring) drain(take func(kind uint32, flags uint16, body []byte)) {
	control := (*unix.PerfEventMmapPage)(unsafe.Pointer(&r.memory[0]))
	data := r.memory[os.Getpagesize():]
	next := control.Data_tail
	head := atomic.LoadUint64(&control.Data_head)
	size := uint64(len(data))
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

// isInKernel reads a sample's flags.
func isInKernel(flags uint16) bool {
	return flags&unix.PERF_RECORD_MISC_CPUMODE_MASK == unix.PERF_RECORD_MISC_KERNEL
}

// lostCount reads a record of lost samples, in which the count follows the event's id.
func lostCount(body []byte) int64 { return int64(word(body, 1)) }

// A sample is a record that has a call chain, with its fields in the order that add asks for.
type sample struct {
	thread     int
	at         time.Duration
	breakpoint uint64
	callers    []uint64
	registers
	ax, bx, g uint64
}

func parseSample(body []byte) (s sample) {
	next := func() (w uint64) {
		w = word(body, 0)
		body = tail(body, 8)
		return w
	}
	s.thread = int(half(body, 1))
	body = tail(body, 8)
	s.at = time.Duration(next())
	s.breakpoint = next()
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
		s.ax = next()
		s.bx = next()
		s.fp = next()
		s.sp = next()
		s.g = next()
	}
	if next() != 0 {
		s.top = [2]uint64{next(), next()}
	}
	return s
}
