// Package timeline defines what the delay rules read: which goroutines were
// held up when, and what the Ps did meanwhile. A recording and a trace are both
// turned into it.
package timeline

import (
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture/recording"
)

// LongWait is the length from which a wait is a hold-up.
const LongWait = 4 * time.Millisecond

// A Timeline covers one unbroken stretch of one process. Its times count from its start.
type Timeline struct {
	Length time.Duration
	Procs  int
	// Sampled is set if the turns come from CPU samples, so that time off the CPU shows as gaps.
	Sampled bool
	Wakes   map[*Site]*Wakes
	Holdups []Holdup
	Turns   []Turn
	Pauses  []Pause
	// Freezes are the times when the OS did not run the process.
	Freezes []Span
}

// A Site is a call stack, held once. One with no frame of the user's may be run For one that has.
type Site struct{ Stack, For callstack.Stack }

// A Span is a stretch of time.
type Span struct{ Began, Ended time.Duration }

// Bounds returns the span of whatever embeds it.
func (s Span) Bounds() Span { return s }

// Length returns how long it lasted.
func (s Span) Length() time.Duration { return s.Ended - s.Began }

// Overlap returns how much of it lies in another.
func (s Span) Overlap(other Span) time.Duration {
	return max(min(s.Ended, other.Ended)-max(s.Began, other.Began), 0)
}

// A Holdup is a long wait. It began when the goroutine could have gone on.
type Holdup struct {
	Span
	Kind  recording.HoldupKind
	Count float64
	// Unseen is the first part of the span, at some moment of which its socket became ready.
	Unseen time.Duration
	// Site is where it waited, and By where another goroutine ended the wait.
	Site, By         *Site
	Goroutine, Waker uint64
	Errand
}

// An Errand traces work back to the wait for a timer or a socket that led to it, if any did.
type Errand struct {
	Root *Site
	// Hops counts the wake-ups since.
	Hops uint8
}

// A Turn is a goroutine's time on a P.
type Turn struct {
	Span
	Proc int
	// Goroutine is zero for the scheduler itself.
	Goroutine uint64
	// Stack is what it ran, and Born its go statement.
	Stack, Born *Site
	// By is the site that started it or woke it as one of many, and Position its place among them.
	By       *Site
	Position uint32
	// Ran is how long it had run, by the end of this turn, since it was given work.
	Ran        time.Duration
	Collecting bool
	Errand
}

// A Pause is a stop of the world.
type Pause struct {
	Span
	Site *Site
	// Collecting is set if the collector asked for it, and Starts if that was to begin a cycle.
	Collecting, Starts bool
}

// Wakes counts the waits at one site that ended, long or not.
type Wakes struct {
	Count, Timers, Sockets float64
	// Slow counts those after which it ran for long, and HandedOn those after which it woke or started another.
	Slow, HandedOn float64
	// Brief counts the timers that were set for a short time, and Slept adds those times up.
	Brief float64
	Slept time.Duration
	// Prompt counts the wake-ups by timers and sockets that were not held up, by their delay.
	Prompt [LongWait / promptStep]float64
	// Moments holds the periods of length Moment in which a timer was due or a socket was ready.
	Moments map[time.Duration]bool
}

const (
	// SlowRun is the scheduler's time slice. A goroutine that needs more is not quick.
	SlowRun = 10 * time.Millisecond
	// Moment is the grain at which timers are taken to be due together.
	Moment = 10 * time.Millisecond
	// BriefSleep is the longest period of a loop that is taken to keep a pace, and not to do chores.
	BriefSleep = 25 * time.Millisecond
	promptStep = 100 * time.Microsecond
)

// At returns the counts of a site.
func (t *Timeline) At(site *Site) *Wakes {
	if t.Wakes == nil {
		t.Wakes = map[*Site]*Wakes{}
	}
	if t.Wakes[site] == nil {
		t.Wakes[site] = &Wakes{Moments: map[time.Duration]bool{}}
	}
	return t.Wakes[site]
}

// AddRun counts waits by the run that followed them.
func (w *Wakes) AddRun(count float64, ran time.Duration, handedOn bool) {
	if w.Count += count; ran >= SlowRun {
		w.Slow += count
	}
	if handedOn {
		w.HandedOn += count
	}
}

// AddDelay counts wake-ups by a timer or a socket, unless they are hold-ups.
func (w *Wakes) AddDelay(count float64, delay time.Duration) {
	if delay >= 0 && delay < LongWait {
		w.Prompt[delay/promptStep] += count
	}
}

// Over returns how many of the prompt wake-ups took longer than a limit.
func (w *Wakes) Over(limit time.Duration) (count float64) {
	for i, n := range w.Prompt {
		count += n * min(max(float64(i+1)-float64(limit)/float64(promptStep), 0), 1)
	}
	return count
}

// Add adds another's counts. Moments are of one timeline, and are left alone.
func (w *Wakes) Add(other *Wakes) {
	w.Count, w.Timers, w.Sockets = w.Count+other.Count, w.Timers+other.Timers, w.Sockets+other.Sockets
	w.Slow, w.HandedOn, w.Brief, w.Slept = w.Slow+other.Slow, w.HandedOn+other.HandedOn, w.Brief+other.Brief, w.Slept+other.Slept
	for i, n := range other.Prompt {
		w.Prompt[i] += n
	}
}

// AddSockets counts waits that the poller ended.
func (w *Wakes) AddSockets(count float64, at time.Duration) {
	w.Sockets, w.Moments[at/Moment] = w.Sockets+count, true
}

// AddTimers counts waits that lasted for the span, if their timers were on time.
func (w *Wakes) AddTimers(count float64, sleep Span) {
	w.Timers += count
	w.Moments[sleep.Ended/Moment] = true
	if sleep.Length() <= BriefSleep {
		w.Brief, w.Slept = w.Brief+count, w.Slept+time.Duration(count*float64(max(sleep.Length(), 0)))
	}
}
