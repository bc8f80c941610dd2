package try

import (
	"bufio"
	"fmt"
	"hash/maphash"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/experiment"
)

// An output sums up what a run printed: its stdout or, if that is empty, its stderr.
type output struct {
	inOrder, anyOrder uint64
	// lines holds the first few thousand.
	lines map[string]bool
}

var (
	// A faster program prints other times, so durations and times of day are left out.
	times = regexp.MustCompile(`\b\d+:\d\d:\d\d([.,]\d+)?|\b(\d+(\.\d+)? ?(ns|µs|us|ms|s|m|h))+\b`)
	seed  = maphash.MakeSeed()
)

func readOutput(logs experiment.Logs) output {
	const maxLines = 5000
	o, stream := output{lines: map[string]bool{}}, "stdout"
	if info, err := os.Stat(logs.Path(stream)); err != nil || info.Size() == 0 {
		stream = "stderr"
	}
	file, err := os.Open(logs.Path(stream))
	if err != nil {
		return o
	}
	defer file.Close()
	for reader, n := bufio.NewReader(file), 0; ; n++ {
		line, _ := reader.ReadSlice('\n')
		if len(line) == 0 {
			return o
		}
		if n < maxLines {
			line = times.ReplaceAll(line, []byte("<time>"))
			o.lines[string(line)] = true
		}
		hash := maphash.Bytes(seed, line)
		o.inOrder, o.anyOrder = o.inOrder*31+hash, o.anyOrder+hash
	}
}

// compareOutputs holds a change to as much as the original's own runs have in
// common. It says what it checked, which may be nothing.
func compareOutputs(original, changed []output) (checked string, same bool) {
	// Fewer runs may share a line by chance.
	const runsForLines = 4
	all := func(runs []output, holds func(output) bool) bool {
		return !slices.ContainsFunc(runs, func(o output) bool { return !holds(o) })
	}
	first, common := original[0], maps.Clone(original[0].lines)
	for _, o := range original {
		maps.DeleteFunc(common, func(line string, _ bool) bool { return !o.lines[line] })
	}
	inOrder := func(o output) bool { return o.inOrder == first.inOrder }
	anyOrder := func(o output) bool { return o.anyOrder == first.anyOrder }
	switch {
	case len(original) < 2:
	case all(original, inOrder):
		return "the output", all(changed, inOrder)
	case all(original, anyOrder):
		return "the output's lines, whose order varies anyway", all(changed, anyOrder)
	case len(original) >= runsForLines && len(common) > 0:
		return "the lines of output that repeat", all(changed, func(o output) bool {
			return !slices.ContainsFunc(slices.Collect(maps.Keys(common)), func(line string) bool { return !o.lines[line] })
		})
	}
	return "", true
}

// example names a line that only one side prints, as the end of a sentence, or is empty.
func example(original, changed []output) string {
	printed := func(runs []output, line string) (count int) {
		for _, o := range runs {
			if o.lines[line] {
				count++
			}
		}
		return count
	}
	for _, line := range slices.Sorted(maps.Keys(original[0].lines)) {
		if printed(original, line) == len(original) && printed(changed, line) < len(changed) {
			return fmt.Sprintf(": it lacks the line %.80q", strings.TrimSpace(line))
		}
	}
	for _, o := range changed {
		for _, line := range slices.Sorted(maps.Keys(o.lines)) {
			if printed(original, line) == 0 {
				return fmt.Sprintf(": it adds the line %.80q", strings.TrimSpace(line))
			}
		}
	}
	return ""
}
