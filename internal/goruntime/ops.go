// Package goruntime is the one place that knows the runtime's function names.
// It tells what a stack from a profile or a trace was doing. Names from every
// release and OS stand side by side, since no profile says where it came from.
package goruntime

// An Op is a scheduling operation that a line of code can be charged for.
type Op uint8

// The operations.
const (
	NoOp Op = iota
	Send
	Receive
	Select
	TrySelect // a select with one case and a default
	Close
	Go
	Lock
	CondWait
	CondSignal
	WaitGroup
	Sleep
	TimerArm
	TimerStop
	TimerFire
	Yield
	Preempt
	StackGrowth
	Syscall
	Network
	StopWorld
	Monitor
	OtherWait
)

var opNames = [...]string{
	NoOp: "scheduler", Send: "channel send", Receive: "channel receive", Select: "select",
	TrySelect: "select with default", Close: "channel close", Go: "goroutine start and exit",
	Lock: "contended lock", CondWait: "Cond.Wait", CondSignal: "Cond signal", WaitGroup: "WaitGroup",
	Sleep: "sleep", TimerArm: "timer set", TimerStop: "timer stop", TimerFire: "timer expiry",
	Yield: "Gosched", Preempt: "preemption", StackGrowth: "stack growth",
	Syscall: "syscall hand-over", Network: "network wait", OtherWait: "runtime wait",
	StopWorld: "stop of the world", Monitor: "the runtime's monitor thread",
}

func (o Op) String() string { return opNames[o] }

// IsChannel reports whether o is an operation on channels.
func (o Op) IsChannel() bool { return o >= Send && o <= Close }

// A Pool is a kind of scheduler time whose stack no longer shows its cause.
type Pool uint8

// The pools.
const (
	NoPool Pool = iota
	// Parking, Exiting, Yielding, Preempting and LeavingSyscall are the cost of
	// going from one goroutine to the next that is ready.
	Parking
	Exiting
	Yielding
	Preempting
	LeavingSyscall
	// Switching is the same, for a sample that does not say why.
	Switching
	// Idling is looking for work, and putting threads to sleep and waking them.
	Idling
	// Timers is running timers and keeping their heaps.
	Timers
	// LockedThreads is handing a P to and from a goroutine's own thread.
	LockedThreads
	// Monitoring is the runtime's monitor thread.
	Monitoring
	// NumPools bounds the values above.
	NumPools
)
