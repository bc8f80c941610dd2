package report

import (
	"fmt"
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
	// Inferred is as in Delay.
	Inferred bool `json:"inferred,omitempty"`
	// UnexplainedSeconds is the longest hold-up that belongs to no finding.
	UnexplainedSeconds float64 `json:"unexplained_seconds,omitempty"`

	// Series divides the watched time evenly. Episodes holds each finding's worst, in the findings' order.
	Series   []DelayColumn `json:"-"`
	Episodes []Episode     `json:"-"`
}

// Delay is how long requests would wait if a finding were the only cause.
type Delay struct {
	P99Seconds float64 `json:"p99_seconds"`
	MaxSeconds float64 `json:"max_seconds"`
	// Episodes counts the stretches in which some request was being held up.
	Episodes int `json:"episodes"`
	// Inferred is set if the delay was not timed directly. A timer or a socket was
	// noticed late, and requests are taken to have gone on arriving meanwhile.
	Inferred bool `json:"inferred,omitempty"`
}

// A DelayColumn is the longest hold-up that began in some stretch.
type DelayColumn struct {
	Seconds float64
	// Finding is the rank in Latency.Findings of its cause, counted from one, or zero if it belongs to none.
	Finding int
}

// An Episode shows who held each P while requests waited.
type Episode struct {
	// Finding is the rank of its cause, and Column the index in Latency.Series of its longest hold-up.
	Finding, Column int
	Rule            string
	// AtSeconds is how much time had been watched when it began, Seconds its
	// length, and DelaySeconds its longest hold-up.
	AtSeconds, Seconds, DelaySeconds float64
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

func (d *Delay) String() string {
	return fmt.Sprintf("up to %s, p99 %s%s", units.Seconds(d.MaxSeconds), units.Seconds(d.P99Seconds), inferredNote(d.Inferred))
}

// inferredNote follows a figure of delay wherever one is written.
func inferredNote(inferred bool) string {
	if inferred {
		return " (inferred from late timers or sockets)"
	}
	return ""
}

// Summary says in a sentence what was seen, and how much of the time was watched.
func (l *Latency) Summary() string {
	watched := "in " + units.Seconds(l.WatchedSeconds)
	if l.WatchedShare > 0 && l.WatchedShare < 0.9 {
		watched += fmt.Sprintf(" of trace (%s of the time; a rare stall may have been missed)",
			units.Percent(l.WatchedShare))
	}
	switch {
	case l.WatchedSeconds == 0:
		return "nothing can be said of delay without an execution trace"
	case l.Requests == 0:
		return watched + ", sockets and timers brought in too few requests to judge their delay"
	}
	said := fmt.Sprintf("%s, sockets and timers woke requests about %s times; their p99 delay was %s", watched,
		units.Number(float64(l.Requests)), units.Seconds(l.P99Seconds))
	if l.MaxSeconds > l.P99Seconds {
		said += ", and the longest " + units.Seconds(l.MaxSeconds)
	}
	said += inferredNote(l.Inferred)
	if len(l.Findings) > 0 && l.UnexplainedSeconds >= l.MaxSeconds {
		said += "; that longest one belongs to no finding"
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
