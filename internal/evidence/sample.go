package evidence

import "time"

// A Sample is the CPU time of all the samples that were taken in the same circumstances.
type Sample struct {
	Circumstances
	Weight
}

// Circumstances say what a thread was doing when it was sampled.
type Circumstances struct {
	Site *Site
	// Family is that of the running goroutine, if there was one.
	Family Family

	// The fields below are set only in a segment that has causes.

	// For is the user's site that the goroutine was working for.
	For *Site
	// Blame is the site that sent the thread into the scheduler, and Reason what happened there.
	Blame  *Site
	Reason Reason
	// Object is the address of the lock or Cond that was being operated on.
	Object uint64
}

// A Reason is why a thread is in the scheduler.
type Reason uint8

// The reasons. Their values are stored, and the probe repeats them.
const (
	AfterWait    Reason = iota // a goroutine waited or yielded
	AfterWake                  // a goroutine woke or started another
	AfterExit                  // a goroutine that was started there ended
	AfterTimer                 // a timer that was set there fired
	AfterPreempt               // a goroutine that worked for that site used up its time
	AfterSyscall               // a call came back to find its P gone
	AfterStop                  // the world was stopped
)

// A Weight is some CPU time, and the samples that it rests on.
type Weight struct {
	CPU   time.Duration
	Count int64
	// Squares is the sum of the squares of the samples' CPU times, in seconds. It gives their effective number.
	Squares float64
}

// WeightOf returns the weight of count samples that share some CPU time equally.
func WeightOf(cpu time.Duration, count int64) Weight {
	if count <= 0 {
		return Weight{CPU: cpu}
	}
	return Weight{CPU: cpu, Count: count, Squares: cpu.Seconds() * cpu.Seconds() / float64(count)}
}

// Add adds other to w.
func (w *Weight) Add(other Weight) {
	w.CPU += other.CPU
	w.Count += other.Count
	w.Squares += other.Squares
}

// EffectiveCount returns how many samples of equal weight would be as accurate
// as these are. It is less than Count if a few samples carry much of the time.
func (w Weight) EffectiveCount() int64 {
	if w.Squares <= 0 {
		return 0
	}
	effective := w.CPU.Seconds() * w.CPU.Seconds() / w.Squares
	return min(int64(effective+0.5), w.Count)
}
