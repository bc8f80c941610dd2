package counts

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"

	"github.com/schedtax/schedtax/internal/units"
)

const (
	// A statement that runs less often than this says little about the work.
	fewestRuns = 20
	// A count is steady if the original's runs agree this well. Counts that depend on timing seldom do.
	steadyWithin = 0.005
	// A changed program's count agrees if it is within this share, or within chance of the original's.
	agreesWithin = 0.02
	// A program that runs less than this share of all the original's statements may have done less work.
	leastBulk = 0.75
)

// Counts holds the counts of one run.
type Counts map[Statement]count

type count struct {
	// runs is how often the statement ran, and calls how often its function did.
	runs, calls int64
	// places is how many statements of the function have this text. line is that of the first.
	places, line int
}

// A Comparison says how often a changed program ran the statements that it shares with the original.
type Comparison struct {
	// Agreeing and Differing count the statements that ran often, and equally often, in the original's runs.
	Agreeing, Differing int
	// Difference describes the largest of the differences.
	Difference string
	// Diversion, if set, describes a function that still runs but takes another path: it always
	// skips a statement that the original ran, or it often runs one that the original never did.
	Diversion string
	// LessBulk is set if far fewer statements ran in all, steady or not. That shows a load that is cut off by a clock.
	LessBulk bool
}

// Compare holds a changed run to the counts on which two or more runs of the original agree.
func Compare(original []Counts, changed Counts) Comparison {
	var c Comparison
	var difference, diversion example
	var bulkBefore, bulkAfter int64
	for statement, before := range original[0] {
		after := changed[statement]
		least, most := before.runs, before.runs
		for _, run := range original {
			least = min(least, run[statement].runs)
			most = max(most, run[statement].runs)
		}
		if after.places != before.places || most >= limit {
			continue
		}
		bulkBefore += least
		bulkAfter += after.runs
		if most == 0 && before.calls > 0 && after.runs >= fewestRuns {
			diversion.consider(statement, before, after)
		}
		if least < fewestRuns || float64(most-least) > steadyWithin*float64(most) {
			continue
		}
		if agree(before.runs, after.runs) {
			c.Agreeing++
			continue
		}
		c.Differing++
		difference.consider(statement, before, after)
		if after.runs == 0 && after.calls > 0 {
			diversion.consider(statement, before, after)
		}
	}
	c.Difference = difference.text
	c.Diversion = diversion.text
	c.LessBulk = bulkBefore >= fewestRuns && float64(bulkAfter) < leastBulk*float64(bulkBefore)
	return c
}

// agree allows for chance, as the ticks of a clock may be equal in two runs and not in a third.
func agree(before, after int64) bool {
	const deviations = 3
	slack := max(agreesWithin*float64(before), deviations*math.Sqrt(float64(before)))
	return math.Abs(float64(after-before)) <= slack
}

// An example keeps the description of the largest difference that it was shown.
type example struct {
	gap  int64
	text string
}

func (e *example) consider(statement Statement, before, after count) {
	gap := max(after.runs-before.runs, before.runs-after.runs)
	if gap < e.gap {
		return
	}
	function := cmp.Or(statement.Function, "a function literal")
	text := fmt.Sprintf("%s:%d, in %s, ran %s times, and %s in the original", filepath.Base(statement.File),
		before.line, function, units.Count(after.runs), units.Count(before.runs))
	if gap > e.gap || text < e.text {
		e.gap = gap
		e.text = text
	}
}
