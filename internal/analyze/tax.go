package analyze

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/report"
)

// Lines past this many are summed as one.
const maxBillLines = 40

func (a *analysis) addBill() {
	if a.bill.CPU == 0 {
		return
	}
	var tax report.Tax
	for _, c := range a.bill.Charges {
		switch {
		case c.Category == report.Work:
			tax.WorkShare += c.Share
		case c.Category == report.GC:
			tax.GCShare += c.Share
		case c.Evidence == report.Measured:
			tax.Measured += c.Share
		case c.Evidence == report.Estimated:
			tax.Estimated += c.Share
		case c.Evidence == report.Unattributed:
			tax.Unattributed += c.Share
		}
	}
	tax.Share = tax.Measured + tax.Estimated + tax.Unattributed
	tax.Lines = a.billLines()
	if tax.Unattributed > 0 {
		tax.Lines = append(tax.Lines, report.BillLine{What: "unattributed", Unattributed: tax.Unattributed})
	}
	a.Tax = &tax
}

// billLines gives a line of the user's one row for each operation, however many
// places in a dependency it stands for. The dearest of those is its origin.
func (a *analysis) billLines() []report.BillLine {
	type row struct {
		site attribute.Site
		report.BillLine
	}
	var rows []*row
	bySite := map[attribute.Site]*row{}
	for _, e := range a.bill.Entries {
		key := attribute.Site{User: e.Line(), Op: e.Op}
		for _, c := range e.Charges {
			r := bySite[key]
			if r == nil {
				r = &row{site: e.Site, BillLine: report.BillLine{What: e.Op.String()}}
				bySite[key], rows = r, append(rows, r)
			}
			if c.Evidence == report.Measured {
				r.Measured += c.Share
			} else {
				r.Estimated += c.Share
			}
		}
	}
	slices.SortStableFunc(rows, func(x, y *row) int { return cmp.Compare(y.Share(), x.Share()) })

	lines := []report.BillLine{}
	rest := report.BillLine{What: "all other lines"}
	for i, r := range rows {
		if i >= maxBillLines {
			rest.Measured, rest.Estimated = rest.Measured+r.Measured, rest.Estimated+r.Estimated
			continue
		}
		r.Location, r.Origin = a.places.location(r.site.Line()), a.places.optional(r.site.Origin)
		lines = append(lines, r.BillLine)
	}
	if rest.Share() > 0 {
		lines = append(lines, rest)
	}
	return lines
}
