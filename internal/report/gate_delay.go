package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/units"
)

// A capture that watched less than this many seconds, and less than this share of its time, may have missed a stall.
const (
	leastWatchedSeconds = 1
	leastWatchedShare   = 0.9
)

// DelayGate fails if a request was held up for longer than the limit, whether or not the
// cause is known, or if too little was seen to tell. Only an accepted finding excuses a delay.
func (r *Report) DelayGate(limit time.Duration) (passed bool, why string) {
	l := &r.Latency
	var over []string
	for _, f := range l.Findings {
		if f.Delay.MaxSeconds > limit.Seconds() {
			longest := units.Seconds(f.Delay.MaxSeconds) + inferredNote(f.Delay.Inferred)
			over = append(over, fmt.Sprintf("%s holds requests up for %s", f.Name(), longest))
		}
	}
	if len(over) > 0 {
		return false, "tripped: " + strings.Join(over, "; ")
	}
	if doubt := r.delayDoubt(); doubt != "" {
		return false, "cannot pass on thin evidence: " + doubt
	}
	// One request may meet every accepted cause in turn, so they add up.
	var accepted Delay
	for _, f := range l.Accepted {
		accepted.P99Seconds += f.Delay.P99Seconds
		accepted.MaxSeconds += f.Delay.MaxSeconds
	}
	const unexplained = "tripped: %s is %s, and no finding accounts for it; if the machine was busy, " +
		"capture on a quieter one"
	if l.P99Seconds-accepted.P99Seconds > limit.Seconds() {
		return false, fmt.Sprintf(unexplained, "the p99 delay", units.Seconds(l.P99Seconds)+inferredNote(l.Inferred))
	}
	if l.MaxSeconds-accepted.MaxSeconds > limit.Seconds() {
		return false, fmt.Sprintf(unexplained, "the longest delay", units.Seconds(l.MaxSeconds)+inferredNote(l.Inferred))
	}
	why = "the longest delay is " + units.Seconds(l.MaxSeconds) + inferredNote(l.Inferred)
	if l.MaxSeconds > limit.Seconds() {
		why += ", which accepted findings account for"
	}
	return true, why
}

// delayDoubt returns why a long delay could have been missed, or "".
func (r *Report) delayDoubt() string {
	l := &r.Latency
	switch {
	case r.lostDoubt() != "":
		return r.lostDoubt() + "; capture again on a quieter machine"
	case l.WatchedSeconds == 0:
		return "there is no execution trace; add one, or use run, test or attach"
	case l.WatchedSeconds < leastWatchedSeconds && l.WatchedShare < leastWatchedShare:
		return fmt.Sprintf("only %s was traced; capture for longer, under load", units.Seconds(l.WatchedSeconds))
	case l.Requests == 0 || l.Batch:
		return "too few requests were seen; capture a server under load, or leave --fail-delay out for a batch job"
	}
	return ""
}
