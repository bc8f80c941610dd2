package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/units"
)

const (
	// NoticeableDelay is the least 99th percentile that makes a cause of delay a finding.
	NoticeableDelay = 10 * time.Millisecond
	// Stall is the length at which one hold-up does, however rare.
	Stall = 50 * time.Millisecond
)

// Latency says whether requests were held up. A request is a goroutine that
// runs briefly after a socket or a frequent timer woke it, or that one of those gave work to.
type Latency struct {
	// Findings come worst first. Each has a Delay.
	Findings []Finding `json:"findings"`
	Accepted []Finding `json:"accepted"`
	// WatchedSeconds is zero with no recording or trace. WatchedShare is its part of the capture, if that is known.
	WatchedSeconds float64 `json:"watched_seconds"`
	WatchedShare   float64 `json:"watched_share,omitempty"`
	// Requests counts their wake-ups by sockets and timers. It is zero for a batch job.
	Requests int64 `json:"requests"`
	// Batch is set if the queue was long by design, and only loops that serve nobody waited in it.
	Batch bool `json:"batch,omitempty"`
	// P99Seconds and MaxSeconds cover all causes of delay, named or not.
	P99Seconds float64 `json:"p99_seconds"`
	MaxSeconds float64 `json:"max_seconds"`

	// Series divides the watched time evenly. Worst is the first finding's longest episode.
	Series []DelayColumn `json:"-"`
	Worst  *Episode      `json:"-"`
}

// Delay is how long requests would wait if a finding were the only cause.
type Delay struct {
	P99Seconds float64 `json:"p99_seconds"`
	MaxSeconds float64 `json:"max_seconds"`
	// Episodes counts the stretches in which some request was being held up.
	Episodes int `json:"episodes"`
}

// A DelayColumn is the longest hold-up that began in some stretch, and the rule that explains it, if any.
type DelayColumn struct {
	Seconds float64
	Rule    string
}

// An Episode shows who held each P while requests waited.
type Episode struct {
	Rule               string
	AtSeconds, Seconds float64
	// Margin is the part of each lane that lies before the episode, and again after it.
	Margin float64
	// Sampled is set if the lanes are drawn from CPU samples.
	Sampled bool
	Lanes   []Lane
}

// A Lane is one P, or the lock.
type Lane struct {
	Name     string
	Holdings []Holding
}

// A Holding is a part of a lane. Its Kind is empty where nothing was seen to run.
type Holding struct {
	Kind, Who string
	Width     float64
}

// The kinds of Holding.
const (
	HeldByCulprit   = "culprit"
	HeldByRequest   = "request"
	HeldByCollector = "collector"
	HeldByPause     = "pause"
	HeldByOther     = "other"
)

func seconds(s float64) string { return units.Duration(time.Duration(s * float64(time.Second))) }

func (d *Delay) String() string {
	return fmt.Sprintf("up to %s, p99 %s", seconds(d.MaxSeconds), seconds(d.P99Seconds))
}

// Summary says in a sentence what was seen, and how much of the time was watched.
func (l *Latency) Summary() string {
	watched := "in " + seconds(l.WatchedSeconds)
	if l.WatchedShare > 0 && l.WatchedShare < 0.9 {
		watched += fmt.Sprintf(" of trace (%s of the time; a rare stall may have been missed)", units.Percent(l.WatchedShare))
	}
	switch {
	case l.WatchedSeconds == 0:
		return "nothing can be said of delay without an execution trace"
	case l.Requests == 0:
		return watched + ", sockets and timers woke too few quick goroutines to judge the delay of requests"
	}
	said := fmt.Sprintf("%s, sockets and timers woke requests about %s times; their p99 delay was %s", watched, units.Number(float64(l.Requests)), seconds(l.P99Seconds))
	if l.MaxSeconds > l.P99Seconds {
		said += ", and the longest " + seconds(l.MaxSeconds)
	}
	if l.Batch {
		said += "; this looks like a batch job, in which only a timer's own loop waits"
	} else if l.unexplained() {
		said += "; no one cause stood out, so capture for longer or on a quieter machine"
	}
	return said
}

func (l *Latency) unexplained() bool {
	return len(l.Findings)+len(l.Accepted) == 0 && l.P99Seconds >= 2*NoticeableDelay.Seconds() && !l.Batch
}

// Gate fails if a finding held a request up for longer than the limit, or too little was watched to tell.
func (l *Latency) Gate(limit time.Duration) (passed bool, why string) {
	var over []string
	var longest float64
	for _, f := range l.Findings {
		if longest = max(longest, f.Delay.MaxSeconds); f.Delay.MaxSeconds > limit.Seconds() {
			over = append(over, fmt.Sprintf("%s holds requests up for %s", f.Name(), seconds(f.Delay.MaxSeconds)))
		}
	}
	switch {
	case len(over) > 0:
		return false, "tripped: " + strings.Join(over, "; ")
	case l.WatchedSeconds == 0:
		return false, "cannot pass on thin evidence: there is no execution trace; add one, or use run, test or attach"
	case l.WatchedSeconds < 1 && l.WatchedShare < 0.9:
		return false, fmt.Sprintf("cannot pass on thin evidence: only %s was traced; capture for longer, under load", seconds(l.WatchedSeconds))
	case l.unexplained() && l.P99Seconds > limit.Seconds():
		return false, fmt.Sprintf("cannot pass: the p99 delay is %s, though no one cause stands out; capture for longer, or on a quieter machine", seconds(l.P99Seconds))
	case l.Requests == 0:
		return true, "too few requests were seen; if this is a server, capture it under load"
	case len(l.Findings) > 0:
		return true, "the longest hold-up by a finding is " + seconds(longest)
	}
	return true, "there is no delay finding"
}
