package output

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Baseline is one output of the original, as each of its runs wrote it.
type Baseline []*Summary

// agrees reports whether every run gives the same value.
func agrees[T comparable](b Baseline, value func(*Summary) T) bool {
	return !slices.ContainsFunc(b, func(s *Summary) bool { return value(s) != value(b[0]) })
}

func (b Baseline) sameOrder() bool { return agrees(b, func(s *Summary) uint64 { return s.inOrder }) }

// Repeats reports whether every run wrote the same lines, in any order.
func (b Baseline) Repeats() bool { return agrees(b, func(s *Summary) uint64 { return s.anyOrder }) }

// Empty reports whether no run wrote anything.
func (b Baseline) Empty() bool {
	return !slices.ContainsFunc(b, func(s *Summary) bool { return s.size > 0 })
}

func (b Baseline) hasWords() bool {
	return !slices.ContainsFunc(b, func(s *Summary) bool { return s.shapes == nil })
}

// steadyShape reports whether every run has equally many lines of a shape that the first run has.
func (b Baseline) steadyShape(key uint64) bool {
	return agrees(b, func(s *Summary) int { return s.linesOf(key) })
}

func (b Baseline) steadyColumn(key uint64, i int) bool {
	return agrees(b, func(s *Summary) uint64 { return s.shapes[key].column(i).sum })
}

func (b Baseline) steadyWord(key uint64) bool {
	return agrees(b, func(s *Summary) uint64 {
		if w := s.words[key]; w != nil {
			return w.sum
		}
		return 0
	})
}

// A program that ranges over a map writes the same things in another order each time. Among the many
// positions, some then look steady by chance. So where that is seen, only what is written counts, and not where.

// onlyReorders reports whether the runs wrote different lines, from the same words.
func (b Baseline) onlyReorders() bool { return !b.Repeats() && agrees(b, (*Summary).allWords) }

// reordersValues reports whether the runs have the same values in a steady shape, in different columns.
func (b Baseline) reordersValues(key uint64) bool {
	for i := range b[0].shapes[key].columns {
		if !b.steadyColumn(key, i) {
			return agrees(b, func(s *Summary) uint64 { return s.shapes[key].allValues() })
		}
	}
	return false
}

// allWords returns a hash of the words that does not depend on their order.
func (s *Summary) allWords() (sum uint64) {
	for _, w := range s.words {
		sum += w.sum
	}
	return sum
}

// allValues does the same for the values of a shape.
func (sh *shape) allValues() (sum uint64) {
	for _, c := range sh.columns {
		sum += c.sum
	}
	return sum
}

func (s *Summary) linesOf(key uint64) int {
	if sh := s.shapes[key]; sh != nil {
		return sh.lines
	}
	return 0
}

func (sh *shape) column(i int) column {
	if i < len(sh.columns) {
		return sh.columns[i]
	}
	return column{}
}

// sortedShapes returns the keys of the shapes in a fixed order, so that a message names the same line each time.
func (s *Summary) sortedShapes() []uint64 {
	return slices.SortedFunc(maps.Keys(s.shapes), func(a, b uint64) int {
		return strings.Compare(s.shapes[a].example, s.shapes[b].example)
	})
}

// IsReorderedIn reports whether a changed run wrote the original's lines in another order than all of the original's runs.
func (b Baseline) IsReorderedIn(changed *Summary) bool {
	return b.sameOrder() && changed.anyOrder == b[0].anyOrder && changed.inOrder != b[0].inOrder
}

// Difference says how a changed run's output differs from what the original's runs share, or returns "".
// The words follow the output's name, as in "stdout lacks the line ...".
func (b Baseline) Difference(changed *Summary, leeway Leeway) string {
	first := b[0]
	if slices.ContainsFunc(b, func(s *Summary) bool { return s.inOrder == changed.inOrder }) {
		return ""
	}
	if changed.anyOrder == first.anyOrder {
		if b.IsReorderedIn(changed) && !leeway.AnyOrder {
			return "has the same lines in another order"
		}
		return ""
	}
	if b.hasWords() && changed.shapes != nil {
		if b.onlyReorders() && changed.allWords() == first.allWords() {
			return ""
		}
		c := comparison{Baseline: b, changed: changed, leeway: leeway}
		if difference := c.difference(); difference != "" || c.excused {
			return difference
		}
	}
	switch {
	case b.Repeats() && changed.size != first.size:
		return fmt.Sprintf("has %d bytes, where the original's has %d", changed.size, first.size)
	case b.Repeats():
		return "has other content"
	case changed.size == 0 && !slices.ContainsFunc(b, func(s *Summary) bool { return s.size == 0 }):
		return "is empty"
	}
	return ""
}

