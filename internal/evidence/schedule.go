package evidence

import "time"

// A Schedule is what can be said of the scheduler only when every one of its events was seen.
type Schedule struct {
	// Events counts them all, Goroutines the distinct goroutines, and Blocks the times that one began to wait.
	Events, Goroutines, Blocks int64
	// Busy is the time that Ps spent running goroutines.
	Busy      time.Duration
	Occupancy Occupancy
	// Partial holds the waits that the flows lack, because they began before the segment or outlasted it.
	// Only their Waiting is filled in. A wait that did not end is of kind Woken, or Syscall.
	Partial []Flow
	// Turnover counts all goroutines but the runtime's own, and Families counts them by family.
	Turnover Turnover
	Families []FamilyTurnover
}

// Occupancy is how the Ps were used. The capture's own goroutines are left out of it.
type Occupancy struct {
	// Working[n] is the time for which exactly n goroutines ran.
	Working []time.Duration
	// Slices follow one another, and together cover the watched time.
	Slices []Slice
	// Queue is the wait from runnable to running.
	Queue Histogram
	// ProcStarts counts the idle Ps that a thread took, and WastedStarts those that it gave back having run nothing.
	ProcStarts, WastedStarts int64
}

// A Slice holds the mean numbers of goroutines over a stretch of time. Alive leaves out the runtime's own.
type Slice struct {
	Length                 time.Duration
	GOMAXPROCS             int
	Running, Queued, Alive float64
}

// Join returns the means over s and the slice that follows it.
func (s Slice) Join(next Slice) Slice {
	s.Length += next.Length
	weight := float64(next.Length) / float64(max(s.Length, 1))
	s.Running += weight * (next.Running - s.Running)
	s.Queued += weight * (next.Queued - s.Queued)
	s.Alive += weight * (next.Alive - s.Alive)
	s.GOMAXPROCS = next.GOMAXPROCS
	return s
}

// A Turnover follows the number of live goroutines. Coroutines and the goroutines of C threads are left out.
type Turnover struct {
	// Inherited counts those that were alive at the start.
	Inherited, Started, Ended int64
	// Growth is the most by which Started has led Ended.
	Growth int64
}

// Start counts a new goroutine.
func (t *Turnover) Start() {
	t.Started++
	t.Growth = max(t.Growth, t.Started-t.Ended)
}

// Peak returns the most that were alive at once.
func (t Turnover) Peak() int64 { return t.Inherited + t.Growth }

// Left returns the number alive at the end.
func (t Turnover) Left() int64 { return t.Inherited + t.Started - t.Ended }

// A FamilyTurnover is the turnover of one family.
type FamilyTurnover struct {
	Family Family
	Turnover
}

// Affinity counts where goroutines ran once they were ready.
type Affinity struct {
	// Resumes counts the goroutines whose previous P is known, and OtherProc and OtherThread those of them that moved.
	Resumes, OtherProc, OtherThread int64
	// Followed counts the moves to the P on which the goroutine was made ready.
	Followed int64
	// Runs counts them all, and Next those that were the next to run on that P.
	Runs, Next int64
}

// Add adds other to a.
func (a *Affinity) Add(other Affinity) {
	a.Resumes += other.Resumes
	a.OtherProc += other.OtherProc
	a.OtherThread += other.OtherThread
	a.Followed += other.Followed
	a.Runs += other.Runs
	a.Next += other.Next
}
