package delay

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/delay/timeline"
	"github.com/schedtax/schedtax/internal/report"
)

// The chart has this many columns, and a lane this many cells.
const columns, cells = 200, 240

func (d *diagnosis) summary(all *cause, findings []*Finding) report.Latency {
	l := report.Latency{
		Findings: []report.Finding{}, Accepted: []report.Finding{}, WatchedSeconds: d.watched.Seconds(),
		Batch: d.batch, Requests: int64(d.requests), P99Seconds: all.p99.Seconds(), MaxSeconds: all.longest.Seconds(),
	}
	if wall := d.Evidence.Lifetime(); wall > 0 {
		l.WatchedShare = min(ratio(d.watched, wall), 1)
	}
	if d.requests == 0 || d.watched <= 0 {
		return l
	}
	blamed, offsets := map[*episode]bool{}, map[*timeline.Timeline]time.Duration{}
	for _, f := range findings {
		for _, e := range f.cause.episodes {
			blamed[e] = true
		}
	}
	var offset time.Duration
	for _, t := range d.timelines {
		offsets[t], offset = offset, offset+t.Length
	}
	l.Series = make([]report.DelayColumn, columns)
	for _, e := range all.episodes {
		for _, w := range e.waits {
			column := &l.Series[min(max(int(ratio(offsets[e.in]+w.Began, d.watched)*columns), 0), columns-1)]
			if seconds := w.Length().Seconds(); seconds > column.Seconds {
				if *column = (report.DelayColumn{Seconds: seconds}); blamed[e] {
					column.Rule = e.rule.Name
				}
			}
		}
	}
	if len(findings) > 0 {
		e := findings[0].cause.worst()
		l.Worst = d.draw(e, findings[0])
		l.Worst.AtSeconds = (offsets[e.in] + e.Began).Seconds()
	}
	return l
}

// draw lays out an episode, with a margin on each side.
func (d *diagnosis) draw(e *episode, f *Finding) *report.Episode {
	margin := e.Length() / 8
	window := timeline.Span{Began: e.Began - margin, Ended: e.Ended + margin}
	picture := &report.Episode{Rule: f.Rule, Seconds: e.Length().Seconds(), Margin: ratio(margin, window.Length()), Sampled: e.in.Sampled}
	blamed := map[uint64]bool{}
	for _, h := range e.held {
		blamed[h.goroutine] = e.rule != overload
	}
	culprit := report.Holding{Kind: report.HeldByCulprit, Who: f.Name()}
	const mostLanes = 64
	grid := make([][cells]report.Holding, min(e.in.Procs, mostLanes))
	paint := func(lane *[cells]report.Holding, span timeline.Span, h report.Holding) {
		cell := func(at time.Duration) int {
			return min(max(int(ratio(at-window.Began, window.Length())*cells+0.5), 0), cells)
		}
		for i := cell(span.Began); i < cell(span.Ended); i++ {
			lane[i] = h
		}
	}
	v := newView(e.in)
	for _, turn := range v.turns(window) {
		h := report.Holding{Kind: report.HeldByOther, Who: cmp.Or(d.line(turn.Stack, turn.Born).Func, "the runtime or a library")}
		switch {
		case turn.Proc < 0 || turn.Proc >= len(grid):
			continue
		case turn.Collecting:
			h = report.Holding{Kind: report.HeldByCollector, Who: "the garbage collector"}
		case turn.Goroutine != 0 && blamed[turn.Goroutine]:
			h.Kind = report.HeldByCulprit
		case d.isRequest(turn.Errand):
			h.Kind = report.HeldByRequest
		}
		paint(&grid[turn.Proc], turn.Span, h)
	}
	for i := range grid {
		for _, p := range v.pauses(window) {
			paint(&grid[i], p.Span, report.Holding{Kind: report.HeldByPause, Who: cmp.Or(d.line(p.Site).Func, "the runtime")})
		}
		picture.Lanes = append(picture.Lanes, lane(fmt.Sprintf("P %d", i), &grid[i]))
	}
	if e.rule == slowHolder {
		var lock [cells]report.Holding
		for _, h := range e.held {
			paint(&lock, timeline.Span{Began: h.until - h.Duration, Ended: h.until}, culprit)
		}
		picture.Lanes = slices.Insert(picture.Lanes, 0, lane("Lock", &lock))
	}
	return picture
}

// lane joins the cells that have the same holder.
func lane(name string, row *[cells]report.Holding) report.Lane {
	l := report.Lane{Name: name}
	for i, h := range row {
		if i == 0 || h != row[i-1] {
			l.Holdings = append(l.Holdings, h)
		}
		l.Holdings[len(l.Holdings)-1].Width += 1.0 / cells
	}
	return l
}
