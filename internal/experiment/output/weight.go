package output

import (
	"slices"
	"strings"
)

// A Weight says how much it shows that a changed program wrote the same as the original.
type Weight int

// The weights, from the least.
const (
	// Nothing is the weight of a word such as "done" or "listening", which a broken program prints too.
	Nothing Weight = iota
	// Slight is that of a count or a small total.
	Slight
	// Substantial is that of a checksum, or of more text than a program could get right without doing its work.
	Substantial
)

const (
	substantialBytes = 1 << 10
	// A number with this many significant digits is not a constant of the workload, but a result.
	substantialDigits = 6
)

// Weight weighs the part of an output that is the same in every run. One run cannot show which part that is.
func (b Baseline) Weight() Weight {
	first := b[0]
	switch {
	case len(b) < 2 || first.size == 0:
		return Nothing
	case b.Repeats() && first.size >= substantialBytes:
		return Substantial
	case !b.hasWords() && b.Repeats():
		return Slight
	case !b.hasWords():
		return Nothing
	}
	weight := Nothing
	steadyBytes := 0
	for key, w := range first.words {
		if !b.steadyWord(key) {
			continue
		}
		steadyBytes += len(w.text)
		weight = max(weight, weighWord(w.text))
	}
	if steadyBytes >= substantialBytes {
		return Substantial
	}
	return weight
}

func weighWord(text string) Weight {
	text = strings.ToLower(strings.Trim(text, "-:."))
	// Dates, times, versions and addresses have digits, but are no result.
	isNumber := strings.Count(text, ".") <= 1 && strings.Trim(text, "0123456789abcdefx.+") == ""
	if !isNumber || !slices.ContainsFunc([]byte(text), isDigit) {
		return Nothing
	}
	if len(strings.Trim(strings.Replace(text, ".", "", 1), "0")) >= substantialDigits {
		return Substantial
	}
	return Slight
}
