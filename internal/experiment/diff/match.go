package diff

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/report"
)

// A sighting is a finding in one run.
type sighting struct {
	report.Finding
	accepted bool
}

// A track is one cause across runs: its sighting in each, or nil.
type track []*sighting

// follow sorts the findings of all runs into tracks. In each run the closest
// pairs are joined first, so that look-alikes do not take each other's place.
func follow(reports []*report.Report) []track {
	var tracks []track
	for run, r := range reports {
		type pair struct{ track, found, score int }
		var pairs []pair
		found := sightings(r)
		for t, earlier := range tracks {
			for f, s := range found {
				if score := likeness(earlier.last().Finding, s.Finding); score > 0 {
					pairs = append(pairs, pair{t, f, score})
				}
			}
		}
		slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(b.score, a.score) })
		for _, p := range pairs {
			if tracks[p.track][run] == nil {
				tracks[p.track][run] = found[p.found]
				found[p.found] = nil
			}
		}
		for _, s := range found {
			if s != nil {
				t := make(track, len(reports))
				t[run] = s
				tracks = append(tracks, t)
			}
		}
	}
	return tracks
}

// sightings lists a run's findings in the order of their lines, which settles
// ties between identical lines of one function.
func sightings(r *report.Report) (all []*sighting) {
	for i, f := range slices.Concat(r.Findings, r.Accepted) {
		if f.Saving != nil {
			all = append(all, &sighting{f, i >= len(r.Findings)})
		}
	}
	slices.SortStableFunc(all, func(a, b *sighting) int { return cmp.Compare(a.Line, b.Line) })
	return all
}

// seen returns the sightings, without the runs that lack one.
func (t track) seen() []*sighting {
	return slices.DeleteFunc(slices.Clone(t), func(s *sighting) bool { return s == nil })
}

func (t track) last() *sighting {
	seen := t.seen()
	if len(seen) == 0 {
		return nil
	}
	return seen[len(seen)-1]
}

// The evidence that two lines are one, by weight. It takes enough to match.
const (
	sameFile     = 1
	sameNumber   = 2
	sameFunction = 3
	sameText     = 4
	enough       = sameFile + sameNumber
)

// likeness is zero for findings of different causes, and grows with the
// evidence that they have the same one. Either end of a channel may head a
// finding, so related lines count too, for less.
func likeness(a, b report.Finding) int {
	best := lineLikeness(a.Location, b.Location)
	if a.Rule != b.Rule {
		// The very same line has not been fixed just because another rule now claims it.
		if best >= sameText+sameFunction {
			return 1
		}
		return 0
	}
	if a.File == "" && b.File == "" {
		return enough // a cause that belongs to the whole process
	}
	best *= 2
	if a.ID != "" && a.ID == b.ID {
		best += enough
	}
	for _, x := range lines(a) {
		for _, y := range lines(b) {
			if score := lineLikeness(x, y); score > sameText {
				best = max(best, 2*score-1)
			}
		}
	}
	return best
}

func lines(f report.Finding) []report.Location {
	all := []report.Location{f.Location}
	for _, r := range f.Related {
		all = append(all, r.Location)
	}
	return all
}

func lineLikeness(a, b report.Location) (score int) {
	same := func(x, y string) bool { return x != "" && x == y }
	textA, textB := code(a.Source), code(b.Source)
	file := same(baseName(a.File), baseName(b.File))
	function := same(callstack.Enclosing(a.Func), callstack.Enclosing(b.Func))
	if function {
		score += sameFunction
	}
	if file {
		score += sameFile
	}
	// Text may follow a function that was renamed within its file, if it is not just keywords.
	if same(textA, textB) && (function || file && !onlyKeywords.MatchString(textA)) {
		score += sameText
	}
	// Another line may have moved on to the same number.
	if file && a.Line == b.Line && (textA == textB || textA == "" || textB == "") {
		score += sameNumber
	}
	if score < enough {
		return 0
	}
	return score
}

// baseName leaves out the folder, which differs between two checkouts.
func baseName(file string) string {
	if file == "" {
		return ""
	}
	return path.Base(strings.ReplaceAll(file, `\`, "/"))
}

// code returns a line without its spacing and its closing comment.
func code(line string) string {
	line, _, _ = strings.Cut(line, " //")
	return strings.Join(strings.Fields(line), "")
}

var onlyKeywords = regexp.MustCompile(`^(select|for|go|defer|func|default|\W)*$`)
