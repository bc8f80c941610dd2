package html

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"

	"github.com/schedtax/schedtax/internal/report"
)

// causeColours is the number of "cause-N" classes in the style sheet.
const causeColours = 4

// Colour returns the class that colours a delay finding in the charts.
func (c card) Colour() string { return fmt.Sprint("cause-", (c.Rank-1)%causeColours+1) }

// A delayChart shows the longest hold-up in each part of the watched time.
type delayChart struct {
	// Top is the height of the chart, in seconds of delay.
	Top   float64
	Bars  []delayBar
	Ticks []tick
	// Causes is the legend.
	Causes []card
}

type delayBar struct {
	// Left is the position of its middle. Colour is a class.
	Left, Height, Colour, Title string
	// Episode is the rank of the finding whose episode is drawn below, if this bar is that episode.
	Episode int
}

// A tick is a label on a time axis.
type tick struct{ Left, Label string }

// newDelayChart returns nil if there were no requests.
func newDelayChart(l report.Latency) *delayChart {
	if len(l.Series) == 0 {
		return nil
	}
	// The scale is never so low that harmless waits would fill the chart.
	longest := 2 * report.NoticeableDelay.Seconds()
	for _, column := range l.Series {
		longest = max(longest, column.Seconds)
	}
	chart := &delayChart{
		Top:    roundTop(1000*longest) / 1000,
		Ticks:  timeTicks(0, l.WatchedSeconds),
		Causes: cards("delay", l.Findings),
	}
	barAt := func(index int, column report.DelayColumn) delayBar {
		bar := delayBar{
			Left:   width(float64(index)+0.5, float64(len(l.Series))),
			Height: width(column.Seconds, chart.Top),
			Colour: "unexplained",
			Title:  delay(column.Seconds, l.Inferred),
		}
		if column.Finding > 0 {
			cause := chart.Causes[column.Finding-1]
			bar.Colour = cause.Colour()
			bar.Title = delay(column.Seconds, cause.Delay.Inferred) + ", " + plain(cause.Name())
		}
		return bar
	}
	for i, column := range l.Series {
		if column.Seconds > 0 {
			chart.Bars = append(chart.Bars, barAt(i, column))
		}
	}
	// The episodes come last, so that a longer hold-up in the same column cannot hide them.
	for _, e := range l.Episodes {
		bar := barAt(e.Column, report.DelayColumn{Seconds: e.DelaySeconds, Finding: e.Finding})
		bar.Episode = e.Finding
		chart.Bars = append(chart.Bars, bar)
	}
	return chart
}

// timeTicks labels round times from zero on, along an axis that runs between two times in seconds.
func timeTicks(from, to float64) []tick {
	// More labels would touch on a phone.
	const mostSteps = 4
	if to <= 0 {
		return nil
	}
	power := math.Pow(10, math.Floor(math.Log10(to/mostSteps)))
	step := power
	for _, factor := range []float64{2, 5, 10} {
		if to/step >= mostSteps+1 {
			step = factor * power
		}
	}
	var ticks []tick
	for i := range int(to/step) + 1 {
		at := float64(i) * step
		ticks = append(ticks, tick{Left: width(at-from, to-from), Label: duration(at)})
	}
	return ticks
}

// An episode shows who held each P during a finding's worst delay.
type episode struct {
	report.Episode
	Cause card
	Rows  []laneRow
	// Holders is the legend. It names the cause, and whoever else held the Ps for longest.
	Holders []block
	// Ticks count from the start of the episode.
	Ticks []tick
}

type laneRow struct {
	Name   string
	Blocks []block
}

// A block is a holding with the class that colours it.
type block struct {
	report.Holding
	Colour string
}

// Label returns the holder without its folders.
func (b block) Label() string { return plain(path.Base(b.Who)) }

// Role says in words what kind of holder it is, unless its name does.
func (b block) Role() string {
	switch b.Kind {
	case report.HeldByCulprit:
		return "the cause"
	case report.HeldByRequest:
		return "a request"
	case report.HeldByOther:
		return "other work"
	}
	return ""
}

func newEpisodes(l report.Latency) []episode {
	causes := cards("delay", l.Findings)
	var episodes []episode
	for _, e := range l.Episodes {
		margin := e.Seconds * e.Margin / (1 - 2*e.Margin)
		drawn := episode{Episode: e, Cause: causes[e.Finding-1], Ticks: timeTicks(-margin, e.Seconds+margin)}
		for _, lane := range e.Lanes {
			row := laneRow{Name: lane.Name}
			for _, h := range lane.Holdings {
				b := block{Holding: h, Colour: h.Kind}
				if h.Kind == report.HeldByCulprit {
					b.Colour += " " + drawn.Cause.Colour()
				}
				row.Blocks = append(row.Blocks, b)
			}
			drawn.Rows = append(drawn.Rows, row)
		}
		drawn.Holders = mainHolders(drawn.Rows)
		episodes = append(episodes, drawn)
	}
	return episodes
}

// mainHolders returns the holders that take the most room in the lanes, with the cause first.
// Every colour in the lanes has at least one.
func mainHolders(rows []laneRow) []block {
	const mostOfEachKind = 2
	var holders []block
	for _, row := range rows {
		for _, b := range row.Blocks {
			i := slices.IndexFunc(holders, func(h block) bool { return h.Kind == b.Kind && h.Who == b.Who })
			if i >= 0 {
				holders[i].Width += b.Width
			} else if b.Kind != "" {
				holders = append(holders, b)
			}
		}
	}
	weight := func(b block) float64 {
		if b.Kind == report.HeldByCulprit {
			return math.Inf(1)
		}
		return b.Width
	}
	slices.SortStableFunc(holders, func(x, y block) int { return cmp.Compare(weight(y), weight(x)) })

	var kept []block
	listed := map[string]int{}
	for _, h := range holders {
		listed[h.Kind]++
		if listed[h.Kind] <= mostOfEachKind {
			kept = append(kept, h)
		}
	}
	return kept
}
