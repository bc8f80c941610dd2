package delay

// This file gives the figures for all requests, and the data for the page's two charts.

import (
	"fmt"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/report"
)

const (
	// The chart of the whole time has this many columns.
	columns = 200
	// The chart of one episode has a lane for each P, up to mostLanes, and each lane has this many cells.
	mostLanes, cells = 64, 240
)

// latency sums up the delays for the report. all holds every episode, and causes are the findings, worst first.
func (d *diagnosis) latency(all *cause, causes []*cause) report.Latency {
	l := report.Latency{
		Findings: []report.Finding{}, Accepted: []report.Finding{},
		WatchedSeconds: d.watched.Seconds(), Batch: d.isBatchJob, Requests: int64(d.requests),
		P99Seconds: all.p99.Seconds(), MaxSeconds: all.longest.Seconds(), Inferred: areInferred(all.waits, all.p99),
	}
	if lifetime := d.Segments.Lifetime(); lifetime > 0 {
		l.WatchedShare = min(ratio(d.watched, lifetime), 1)
	}
	if d.requests == 0 || d.watched <= 0 {
		return l
	}

	rank := map[*episode]int{}
	for i, c := range causes {
		for _, e := range c.episodes {
			rank[e] = i + 1
		}
	}
	l.Series = make([]report.DelayColumn, columns)
	for _, e := range all.episodes {
		for _, w := range e.waits {
			column := &l.Series[d.columnOf(e.timeline, w.Began)]
			if w.Length().Seconds() > column.Seconds {
				*column = report.DelayColumn{Seconds: w.Length().Seconds(), Finding: rank[e]}
			}
		}
		if rank[e] == 0 {
			l.UnexplainedSeconds = max(l.UnexplainedSeconds, e.longestWait().Seconds())
		}
	}
	for i, c := range causes {
		l.Episodes = append(l.Episodes, d.draw(c, i+1))
	}
	return l
}

// watchedBefore returns how much time had been watched by a moment of a
// timeline. The chart puts the timelines end to end.
func (d *diagnosis) watchedBefore(t *evidence.Timeline, at time.Duration) time.Duration {
	before := max(at-t.Began, 0)
	for _, earlier := range d.timelines[:slices.Index(d.timelines, t)] {
		before += earlier.Length()
	}
	return before
}

func (d *diagnosis) columnOf(t *evidence.Timeline, at time.Duration) int {
	return min(int(ratio(d.watchedBefore(t, at), d.watched)*columns), columns-1)
}

// A lane is what held one P, or the lock, in each cell of a chart.
type lane [cells]report.Holding

// paint fills the cells of a span. The whole lane stands for the window.
func (l *lane) paint(window, span evidence.Span, h report.Holding) {
	cell := func(at time.Duration) int {
		return min(max(int(ratio(at-window.Began, window.Length())*cells+0.5), 0), cells)
	}
	for i := cell(span.Began); i < cell(span.Ended); i++ {
		l[i] = h
	}
}

// join merges neighbouring cells that have the same holder.
func (l *lane) join(name string) report.Lane {
	joined := report.Lane{Name: name}
	for i, h := range l {
		if i == 0 || h != l[i-1] {
			joined.Holdings = append(joined.Holdings, h)
		}
		joined.Holdings[len(joined.Holdings)-1].Width += 1.0 / cells
	}
	return joined
}

// draw lays out a cause's worst episode, with a margin on each side. rank is the cause's place among the findings.
func (d *diagnosis) draw(c *cause, rank int) report.Episode {
	e := c.worst()
	worstWait := e.waits[slices.IndexFunc(e.waits, func(w wait) bool { return w.Length() == e.longestWait() })]
	margin := e.Length() / 8
	window := evidence.Span{Began: e.Began - margin, Ended: e.Ended + margin}
	picture := report.Episode{
		Finding: rank, Rule: c.rule.Name, Column: d.columnOf(e.timeline, worstWait.Began),
		AtSeconds: d.watchedBefore(e.timeline, e.Began).Seconds(), Seconds: e.Length().Seconds(),
		DelaySeconds: worstWait.Length().Seconds(),
		Margin:       ratio(margin, window.Length()), Sampled: e.timeline.Sampled,
	}
	culprit := report.Holding{Kind: report.HeldByCulprit, Who: d.label(c.rule.describe(d, c).Site.Line(), c.rule.Name)}
	if c.rule == slowHolder {
		var lock lane
		for _, h := range e.holders {
			lock.paint(window, evidence.Span{Began: h.until - h.Duration, Ended: h.until}, culprit)
		}
		picture.Lanes = append(picture.Lanes, lock.join("Lock"))
	}
	for i, l := range d.paintProcs(e, window, culprit) {
		picture.Lanes = append(picture.Lanes, l.join(fmt.Sprint("P ", i)))
	}
	return picture
}

func (d *diagnosis) paintProcs(e *episode, window evidence.Span, culprit report.Holding) []lane {
	blamed := map[uint64]bool{}
	for _, h := range e.holders {
		blamed[h.goroutine] = h.goroutine != 0 && !e.rule.WholeProcess && e.rule != gcPressure
	}
	v := newView(e.timeline)
	lanes := make([]lane, min(v.Procs, mostLanes))
	paintTurns := func(culpritsOnly bool) {
		for _, turn := range v.turnsIn(window) {
			if turn.Proc < 0 || turn.Proc >= len(lanes) || culpritsOnly && !blamed[turn.Goroutine] {
				continue
			}
			h := culprit
			if !blamed[turn.Goroutine] {
				h = d.holdingOf(turn)
			}
			lanes[turn.Proc].paint(window, turn.Span, h)
		}
	}
	paintTurns(false)
	for _, p := range v.pausesIn(window) {
		h := report.Holding{Kind: report.HeldByPause, Who: "the world is stopped"}
		if e.rule == stopTheWorld && !p.Collecting {
			h.Who = d.label(d.line(p.Site), h.Who)
		}
		for i := range lanes {
			lanes[i].paint(window, p.Span, h)
		}
	}
	// A goroutine that cannot be preempted runs on through the pause.
	paintTurns(true)
	return lanes
}

func (d *diagnosis) holdingOf(turn evidence.Turn) report.Holding {
	if turn.Collecting {
		return report.Holding{Kind: report.HeldByCollector, Who: "the garbage collector"}
	}
	// The goroutine's own function says more than whatever it happened to be calling.
	line := d.framesOf(turn.Stack).Root()
	if line.IsZero() {
		line = d.line(turn.Born)
	}
	h := report.Holding{Kind: report.HeldByOther, Who: d.label(line, "the runtime or a library")}
	if d.isRequest(turn.Trigger) {
		h.Kind = report.HeldByRequest
	}
	return h
}

// label writes a line as "file:line", or returns the fallback if there is none.
func (d *diagnosis) label(line callstack.Frame, fallback string) string {
	if line.IsZero() {
		return fallback
	}
	at := d.Locate(line)
	return fmt.Sprintf("%s:%d", at.Display, at.Line)
}
