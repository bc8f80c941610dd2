package evidence

import (
	"time"

	"github.com/schedtax/schedtax/internal/goruntime"
)

// A Family is the goroutines that one go statement starts, or that run one
// function. Evidence gives either field or both; the zero Family is unknown.
type Family struct {
	// Function is the function that the goroutines run.
	Function string
	// Start is their go statement, or the call that set the timer that starts them.
	Start *Site
	// Parent is the Function of the goroutine that started them.
	Parent string
	// ByTimer is set if a timer starts them.
	ByTimer bool
}

// IsSystem reports whether the goroutines are the runtime's or the capture's own.
func (f Family) IsSystem() bool { return goruntime.IsSystem(f.Function) }

// A Kind is the way in which a goroutine became runnable.
type Kind uint8

// The kinds. Their values are stored.
const (
	// Woken is a wake-up by another goroutine.
	Woken Kind = iota
	// Timer is a wake-up by a timer.
	Timer
	// Polled is a wake-up by the network poller.
	Polled
	// Created is a goroutine's start.
	Created
	// Yielded is a call of runtime.Gosched.
	Yielded
	// Preempted is the end of a time slice.
	Preempted
	// Syscall is a system call or a C call, whether or not it lost its P.
	Syscall
)

// IsWakeUp reports whether a goroutine had been parked.
func (k Kind) IsWakeUp() bool { return k == Woken || k == Timer || k == Polled }

// An Edge is one way in which goroutines became runnable.
type Edge struct {
	Kind Kind
	// Op is the operation that the goroutine waited in, and At is where. At is nil for a start.
	Op     goruntime.Op
	At     *Site
	Family Family
	// By is where the goroutine was woken or started, or where its timer was set, if that is known.
	By       *Site
	ByFamily Family
}

// A Flow is an edge, and what happened on it.
type Flow struct {
	Edge
	Stats
}

// SlowSyscall is the length from which a system call has probably put its thread to sleep.
const SlowSyscall = 10 * time.Microsecond

// Stats is what happened on one edge.
type Stats struct {
	Count int64
	// Guessed counts the waits that began before they were watched. The goroutine's next wait stands in for each.
	Guessed int64
	// Ahead adds up, over the goroutines, how many others the same call had woken before each.
	Ahead int64
	// Futile counts the goroutines that went back to the same wait, having woken and started nobody.
	Futile int64
	// Slow counts the system calls that took long enough to have slept, and LostP those whose P was given away.
	Slow, LostP int64
	// Pinned counts the goroutines that resumed by waking their own thread.
	Pinned int64
	// ProcStarts counts the idle Ps that were started for these goroutines.
	ProcStarts int64
	// Gap is the time that Ps spent with no goroutine before they ran these. It is zero if it was not measured.
	Gap time.Duration
	// Run is the time from resuming to the next wait or the exit, leaving out
	// waits for locks. For a system call it is the call's length.
	Run Histogram
	// Waiting is what came before the goroutines were ready, and Affinity where they then ran.
	Waiting  Waiting
	Affinity Affinity
}

// Add adds other to s.
func (s *Stats) Add(other *Stats) {
	s.Count += other.Count
	s.Guessed += other.Guessed
	s.Ahead += other.Ahead
	s.Futile += other.Futile
	s.Slow += other.Slow
	s.LostP += other.LostP
	s.Pinned += other.Pinned
	s.ProcStarts += other.ProcStarts
	s.Gap += other.Gap
	s.Run.Merge(&other.Run)
	s.Waiting.Add(other.Waiting)
	s.Affinity.Add(other.Affinity)
}

// WokenAtOnce returns how many goroutines one call typically woke.
// Among n that are woken together, each has (n-1)/2 ahead of it on average.
func (s *Stats) WokenAtOnce() float64 {
	if s.Count == 0 {
		return 0
	}
	return 1 + 2*float64(s.Ahead)/float64(s.Count)
}

// Waiting measures waits, system calls among them.
type Waiting struct {
	Time time.Duration
	// Ended counts the waits that ended.
	Ended int64
	// Idle is the time with nothing running or ready that one of them brought to an end.
	Idle time.Duration
}

// Add adds other to w.
func (w *Waiting) Add(other Waiting) {
	w.Time += other.Time
	w.Ended += other.Ended
	w.Idle += other.Idle
}

// An Outcome is what came of an operation.
type Outcome uint8

// The outcomes. Their values are stored, and the probe repeats them.
const (
	Sent     Outcome = iota // an item was sent
	Received                // an item was received
	Closed                  // a receive found the channel closed
	Missed                  // a select took its default case
	Armed                   // a timer was set
)

// An Operation is one outcome at one site.
type Operation struct {
	Outcome Outcome
	Site    *Site
	// Channel is where the channel was made.
	Channel *Site
	// After is set for a send. It is where the channel was made that the sender had last received from.
	After *Site
	// IsSignal is set if the channel's items have no size.
	IsSignal bool
}

// A Use counts an operation, whether or not it waited.
type Use struct {
	Operation
	Count int64
}

// Lives describes the goroutines of a family that were seen both to start and to end.
type Lives struct {
	Family Family
	// Ran is how long each ran in all.
	Ran Histogram
}

// A Stop counts the times that one site stopped the world.
type Stop struct {
	Site  *Site
	Count int64
	Time  time.Duration
}

// A Census counts the goroutines that were alive at one moment.
type Census struct {
	// At is that moment. Only its distance from other censuses matters, and it is zero if that is unknown.
	At     time.Duration
	Groups []Group
}

// A Group is the live goroutines of one family, or those of them that were at one site.
type Group struct {
	Family Family
	Site   *Site
	Alive  int64
}
