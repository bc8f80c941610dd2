package html

import "github.com/schedtax/schedtax/internal/report"

// A bill is the lines of the runtime's overhead.
type bill struct {
	// The Small rows start folded away.
	Large, Small []billRow
	// Estimated is the part of the total that was shared out among the lines.
	Estimated float64
	Totals    []findingTotal
}

// A findingTotal is a finding's part of all the rows, and of the program's own code, which has no rows.
type findingTotal struct {
	Card           card
	Share, OwnCode float64
}

type billRow struct {
	report.BillLine
	// Portions holds the findings that own a visible part of the row.
	Portions []portion
}

// A portion is a share of CPU that belongs to one finding.
type portion struct {
	Card  card
	Share float64
	// IsWhole is set if it is all of its row.
	IsWhole bool
}

func newBill(r *report.Report) bill {
	// So many rows are shown at first, if each is this large. A row that has an explanation always is.
	const maxLarge, smallestLarge = 10, 0.01
	var b bill
	owners := cardsWithCost(r)
	totals := map[string]float64{}
	for _, line := range r.Overhead.Lines {
		b.Estimated += line.Estimated
		for id, share := range line.FindingShares {
			totals[id] += share
		}
		row := billRow{BillLine: line, Portions: portionsOf(line, owners)}
		isOneLine := line.Category != ""
		if line.Why != "" || isOneLine && line.Share() >= smallestLarge && len(b.Large) < maxLarge {
			b.Large = append(b.Large, row)
		} else {
			b.Small = append(b.Small, row)
		}
	}
	for _, c := range owners {
		ownCode := r.Overhead.OwnCodeFindingShares[c.ID]
		b.Totals = append(b.Totals, findingTotal{Card: c, Share: totals[c.ID] + ownCode, OwnCode: ownCode})
	}
	return b
}

func portionsOf(line report.BillLine, owners []card) []portion {
	// A smaller share would be written as "<0.1%".
	const visible = 0.0005
	var portions []portion
	for _, c := range owners {
		if share := line.FindingShares[c.ID]; share >= visible {
			portions = append(portions, portion{Card: c, Share: share, IsWhole: tenths(share) == tenths(line.Share())})
		}
	}
	return portions
}

// SmallShare returns the sum of the small rows.
func (b bill) SmallShare() (share float64) {
	for _, row := range b.Small {
		share += row.Share()
	}
	return share
}
