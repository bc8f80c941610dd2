package report

// SchedTrace describes the GODEBUG=schedtrace logs that were read.
type SchedTrace struct {
	// Records counts the SCHED lines of every process, damaged ones too.
	Records int64 `json:"records"`
	// Processes lists the processes that wrote them, the busiest first.
	Processes []SchedProcess `json:"processes"`
}

// A SchedProcess is what a log says about one process. Its means are over
// readings of single instants, and leave out the one taken at start-up.
type SchedProcess struct {
	// Name tells the processes of a report apart; it is empty for a lone one.
	Name    string  `json:"name,omitempty"`
	Records int64   `json:"records"`
	Seconds float64 `json:"seconds"`
	// GOMAXPROCS is the last value; Summary says if it changed.
	GOMAXPROCS          int     `json:"gomaxprocs"`
	MeanIdleProcs       float64 `json:"mean_idle_procs"`
	MeanSpinningThreads float64 `json:"mean_spinning_threads"`
	MeanQueued          float64 `json:"mean_queued"`
	MaxQueued           int     `json:"max_queued"`
	MaxThreads          int     `json:"max_threads"`
	// Summary reads the figures out in plain sentences.
	Summary []string `json:"summary"`
	// Series feeds the charts. It has at most MaxSchedPoints points.
	Series []SchedPoint `json:"-"`
}

// MaxSchedPoints bounds a series. A longer log has its neighbours averaged.
const MaxSchedPoints = 600

// A SchedPoint is the scheduler's state at one time.
type SchedPoint struct {
	// Seconds counts from the process's first record.
	Seconds    float64
	GOMAXPROCS float64
	IdleProcs  float64
	Threads    float64
	// SpinningThreads is zero in the logs of Go 1.2 and 1.3, which lack it.
	SpinningThreads float64
	// GlobalQueue and LocalQueues count the goroutines that wait for a P.
	GlobalQueue float64
	LocalQueues float64
}
