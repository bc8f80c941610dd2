package evidence

import (
	"slices"
	"time"
)

// LongWait is the length from which a wait is a hold-up.
const LongWait = 4 * time.Millisecond

// A Timeline says which goroutines were held up when, and what the Ps did
// meanwhile. It covers one unbroken stretch, and its times are the segment's.
type Timeline struct {
	Span
	Procs int
	// Sampled is set if the turns come from CPU samples, so that time off the CPU shows as gaps.
	Sampled bool
	Wakes   []Wakes
	// Holdups are those that ended in the stretch. They may have begun before it.
	Holdups []Holdup
	Turns   []Turn
	Pauses  []Pause
	// Freezes are the times when the OS did not run the process.
	Freezes []Span
}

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

func (s *Span) shift(by time.Duration) {
	s.Began += by
	s.Ended += by
}

// A HoldupKind is what a goroutine was kept waiting for.
type HoldupKind uint8

// The kinds of hold-up. Their values are stored, and the probe repeats them.
const (
	InRunQueue HoldupKind = iota // a P, or for its timer or socket to be noticed
	OnLock                       // a mutex
	OnOther                      // another goroutine
	OnSlot                       // a goroutine that had just waited in the same place, as happens in a pool
	InGCAssist                   // its own share of a collection
)

// A Holdup is a long wait. It began when the goroutine could have gone on.
type Holdup struct {
	Span
	Kind  HoldupKind
	Count float64
	// Unseen is the first part of the span, at some unknown moment of which its socket became ready.
	Unseen time.Duration
	// Site is where it waited, and By where another goroutine ended the wait.
	Site, By         *Site
	Goroutine, Waker uint64
	Trigger
}

// A Trigger traces work back to the wait for a timer or a socket that led to it, if any did.
type Trigger struct {
	// Root is the site of that wait.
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
	Trigger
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
	Site                   *Site
	Count, Timers, Sockets float64
	// Slow counts those after which it ran for long, and HandedOn those after which it woke or started another.
	Slow, HandedOn float64
	// Brief counts the timers that were set for a short time, and Slept adds those times up.
	Brief float64
	Slept time.Duration
	// Prompt counts the wake-ups by timers and sockets that were not held up, in steps of promptStep by their delay.
	Prompt []float64
	// Moments holds, in order, the start of each period of length Moment in which a timer was due or a socket was ready.
	Moments []time.Duration
}

const (
	// SlowRun is the scheduler's time slice. A goroutine that needs more is not quick.
	SlowRun = 10 * time.Millisecond
	// Moment is the grain at which timers are taken to be due together.
	Moment = 10 * time.Millisecond
	// BriefSleep is the longest period of a loop that is taken to keep a pace, and not to do background work.
	BriefSleep = 25 * time.Millisecond
	promptStep = 100 * time.Microsecond
)

// AddRun counts waits by the run that followed them.
func (w *Wakes) AddRun(count float64, ran time.Duration, handedOn bool) {
	w.Count += count
	if ran >= SlowRun {
		w.Slow += count
	}
	if handedOn {
		w.HandedOn += count
	}
}

// AddDelay counts wake-ups by a timer or a socket, unless they are hold-ups.
func (w *Wakes) AddDelay(count float64, delay time.Duration) {
	if delay >= 0 && delay < LongWait {
		w.addPrompt(int(delay/promptStep), count)
	}
}

func (w *Wakes) addPrompt(step int, count float64) {
	for len(w.Prompt) <= step {
		w.Prompt = append(w.Prompt, 0)
	}
	w.Prompt[step] += count
}

// AddSockets counts waits that the poller ended.
func (w *Wakes) AddSockets(count float64, at time.Duration) {
	w.Sockets += count
	w.addMoment(at)
}

// AddTimers counts waits that would have lasted for the span, had their timers been on time.
func (w *Wakes) AddTimers(count float64, sleep Span) {
	w.Timers += count
	w.addMoment(sleep.Ended)
	if sleep.Length() <= BriefSleep {
		w.Brief += count
		w.Slept += time.Duration(count * float64(max(sleep.Length(), 0)))
	}
}

func (w *Wakes) addMoment(at time.Duration) {
	moment := at.Truncate(Moment)
	if i, found := slices.BinarySearch(w.Moments, moment); !found {
		w.Moments = slices.Insert(w.Moments, i, moment)
	}
}

