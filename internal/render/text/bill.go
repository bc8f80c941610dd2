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

func hasBill(r *report.Report) bool { return r.Tax != nil && (r.Profile == nil || !r.Profile.Rough) }

// bill prints the dearest lines. With the rest, they add up to the tax.
func (p *printer) bill(r *report.Report) {
	if !hasBill(r) || len(r.Tax.Lines) == 0 {
		return
	}
	limit := maxRows
	if r.Verdict == report.Healthy {
		limit = healthyRows
	}
	var rows []report.BillLine
	rest := report.BillLine{What: "all other lines"}
	for _, line := range r.Tax.Lines {
		if line.File != "" && line.Share() >= smallestRow && len(rows) < limit {
			rows = append(rows, line)
		} else {
			rest.Measured, rest.Estimated = rest.Measured+line.Measured, rest.Estimated+line.Estimated
		}
	}
	if len(rows) == 0 && r.Tax.Share < report.FindingThreshold {
		return
	}
	if rest.Share() >= visible {
		rows = append(rows, rest)
	}
	p.line("")
	p.line("%s", p.paint(bold, "    tax  measured  estimated  line"))
	for _, row := range rows {
		what := row.What
		if row.Origin != nil && row.Origin.File != row.File {
			what += " in " + position(*row.Origin)
		}
		p.line("%7s %9s %10s  %s", cell(row.Share()), cell(row.Measured), cell(row.Estimated), p.paint("", strings.TrimSpace(position(row.Location)+"  "+what)))
	}
	if r.Tax.Unattributed >= visible {
		p.line("%7s %9s %10s  unattributed", cell(r.Tax.Unattributed), "", "")
	}
	p.line("%s", p.paint(bold, fmt.Sprintf("%7s %9s %10s  total", cell(r.Tax.Share), cell(r.Tax.Measured), cell(r.Tax.Estimated))))
}

func cell(share float64) string {
	if share < visible {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}