// A comparison holds a changed text to a baseline, word by word.
type comparison struct {
	Baseline
	changed *Summary
	leeway  Leeway
	// excused is set once a difference has been passed over, and excusedLines has the original's lines that had one.
	excused      bool
	excusedLines []string
}

func (c *comparison) excuse(originalLine string) {
	c.excused = true
	c.excusedLines = append(c.excusedLines, originalLine)
}

func (c *comparison) difference() string {
	added, echoes := c.newShapes()
	first := c.Baseline[0]
	for _, key := range first.sortedShapes() {
		if !c.steadyShape(key) {
			continue
		}
		if difference := c.shapeDifference(key, echoes); difference != "" {
			return difference
		}
	}
	if added != "" {
		return fmt.Sprintf("adds the line %.100q", added)
	}
	return c.missingWord()
}

// newShapes looks at the lines whose shape no run of the original has. It returns those that echo a setting,
// and one of the others if there are clearly more of them than the original's runs have lines of their own.
func (c *comparison) newShapes() (added string, echoes []string) {
	lines := 0
	for _, key := range c.changed.sortedShapes() {
		sh := c.changed.shapes[key]
		switch {
		case slices.ContainsFunc(c.Baseline, func(s *Summary) bool { return s.linesOf(key) > 0 }):
		case c.leeway.echoes(sh.example):
			echoes = append(echoes, sh.example)
			c.excused = true
		default:
			lines += sh.lines
			added = sh.example
		}
	}
	const factor = 3
	if lines <= factor*c.mostUnsteadyLines() {
		return "", echoes
	}
	return added, echoes
}

// mostUnsteadyLines returns the most lines that one run has in shapes whose count varies.
func (b Baseline) mostUnsteadyLines() int {
	most := 0
	for _, s := range b {
		lines := 0
		for key, sh := range s.shapes {
			if !b.steadyShape(key) {
				lines += sh.lines
			}
		}
		most = max(most, lines)
	}
	return most
}

func (c *comparison) shapeDifference(key uint64, echoes []string) string {
	want := c.Baseline[0].shapes[key]
	got := c.changed.shapes[key]
	if got == nil || got.lines != want.lines {
		replacedByEcho := slices.ContainsFunc(echoes, func(echo string) bool { return startAlike(echo, want.example) })
		switch {
		case replacedByEcho || c.leeway.namesSetting(want.example):
			c.excuse(want.example)
			return ""
		case got == nil:
			return fmt.Sprintf("lacks the line %.100q", want.example)
		}
		return fmt.Sprintf("has %d lines like %.100q, where the original's has %d", got.lines, want.example, want.lines)
	}
	if c.reordersValues(key) && got.allValues() == want.allValues() {
		return ""
	}
	for i, before := range want.columns {
		after := got.column(i)
		switch {
		case after.sum == before.sum || !c.steadyColumn(key, i):
		case c.leeway.allowsValue(got.example, before.example, after.example, !c.Repeats()):
			c.excuse(want.example)
		case after.example != before.example:
			return fmt.Sprintf("has %.100q, where the original's has %.100q", got.example, want.example)
		default:
			return fmt.Sprintf("has other values in the %d lines like %.100q", want.lines, want.example)
		}
	}
	return ""
}

// missingWord finds a steady word that the change lacks. It covers the lines in which another word varies.
func (c *comparison) missingWord() string {
	var missing []string
	for key, w := range c.Baseline[0].words {
		if c.changed.words[key] != nil || !c.steadyWord(key) {
			continue
		}
		excused := slices.ContainsFunc(c.excusedLines, func(line string) bool { return strings.Contains(line, w.text) })
		if !excused && !c.leeway.namesSetting(w.line) && !c.leeway.isMeasurement(w.text, !c.Repeats()) {
			missing = append(missing, fmt.Sprintf("lacks the word %.40q of the line %.100q", w.text, w.line))
		}
	}
	if len(missing) == 0 {
		return ""
	}
	return slices.Min(missing)
}

// startAlike reports whether two lines have the same first word that is not a value.
func startAlike(a, b string) bool {
	first := func(line string) string {
		for text := range splitWords([]byte(line)) {
			if isWordByte(text[0]) && !slices.ContainsFunc(text, isDigit) {
				return string(text)
			}
		}
		return ""
	}
	return first(a) == first(b)
}