// WokeIn reports whether a timer was due or a socket was ready in one of the moments that a span touches.
func (w *Wakes) WokeIn(span Span) bool {
	i, _ := slices.BinarySearch(w.Moments, span.Began.Truncate(Moment))
	return i < len(w.Moments) && w.Moments[i] <= span.Ended
}

// Over returns how many of the prompt wake-ups took longer than a limit.
func (w *Wakes) Over(limit time.Duration) (count float64) {
	for step, n := range w.Prompt {
		partOver := float64(step+1) - float64(limit)/float64(promptStep)
		count += n * min(max(partOver, 0), 1)
	}
	return count
}

// Add adds another's counts. It leaves Moments alone, since they may be of another process.
func (w *Wakes) Add(other *Wakes) {
	w.Count += other.Count
	w.Timers += other.Timers
	w.Sockets += other.Sockets
	w.Slow += other.Slow
	w.HandedOn += other.HandedOn
	w.Brief += other.Brief
	w.Slept += other.Slept
	for step, n := range other.Prompt {
		w.addPrompt(step, n)
	}
}

// size is a measure of the memory that the timeline takes, in events.
func (t *Timeline) size() int {
	const momentsPerEvent = 10
	size := len(t.Wakes) + len(t.Holdups) + len(t.Turns) + len(t.Pauses) + len(t.Freezes)
	for i := range t.Wakes {
		size += len(t.Wakes[i].Moments) / momentsPerEvent
	}
	return size
}

func (t *Timeline) longestHoldup() (longest time.Duration) {
	for i := range t.Holdups {
		longest = max(longest, t.Holdups[i].Length())
	}
	return longest
}

// continues reports whether t begins where an earlier timeline ends.
func (t *Timeline) continues(earlier *Timeline) bool {
	return t.Began == earlier.Ended && t.Sampled && earlier.Sampled
}

// concatenate makes one timeline of several, each of which continues the one before.
func concatenate(parts []Timeline) Timeline {
	whole := Timeline{Span: Span{parts[0].Began, parts[len(parts)-1].Ended}, Sampled: parts[0].Sampled}
	var wakes Table[*Site, Wakes]
	for i := range parts {
		part := &parts[i]
		whole.Procs = max(whole.Procs, part.Procs)
		whole.Holdups = append(whole.Holdups, part.Holdups...)
		whole.Turns = append(whole.Turns, part.Turns...)
		whole.Pauses = append(whole.Pauses, part.Pauses...)
		whole.Freezes = append(whole.Freezes, part.Freezes...)
		for _, w := range part.Wakes {
			sum := wakes.Row(w.Site, Wakes{Site: w.Site})
			sum.Add(&w)
			for _, moment := range w.Moments {
				sum.addMoment(moment)
			}
		}
	}
	whole.Wakes = wakes.Rows
	return whole
}

// joinTimelines joins those that continue one another, as long as the result stays within a size.
func joinTimelines(timelines []Timeline, maxSize int) (joined []Timeline) {
	for len(timelines) > 0 {
		n := 1
		size := timelines[0].size()
		for n < len(timelines) && timelines[n].continues(&timelines[n-1]) && size+timelines[n].size() <= maxSize {
			size += timelines[n].size()
			n++
		}
		joined = append(joined, concatenate(timelines[:n]))
		timelines = timelines[n:]
	}
	return joined
}

func (t *Timeline) shift(by time.Duration) {
	t.Span.shift(by)
	for i := range t.Holdups {
		t.Holdups[i].shift(by)
	}
	for i := range t.Turns {
		t.Turns[i].shift(by)
	}
	for i := range t.Pauses {
		t.Pauses[i].shift(by)
	}
	for i := range t.Freezes {
		t.Freezes[i].shift(by)
	}
	for _, w := range t.Wakes {
		for i := range w.Moments {
			w.Moments[i] += by
		}
	}
}

func (t *Timeline) eachSite(each func(...**Site)) {
	for i := range t.Wakes {
		each(&t.Wakes[i].Site)
	}
	for i := range t.Holdups {
		h := &t.Holdups[i]
		each(&h.Site, &h.By, &h.Root)
	}
	for i := range t.Turns {
		turn := &t.Turns[i]
		each(&turn.Stack, &turn.Born, &turn.By, &turn.Root)
	}
	for i := range t.Pauses {
		each(&t.Pauses[i].Site)
	}
}
