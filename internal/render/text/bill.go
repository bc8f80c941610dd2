package text

import (
	"fmt"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
)

const (
	maxRows     = 8
	healthyRows = 3
	// A row must be at least this large to be shown alone.
	smallestRow = 0.01
	// A smaller share would print as 0.0%.
	visible = 0.0005
)

func hasBill(r *report.Report) bool {
	return r.Overhead != nil && (r.Profile == nil || !r.Profile.Rough)
}

// bill prints the most expensive lines. With the rest, they add up to the runtime's whole overhead.
func (p *printer) bill(r *report.Report) {
	if !hasBill(r) {
		return
	}
	rows := billRows(r)
	if len(rows) <= 1 && r.Overhead.Share < report.FindingThreshold {
		return
	}
	p.line("")
	p.line("%s", p.paint(bold, "    CPU  estimated  where the runtime spends it"))
	var estimated float64
	for _, row := range rows {
		estimated += row.Estimated
		p.sentence("", fmt.Sprintf("%7s %10s  ", cell(row.Share()), cell(row.Estimated)), "", describeRow(row))
		if row.Why != "" {
			p.sentence(faint, strings.Repeat(" ", 22), faint, row.Why)
		}
	}
	p.line("%s", p.paint(bold, fmt.Sprintf("%7s %10s  total", cell(r.Overhead.Share), cell(estimated))))
}

// billRows returns the lines to show, and then one for all the others.
func billRows(r *report.Report) (rows []report.BillLine) {
	limit := maxRows
	if r.Verdict == report.Healthy {
		limit = healthyRows
	}
	rest := report.BillLine{What: "all other lines"}
	for _, line := range r.Overhead.Lines {
		fits := line.Share() >= smallestRow && len(rows) < limit || line.Why != ""
		if line.Category != "" && fits {
			rows = append(rows, line)
			continue
		}
		rest.Measured += line.Measured
		rest.Estimated += line.Estimated
		rest.Unattributed += line.Unattributed
	}
	if rest.Share() >= visible {
		rows = append(rows, rest)
	}
	return rows
}

func describeRow(row report.BillLine) string {
	what := row.What
	if row.Unattributed > 0 && row.Category == report.Scheduler {
		what = "scheduler time with no known line"
	}
	if row.Origin != nil && row.Origin.File != row.File {
		what += " in " + position(*row.Origin)
		if row.OtherOrigins > 0 {
			what += " and " + plural(row.OtherOrigins, "more place")
		}
	}
	return strings.TrimSpace(position(row.Location) + "  " + what)
}

func cell(share float64) string {
	if share < visible {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}
