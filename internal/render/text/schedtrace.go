package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

const sparkWidth = 40

// schedTrace prints what each process's log shows, in words and over time.
func (p *printer) schedTrace(s *report.SchedTrace) {
	if s == nil {
		return
	}
	for _, process := range s.Processes {
		title := fmt.Sprintf("%s over %s s", plural(int(process.Records), "record"), units.Number(process.Seconds))
		if process.Name != "" {
			title = process.Name + ", " + title
		}
		p.line("")
		p.sentence(bold, "schedtrace: ", "", title)
		for _, sentence := range process.Summary {
			p.sentence("", "  ", "", sentence)
		}
		if len(process.Series) > 2 {
			p.spark("idle Ps", process.Series, func(at report.SchedPoint) float64 { return at.IdleProcs })
			p.spark("spinning", process.Series, func(at report.SchedPoint) float64 { return at.SpinningThreads })
			p.spark("queued", process.Series, func(at report.SchedPoint) float64 { return at.GlobalQueue + at.LocalQueues })
		}
	}
}

// spark draws a series on one line, unless it is zero throughout.
func (p *printer) spark(label string, series []report.SchedPoint, value func(report.SchedPoint) float64) {
	var heights []float64
	for group := range slices.Chunk(series, (len(series)+sparkWidth-1)/sparkWidth) {
		sum := 0.0
		for _, point := range group {
			sum += value(point)
		}
		heights = append(heights, sum/float64(len(group)))
	}
	top := slices.Max(heights)
	if top == 0 {
		return
	}
	levels := []rune("▁▂▃▄▅▆▇█")
	var bars strings.Builder
	for _, height := range heights {
		bars.WriteRune(levels[int(height/top*float64(len(levels)-1)+0.5)])
	}
	p.line("    %-8s  %s  %s", label, p.paint(blue, bars.String()), p.paint(faint, "0 to "+units.Number(top)))
}
