package analyze

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

const (
	// Lines past this many are summed as one.
	maxBillLines = 40
	// A line this large is a finding or a lead, or else says why not.
	largeLine = report.FindingThreshold
)

// addTax adds the totals of the bill.
func (a *analysis) addTax() {
	if a.subject.CPU == 0 {
		return
	}
	charges := a.subject.Charges
	tax := &report.Tax{WorkShare: charges.In(report.Work).Share(), GCShare: charges.In(report.GC).Share()}
	scheduler := sumLine(charges.In(report.Scheduler))
	tax.Measured = scheduler.Measured
	tax.Estimated = scheduler.Estimated
	tax.Unattributed = scheduler.Unattributed
	tax.Share = scheduler.Share()
	a.Tax = tax

	o := &report.Overhead{
		Scheduler:   tax.Share,
		GC:          tax.GCShare,
		Allocation:  charges.OfOverhead(report.Allocation).Share(),
		Syscall:     charges.OfOverhead(report.Syscall).Share(),
		Cgo:         charges.OfOverhead(report.Cgo).Share(),
		Atomic:      charges.OfOverhead(report.Atomic).Share(),
		OwnCode:     charges.OfOverhead(report.Work).Share(),
		TopFunction: a.topFunction(),
	}
	for _, part := range o.Parts() {
		o.Share += part.Share
	}
	a.Overhead = o
}

// sumLine adds charges up by how they were tied to their line.
func sumLine(charges attribute.Charges) (line report.BillLine) {
	for _, c := range charges {
		switch c.Evidence {
		case report.Unattributed:
			line.Unattributed += c.Share
		case report.Estimated:
			line.Estimated += c.Share
		default:
			line.Measured += c.Share
		}
	}
	return line
}

// topFunction returns the user's function in which the program's own code takes the most CPU, or nil.
func (a *analysis) topFunction() *report.TopFunction {
	own := a.subject.Charges.OfOverhead(report.Work).Where(func(c *attribute.Charge) bool { return !c.Line().IsZero() })
	// A line that only started a library's goroutines says nothing about what they compute.
	lineOf := func(c *attribute.Charge) callstack.Frame {
		return cmp.Or(a.subject.Owners.NearestUser(c.Stack), c.At())
	}
	functions := attribute.GroupBy(own, func(c *attribute.Charge) string { return lineOf(c).Func })
	if len(functions) == 0 {
		return nil
	}
	hottest := attribute.GroupBy(functions[0], lineOf)[0][0]
	return &report.TopFunction{Location: a.places.location(lineOf(hottest)), Share: functions[0].Share()}
}

// A rowKey is what the charges in one row of the bill have in common.
type rowKey struct {
	line     callstack.Frame
	category report.Category
	op       goruntime.Op
}

// keyOf gives a line of the user's one row for each operation, however many places in a dependency it stands for.
func keyOf(c *attribute.Charge) rowKey {
	switch {
	case c.Entry != nil:
		return rowKey{c.Entry.Line(), report.Scheduler, c.Entry.Op}
	case c.Category == report.Scheduler:
		return rowKey{category: report.Scheduler}
	}
	return rowKey{line: c.Line(), category: c.Overhead()}
}

// addBillLines adds the rows of the bill, once the findings are known.
func (a *analysis) addBillLines() {
	if a.Tax == nil {
		return
	}
	scheduler := a.subject.Charges.In(report.Scheduler)
	a.Tax.Lines = a.billLines(scheduler.Where(func(c *attribute.Charge) bool { return c.Entry != nil }))
	if a.Tax.Unattributed > 0 {
		a.Tax.Lines = append(a.Tax.Lines, a.billLine(scheduler.Where(func(c *attribute.Charge) bool { return c.Entry == nil })))
	}
	for i := range a.Tax.Lines {
		a.Tax.Lines[i].Category = ""
	}
	a.Overhead.Lines = a.billLines(a.subject.Charges.OfOverhead(
		report.Scheduler, report.GC, report.Allocation, report.Syscall, report.Cgo, report.Atomic))
	a.Overhead.OwnCodeFindingShares = a.findingShares(a.subject.Charges.OfOverhead(report.Work))
}

func (a *analysis) billLines(charges attribute.Charges) []report.BillLine {
	lines := []report.BillLine{}
	rows := attribute.GroupBy(charges, keyOf)
	for _, row := range rows[:min(len(rows), maxBillLines)] {
		lines = append(lines, a.billLine(row))
	}
	if len(rows) > maxBillLines {
		others := slices.Concat(rows[maxBillLines:]...)
		rest := sumLine(others)
		rest.FindingShares = a.findingShares(others)
		rest.What = "all other lines"
		lines = append(lines, rest)
	}
	return lines
}

func (a *analysis) billLine(row attribute.Charges) report.BillLine {
	key := keyOf(row[0])
	line := sumLine(row)
	line.Location = a.places.location(key.line)
	line.Category = key.category
	line.What = key.category.Name()
	switch {
	case row[0].Entry != nil:
		line.What = key.op.String()
		places := attribute.GroupBy(row, func(c *attribute.Charge) callstack.Frame { return c.Entry.Origin })
		line.Origin = a.places.optional(places[0][0].Entry.Origin)
		if line.Origin != nil {
			line.OtherOrigins = len(places) - 1
		}
	case key.category == report.Scheduler:
		line.What = "unattributed"
	}

	byOwner := attribute.GroupBy(row, func(c *attribute.Charge) string { return a.owners[c].id })
	line.Finding = a.owners[byOwner[0][0]].id
	line.FindingShares = a.findingShares(row)
	if line.Finding == "" && line.Share() >= largeLine && a.subject.Samples >= samplesForFinding {
		line.Why = a.subject.WhyNoFinding(row)
		if a.isGarbageOfFinding(line.Location, key.category) {
			line.Why = "this line has a finding, whose fix may remove these allocations too"
		}
	}
	return line
}

// isGarbageOfFinding reports whether a row is the memory cost of a line that has a finding. Such a
// cost is no part of the finding's own, but its saving often counts it, so a fix for it is known.
func (a *analysis) isGarbageOfFinding(at report.Location, category report.Category) bool {
	if at.Line == 0 || category != report.GC && category != report.Allocation {
		return false
	}
	return slices.ContainsFunc(a.Findings, func(f report.Finding) bool { return f.File == at.File && f.Line == at.Line })
}

// findingShares divides some charges among the findings that own them.
func (a *analysis) findingShares(charges attribute.Charges) map[string]float64 {
	shares := map[string]float64{}
	for _, c := range charges {
		if id := a.owners[c].id; id != "" {
			shares[id] += c.Share
		}
	}
	return shares
}
