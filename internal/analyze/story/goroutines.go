package story

import (
	"cmp"
	"maps"
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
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
		all.Headcount = addHeads(all.Headcount, trace.Heads)
		families := map[start][]exectrace.Headcount{}
		for family, census := range trace.Families {
			if !family.System && census.Heads.Inherited+census.Heads.Started > 0 {
				families[starts[family]] = append(families[starts[family]], census.Heads)
			}
		}
		for s, heads := range families {
			counts[s] = addHeads(counts[s], heads...)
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

// addHeads adds families of one trace. Their peaks may fall at different times,
// so they are summed only at the trace's two ends.
func addHeads(sum report.Headcount, families ...exectrace.Headcount) report.Headcount {
	var first, last int64
	for _, h := range families {
		sum.Started += h.Started
		sum.Exited += h.Ended
		first, last = first+h.Inherited, last+h.Left()
		sum.Alive = max(sum.Alive, h.Peak(), first, last)
	}
	return sum
}

// findStarts places each family. Goroutines that started between traces join
// those that run the same function, if a single line starts all of those.
func (t *teller) findStarts() map[*exectrace.Family]start {
	starts := map[*exectrace.Family]start{}
	linesOf := map[string]map[callstack.Frame]bool{}
	for _, trace := range t.traces {
		for family := range trace.Families {
			if _, done := starts[family]; done {
				continue
			}
			var s start
			if !goruntime.IsWrapper(family.Entry) {
				s.runs = family.Entry
			}
			if family.Creator != nil {
				s.line = t.lineOf(family.Creator, family.Parent)
				if linesOf[s.runs] == nil {
					linesOf[s.runs] = map[callstack.Frame]bool{}
				}
				linesOf[s.runs][s.line] = true
			}
			starts[family] = s
		}
	}
	for family, s := range starts {
		if lines := linesOf[s.runs]; family.Creator == nil && !family.Callback && s.runs != "" && len(lines) == 1 {
			starts[family] = start{slices.Collect(maps.Keys(lines))[0], s.runs}
		}
	}
	return starts
}
