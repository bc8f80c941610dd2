package story

import (
	"cmp"
	"maps"
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

// A start is a line that starts goroutines, and the function that they run.
type start struct {
	line callstack.Frame
	runs string
}

func (t *teller) addGoroutines() {
	all := &t.Goroutines
	starts := t.findStarts()
	counts := map[start]report.Headcount{}
	for _, trace := range t.traces {
		all.Headcount = addHeadcounts(all.Headcount, trace.Schedule.Turnover)
		families := map[start][]evidence.Turnover{}
		for _, f := range trace.Schedule.Families {
			if !f.Family.IsSystem() && f.Inherited+f.Started > 0 {
				families[starts[f.Family]] = append(families[starts[f.Family]], f.Turnover)
			}
		}
		for s, heads := range families {
			counts[s] = addHeadcounts(counts[s], heads...)
		}
	}
	order := slices.SortedFunc(maps.Keys(counts), func(x, y start) int {
		return cmp.Or(
			cmp.Compare(max(counts[y].Started, counts[y].Alive), max(counts[x].Started, counts[x].Alive)),
			compareLines(x.line, y.line), cmp.Compare(x.runs, y.runs))
	})
	all.Lines = []report.StartLine{}
	for _, s := range order[:min(len(order), report.MaxStoryLines)] {
		all.Lines = append(all.Lines, report.StartLine{Location: t.locate(s.line), Runs: s.runs, Headcount: counts[s]})
	}
}

// addHeadcounts adds families of one trace. Their peaks may fall at different times,
// so they are summed only at the trace's two ends.
func addHeadcounts(sum report.Headcount, families ...evidence.Turnover) report.Headcount {
	var first, last int64
	for _, h := range families {
		sum.Started += h.Started
		sum.Exited += h.Ended
		first += h.Inherited
		last += h.Left()
		sum.Alive = max(sum.Alive, h.Peak(), first, last)
	}
	return sum
}

// findStarts places each family. Goroutines that started between traces join
// those that run the same function, if a single line starts all of those.
func (t *teller) findStarts() map[evidence.Family]start {
	starts := map[evidence.Family]start{}
	linesOf := map[string]map[callstack.Frame]bool{}
	for _, trace := range t.traces {
		for _, f := range trace.Schedule.Families {
			family := f.Family
			if _, done := starts[family]; done {
				continue
			}
			var s start
			if !goruntime.IsWrapper(family.Function) {
				s.runs = family.Function
			}
			if family.Start != nil {
				s.line = t.bill.LineOf(family.Start, evidence.Family{Function: family.Parent})
				if linesOf[s.runs] == nil {
					linesOf[s.runs] = map[callstack.Frame]bool{}
				}
				linesOf[s.runs][s.line] = true
			}
			starts[family] = s
		}
	}
	for family, s := range starts {
		if lines := linesOf[s.runs]; family.Start == nil && !family.ByTimer && s.runs != "" && len(lines) == 1 {
			starts[family] = start{slices.Collect(maps.Keys(lines))[0], s.runs}
		}
	}
	return starts
}
