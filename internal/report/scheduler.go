package report

// A Story is the scheduler's side of things, as the traces tell it. They
// are windows of the run, so its counts are not the run's totals, and tracing
// slows a program that switches often. Its shares are of the traced time. The
// capture's own goroutines are left out.
type Story struct {
	// Windows counts the traces, and Seconds is their total length.
	Windows int     `json:"windows"`
	Seconds float64 `json:"seconds"`
	// Summary reads the figures out in plain sentences, and Notes qualify them.
	Summary []Remark `json:"summary"`
	Notes   []string `json:"notes"`

	Procs ProcUse `json:"procs"`
	// Waits has an entry for each cause that was seen, the longest first.
	Waits      []WaitCause `json:"waits"`
	Affinity   Affinity    `json:"affinity"`
	Goroutines Population  `json:"goroutines"`

	// Series feeds the charts. It has at most MaxSchedPoints points, in order.
	Series []TracePoint `json:"-"`
}

// A Remark answers one question in a sentence.
type Remark struct {
	// Topic is "procs", "waits", "affinity" or "goroutines", after the field it reads out.
	Topic string `json:"topic"`
	Text  string `json:"text"`
	// Notable is set if it is worth reading even when the program is healthy.
	Notable bool `json:"-"`
}

// ProcUse says whether the Ps were used. A P works while a goroutine runs on
// it, even if the OS has set its thread aside; a system call is not work.
type ProcUse struct {
	// GOMAXPROCS is the value that held longest, or zero if no trace gives it.
	GOMAXPROCS  int     `json:"gomaxprocs"`
	MeanWorking float64 `json:"mean_working"`
	// Working[n] is the share of time for which exactly n Ps worked. It adds up to one.
	Working []float64 `json:"working"`
	// Wakeups counts the times that a thread took an idle P, and WastedWakeups
	// those when it gave the P back having run nothing.
	Wakeups       int64 `json:"wakeups"`
	WastedWakeups int64 `json:"wasted_wakeups"`
	// MeanQueued is the mean number of goroutines that were ready and had no P.
	MeanQueued float64 `json:"mean_queued"`
	// QueueP50 and QueueP99 are the wait from ready to running, to within 12%.
	QueueP50 float64 `json:"queue_p50_seconds"`
	QueueP99 float64 `json:"queue_p99_seconds"`
}

// A WaitCause is the time that goroutines spent waiting for one kind of thing.
type WaitCause struct {
	// Cause is "network", "syscall", "channel", "lock", "cond", "waitgroup",
	// "timer" or "other". A timer behind a channel is inferred from the lack of a waker.
	Cause string `json:"cause"`
	WaitTime
	// Lines are the places with the longest waits, at most MaxStoryLines.
	Lines []WaitLine `json:"lines"`
}

// MaxStoryLines bounds each list of lines in a Story.
const MaxStoryLines = 8

// WaitTime measures some waits.
type WaitTime struct {
	// Seconds is summed over goroutines. Divided by the traced time, it is the
	// mean number of them that were waiting.
	Seconds float64 `json:"seconds"`
	// Count is the number of waits that ended.
	Count int64 `json:"count"`
	// IdleShare is the share of time in which nothing ran or was ready until one
	// of these waits ended. That it was what held the program up is inferred.
	IdleShare float64 `json:"inferred_idle_share"`
}

// A WaitLine is the waits at one line: the user's nearest, or else a dependency's.
type WaitLine struct {
	Location
	WaitTime
}

// Affinity says how often goroutines resumed away from where they last ran.
type Affinity struct {
	Moves
	// Wakeups counts the goroutines that another woke or started, and
	// NextOnWakersProc those that were the next to run on that one's P.
	Wakeups          int64 `json:"wakeups"`
	NextOnWakersProc int64 `json:"next_on_wakers_proc"`
	// Lines are the places with the most moves.
	Lines []MoveLine `json:"lines"`
}

// Moves counts the times that a goroutine ran again after a wait, a preemption
// or a system call that cost it its P.
type Moves struct {
	Resumes     int64 `json:"resumes"`
	OtherProc   int64 `json:"other_proc"`
	OtherThread int64 `json:"other_thread"`
	// Causes adds up to OtherProc.
	Causes MoveCauses `json:"inferred_causes"`
}

// MoveCauses splits the moves to another P by their likely cause. A trace does
// not record run queues, so each is inferred from how the goroutine became ready.
type MoveCauses struct {
	// Waker is a move to the P of the goroutine or timer that woke it.
	Waker int64 `json:"followed_waker"`
	// Stolen is a move to any other P. That includes the overflow of a full queue.
	Stolen  int64 `json:"stolen"`
	Syscall int64 `json:"syscall"`
	Poller  int64 `json:"poller"`
	// GlobalQueue is a move after a preemption or a Gosched.
	GlobalQueue int64 `json:"global_queue"`
}

// A MoveLine is the resumes at one line.
type MoveLine struct {
	Location
	Moves
}

// Population sets the goroutines that were started against those alive. The
// runtime's own are left out.
type Population struct {
	Headcount
	// Lines are the go statements with the most goroutines, started or alive.
	Lines []StartLine `json:"lines"`
}

// A Headcount counts goroutines.
type Headcount struct {
	Started int64 `json:"started"`
	Exited  int64 `json:"exited"`
	// Alive is the most that were alive at once in one process.
	Alive int64 `json:"peak_alive"`
}

// A StartLine is the goroutines that one line starts. Its Location is empty if
// a timer started them, or if no trace saw them start.
type StartLine struct {
	Location
	// Runs is the function that they run.
	Runs string `json:"runs"`
	Headcount
}

// A TracePoint holds the means over one slice of one trace.
type TracePoint struct {
	// Window numbers the traces from zero. Nothing is known of the time between two.
	Window int
	// Seconds is the slice's start in the capture, and Length its length. Traces
	// with no common clock, such as files and replicas, are laid end to end.
	Seconds, Length float64
	GOMAXPROCS      float64
	// Working counts Ps; Queued and Alive count goroutines.
	Working, Queued, Alive float64
}
