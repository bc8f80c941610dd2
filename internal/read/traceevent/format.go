package traceevent

import "encoding/binary"

// The wire format is defined in the Go tree, in internal/trace/tracev2. After
// its header, a trace is a series of batches, each of one generation of about
// a second. A batch holds a thread's records, or a part of the generation's tables.

const (
	headerSize = 16
	maxBatch   = 64 << 10
)

// formats holds the headers decoded here, and whether a mark ends each generation.
var formats = map[string]bool{
	"go 1.22 trace\x00\x00\x00": false,
	"go 1.23 trace\x00\x00\x00": false,
	"go 1.25 trace\x00\x00\x00": false,
	"go 1.26 trace\x00\x00\x00": true,
}

// The codes that frame batches and tables.
const (
	codeBatch           = 1
	codeStacks          = 2
	codeStack           = 3
	codeStrings         = 4
	codeString          = 5
	codeSamples         = 6
	codeSample          = 7
	codeFrequency       = 8
	codeExperimentBatch = 49
	codeClocks          = 50
	codeClockReading    = 51
	codeEndMark         = 52
)

// The codes of a thread's records that concern the scheduler. Each is followed
// by the ticks since the previous record, and then by the numbers listed.
const (
	codeMaxProcs     = 9  // value, stack
	codeProcStart    = 10 // P, its turn
	codeProcStop     = 11
	codeProcSteal    = 12 // P, its turn, the thread that had it
	codeProcStatus   = 13 // P, status
	codeCreate       = 14 // goroutine, its stack, the creator's stack
	codeEnterFromC   = 15 // goroutine
	codeStart        = 16 // goroutine, its turn
	codeExit         = 17
	codeReturnToC    = 18
	codeYield        = 19 // reason, stack
	codeBlock        = 20 // reason, stack
	codeWake         = 21 // goroutine, its turn, the waker's stack
	codeSyscall      = 22 // the P's turn, stack
	codeSyscallEnd   = 23
	codeSyscallLostP = 24
	codeStatus       = 25 // goroutine, thread, state
	codeSwitch       = 45 // goroutine, its turn
	codeSwitchExit   = 46 // goroutine, its turn
	codeCreateParked = 47 // as codeCreate
	codeStatusStack  = 48 // as codeStatus, then stack
)

const maxNumbers = 5

// numbersAfter counts the numbers in each kind of thread record, the ticks
// included. It is zero for any other code.
var numbersAfter = [256]uint8{
	codeMaxProcs: 3, codeProcStart: 3, codeProcStop: 1, codeProcSteal: 4, codeProcStatus: 3,
	codeCreate: 4, codeEnterFromC: 2, codeStart: 3, codeExit: 1, codeReturnToC: 1,
	codeYield: 3, codeBlock: 3, codeWake: 4, codeSyscall: 3, codeSyscallEnd: 1, codeSyscallLostP: 1,
	codeStatus: 4, codeSwitch: 3, codeSwitchExit: 3, codeCreateParked: 4, codeStatusStack: 5,

	26: 3, 27: 1, // stopping the world
	28: 2, 29: 3, 30: 2, 31: 2, 32: 2, 33: 3, 34: 2, 35: 2, 36: 1, // marking, sweeping and assists
	37: 2, 38: 2, // the heap's size and goal
	39: 2, 40: 5, 41: 3, 42: 4, 43: 4, 44: 5, // labels, tasks, regions and logs
	128: 4, 129: 4, 130: 2, 131: 3, 132: 3, 133: 2, 134: 3, 135: 3, 136: 2, // GODEBUG=traceallocfree=1
}

// The statuses of a P. One in a system call is adrift once the trace has lost track of its thread.
const (
	procRunning = 1 + iota
	procIdle
	procInSyscall
	procAdrift
)

// fields reads numbers from a batch. Past its end, or a bad number, broken is set.
type fields struct {
	rest   []byte
	broken bool
}

func (f *fields) number() uint64 {
	value, size := binary.Uvarint(f.rest)
	if size <= 0 {
		f.fail()
		return 0
	}
	f.rest = f.rest[size:]
	return value
}

func (f *fields) skipNumbers(count uint64) {
	for ; count > 0 && !f.broken; count-- {
		f.number()
	}
}

func (f *fields) bytes(count uint64) (taken []byte) {
	if count > uint64(len(f.rest)) {
		f.fail()
		return nil
	}
	taken, f.rest = f.rest[:count], f.rest[count:]
	return taken
}

// nextIs takes code if it comes next.
func (f *fields) nextIs(code byte) bool {
	if len(f.rest) == 0 || f.rest[0] != code {
		return false
	}
	f.rest = f.rest[1:]
	return true
}

func (f *fields) fail() { f.rest, f.broken = nil, true }
