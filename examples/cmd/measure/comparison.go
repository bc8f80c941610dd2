package main

import (
	"fmt"

	"github.com/schedtax/schedtax/examples/internal/timing"
)

// A publishedVariant has the wall time that a case study gave for it, if any.
type publishedVariant struct{ name, figure string }

var comparisonHeader = []string{"Variant", "Wall", "Wall, range", "CPU", "Wall / naive", "CPU / naive", "Published wall"}

// comparison returns all but the last cell of a row under comparisonHeader.
// Seconds are multiplied by scale and printed with format.
func comparison(o, naive outcome, scale float64, format string) []string {
	show := func(seconds float64) string { return fmt.Sprintf(format, seconds*scale) }
	ratio := func(figure string) string { return fmt.Sprintf("%.2f", o.median(figure)/naive.median(figure)) }
	walls := o.sorted(timing.Wall)
	return []string{
		o.name,
		show(o.median(timing.Wall)),
		show(walls[0]) + "-" + show(walls[len(walls)-1]),
		show(o.median(timing.CPU)),
		ratio(timing.Wall),
		ratio(timing.CPU),
	}
}
