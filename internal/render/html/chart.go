package html

import (
	"fmt"
	"math"
	"strings"
)

// The size of a chart's SVG coordinates. The page stretches them to fit.
const chartWidth, chartHeight = 1000, 100

// A chart shows values over time.
type chart struct {
	Title string
	// Top and Middle label the vertical axis, which starts at zero.
	Top, Middle float64
	// From and To label the ends of the time axis, in seconds.
	From, To float64
	Layers   []layer
}

// A layer is one series of a chart, as an SVG path.
type layer struct {
	Label string
	Look  look
	Path  string
}

// A look is how a series is drawn, and names its class in the style sheet.
type look string

const (
	area   look = "area"
	stroke look = "stroke"
	limit  look = "limit"
)

// A series reads one value from each point.
type series[P any] struct {
	label string
	look  look
	value func(P) float64
}

// A timeline gives each point a span of the time axis.
type timeline[P any] struct {
	points []P
	spans  []span
	// from and to label the ends, in seconds.
	from, to float64
}

// A span is in any unit. Nothing is drawn in a gap between two.
type span struct{ start, end float64 }

func (t timeline[P]) chart(title string, all ...series[P]) chart {
	var peak float64
	for _, s := range all {
		for _, p := range t.points {
			peak = max(peak, s.value(p))
		}
	}
	top := roundTop(peak)
	c := chart{Title: title, Top: top, Middle: top / 2, From: t.from, To: t.to}
	for _, s := range all {
		c.Layers = append(c.Layers, layer{s.label, s.look, t.path(s, top)})
	}
	return c
}

// path draws a series as steps, with a new run after each gap.
func (t timeline[P]) path(s series[P], top float64) string {
	var path strings.Builder
	scale := chartWidth / t.spans[len(t.spans)-1].end
	for i, p := range t.points {
		at := t.spans[i]
		y := chartHeight * (1 - s.value(p)/top)
		if i == 0 || t.spans[i-1].end < at.start {
			if s.look == area {
				fmt.Fprintf(&path, "M%.1f %d", at.start*scale, chartHeight)
			} else {
				fmt.Fprintf(&path, "M%.1f %.1f", at.start*scale, y)
			}
		}
		fmt.Fprintf(&path, "V%.1fH%.1f", y, at.end*scale)
		if s.look == area && (i == len(t.points)-1 || at.end < t.spans[i+1].start) {
			fmt.Fprintf(&path, "V%d", chartHeight)
		}
	}
	return path.String()
}

// roundTop returns a round number, no less than peak or one, whose half is round too.
func roundTop(peak float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(max(peak, 1))))
	for _, step := range []float64{1, 2, 3, 4, 6, 8} {
		// A mean of equal values may come out a hair above them.
		if peak <= step*power*(1+1e-9) {
			return step * power
		}
	}
	return 10 * power
}
