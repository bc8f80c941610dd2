package html

import (
	"slices"
	"strconv"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

// remarks returns the story's sentences on one topic.
func remarks(story *report.Story, topic string) []report.Remark {
	return slices.DeleteFunc(slices.Clone(story.Summary), func(r report.Remark) bool { return r.Topic != topic })
}

// mainWaits keeps every cause, but lines only for the longest causes and for
// those that left the Ps idle.
func mainWaits(causes []report.WaitCause) []report.WaitCause {
	const (
		longestCauses = 2
		linesEach     = 3
		notablyIdle   = 0.05
	)
	causes = slices.Clone(causes)
	for i, cause := range causes {
		causes[i].Lines = nil
		if i < longestCauses || cause.IdleShare >= notablyIdle {
			causes[i].Lines = cause.Lines[:min(len(cause.Lines), linesEach)]
		}
	}
	return causes
}

// traceCharts returns the charts of a story by name. Traces are short and far
// apart, so they stand side by side with a thin gap for the time between.
func traceCharts(points []report.TracePoint) map[string]*chart {
	type point = report.TracePoint
	var traced float64
	for _, p := range points {
		traced += p.Length
	}
	if traced == 0 {
		return nil
	}
	last := points[len(points)-1]
	gap := traced * min(0.012, 0.2/float64(last.Window+1))
	t := timeline[point]{points: points, from: points[0].Seconds, to: last.Seconds + last.Length}
	var at float64
	for i, p := range points {
		if i > 0 && p.Window != points[i-1].Window {
			at += gap
		}
		t.spans = append(t.spans, span{at, at + p.Length})
		at += p.Length
	}
	return map[string]*chart{
		"working": new(t.chart("Ps at work",
			series[point]{"working", area, func(p point) float64 { return p.Working }},
			series[point]{"GOMAXPROCS", limit, func(p point) float64 { return p.GOMAXPROCS }})),
		"queued": new(t.chart("Goroutines ready, with no P",
			series[point]{"queued", area, func(p point) float64 { return p.Queued }})),
		"alive": new(t.chart("Goroutines alive",
			series[point]{"alive", area, func(p point) float64 { return p.Alive }})),
	}
}

// logCharts returns the charts of one process in a schedtrace log. A reading
// reaches halfway to each of its neighbours.
func logCharts(points []report.SchedPoint) []chart {
	type point = report.SchedPoint
	if len(points) < 2 || points[len(points)-1].Seconds <= points[0].Seconds {
		return nil
	}
	t := timeline[point]{points: points, from: points[0].Seconds, to: points[len(points)-1].Seconds}
	for i, p := range points {
		before := points[max(i-1, 0)]
		after := points[min(i+1, len(points)-1)]
		t.spans = append(t.spans, span{(before.Seconds+p.Seconds)/2 - t.from, (p.Seconds+after.Seconds)/2 - t.from})
	}
	return []chart{
		t.chart("Ps in use",
			series[point]{"not idle", area, func(p point) float64 { return p.GOMAXPROCS - p.IdleProcs }},
			series[point]{"GOMAXPROCS", limit, func(p point) float64 { return p.GOMAXPROCS }}),
		t.chart("Goroutines ready, with no P",
			series[point]{"local queues", area, func(p point) float64 { return p.LocalQueues }},
			series[point]{"global queue", stroke, func(p point) float64 { return p.GlobalQueue }}),
		t.chart("OS threads",
			series[point]{"all", area, func(p point) float64 { return p.Threads }},
			series[point]{"spinning", stroke, func(p point) float64 { return p.SpinningThreads }}),
	}
}

// A column is the share of time for which one number of Ps worked.
type column struct {
	Procs         int
	Share, Height string
	// Tick and Value are empty where there is no room for them.
	Tick, Value string
}

func columns(shares []float64) []column {
	const roomFor = 9
	every := (len(shares) + roomFor - 1) / roomFor
	var columns []column
	for n, share := range shares {
		c := column{Procs: n, Share: units.Percent(share), Height: width(share, slices.Max(shares))}
		if n%every == 0 {
			c.Tick = strconv.Itoa(n)
		}
		if every == 1 || n == slices.Index(shares, slices.Max(shares)) {
			c.Value = c.Share
		}
		columns = append(columns, c)
	}
	return columns
}
