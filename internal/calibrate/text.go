package calibrate

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Text returns the result as tables for a terminal.
func (r *Result) Text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Measured with %s on %s, GOMAXPROCS %d: the median of %d rounds (and their middle half).\n\n",
		r.GoVersion, r.Platform, r.Procs, r.Rounds)

	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "operation\tCPU\twall\tpublished\twhat is timed")
	for _, p := range r.Prices {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", p.Name, nanoseconds.spread(p.CPU),
			nanoseconds.amount(p.Wall.Median), nanoseconds.optional(p.Published), p.What)
	}
	fmt.Fprintln(table, "\nmemory of a\treserved\tresident\tpublished stack")
	for _, f := range r.Memory {
		resident := "-"
		if f.Resident != nil {
			resident = byteCounts.spread(*f.Resident)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", f.Name, byteCounts.spread(f.Reserved), resident, byteCounts.amount(f.PublishedStack))
	}
	table.Flush()
	b.WriteString("\nPublished figures are from other machines: compare the shape, not the values.\n")
	for _, warning := range r.Warnings {
		fmt.Fprintf(&b, "\nwarning: %s\n", warning)
	}

	fmt.Fprintf(&b, "\nRule of thumb: to keep the tax under %.0f%%, do at least\n", 100*r.RuleOfThumb.TaxShare)
	b.WriteString(r.RuleOfThumb.Handoff.line("hand-off") + r.RuleOfThumb.Goroutine.line("goroutine"))
	return b.String()
}

func (w LeastWork) line(per string) string {
	line := fmt.Sprintf("  %s of work per %s", nanoseconds.amount(w.Busy), per)
	if w.Idle > 0 {
		line += fmt.Sprintf(" while every P is busy, and %s if each wakes an idle P", nanoseconds.amount(w.Idle))
	}
	return line + "\n"
}

// A scale is a series of units, each step times the one before.
type scale struct {
	step  float64
	units []string
}

var (
	nanoseconds = scale{1000, []string{"ns", "µs", "ms"}}
	byteCounts  = scale{1024, []string{"B", "KB", "MB"}}
)

func (s scale) unitFor(value float64) (size float64, name string) {
	size, i := 1.0, 0
	for ; i < len(s.units)-1 && value >= size*s.step; i++ {
		size *= s.step
	}
	return size, s.units[i]
}

func (s scale) amount(value float64) string {
	size, unit := s.unitFor(value)
	return rounded(value/size) + " " + unit
}

func (s scale) optional(value float64) string {
	if value == 0 {
		return "-"
	}
	return s.amount(value)
}

func (s scale) spread(v Spread) string {
	size, _ := s.unitFor(v.Median)
	return fmt.Sprintf("%s (%s-%s)", s.amount(v.Median), rounded(v.Low/size), rounded(v.High/size))
}

// rounded keeps one decimal under 10, and none above.
func rounded(value float64) string {
	if value < 10 {
		return strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', 0, 64)
}
