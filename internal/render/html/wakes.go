package html

import (
	"fmt"
	"slices"

	"github.com/schedtax/schedtax/internal/report"
)

const (
	maxWakeRows = 8
	// An edge lighter than this part of the heaviest is left to the table.
	lightestWake = 0.005
	// The widths of the lightest and the heaviest ribbon, in pixels.
	thinnestRibbon, thickestRibbon = 1.5, 24.0
)

// A wakeDiagram has three columns: wakers, edges, and the woken. Each column
// spreads its boxes evenly over the same height.
type wakeDiagram struct {
	Wakers, Woken []wakeEnd
	Edges         []wakeEdge
	// Priced is set if the ribbons are weighted by cost, and not by count.
	Priced bool
}

// A wakeEnd is a line, or else the cause of a wake-up that has no waker.
type wakeEnd struct {
	report.Location
	Cause string
}

type wakeEdge struct {
	report.Wake
	// In and Out are the SVG paths of the ribbon on either side of the edge's label.
	In, Out   string
	Thickness string
}

func newWakeDiagram(wakes []report.Wake) *wakeDiagram {
	if len(wakes) == 0 {
		return nil
	}
	// Wakes come heaviest first.
	d := &wakeDiagram{Priced: wakes[0].Share > 0}
	weight := func(w report.Wake) float64 {
		if d.Priced {
			return w.Share / wakes[0].Share
		}
		return float64(w.Count) / float64(max(wakes[0].Count, 1))
	}
	// from and to hold the rows of each edge's two ends.
	var from, to []int
	for _, w := range wakes[:min(len(wakes), maxWakeRows)] {
		if weight(w) < lightestWake {
			break
		}
		waker := wakeEnd{Location: w.From}
		if w.From == (report.Location{}) {
			waker.Cause = w.Cause
		}
		from = append(from, place(&d.Wakers, waker))
		to = append(to, place(&d.Woken, wakeEnd{Location: w.To}))
		thickness := max(thinnestRibbon, thickestRibbon*weight(w))
		d.Edges = append(d.Edges, wakeEdge{Wake: w, Thickness: fmt.Sprintf("%.1f", thickness)})
	}
	for i := range d.Edges {
		middle := centre(i, len(d.Edges))
		d.Edges[i].In = ribbon(centre(from[i], len(d.Wakers)), middle)
		d.Edges[i].Out = ribbon(middle, centre(to[i], len(d.Woken)))
	}
	return d
}

// place returns the row of an end in a column, adding it if it is new.
func place(column *[]wakeEnd, end wakeEnd) int {
	if !slices.Contains(*column, end) {
		*column = append(*column, end)
	}
	return slices.Index(*column, end)
}

// centre returns the middle of a row, in hundredths of its column's height.
func centre(row, rows int) float64 { return 100 * (float64(row) + 0.5) / float64(rows) }

func ribbon(left, right float64) string {
	return fmt.Sprintf("M0 %.1fC50 %.1f 50 %.1f 100 %.1f", left, left, right, right)
}
