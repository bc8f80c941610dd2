package launch

import (
	"regexp"
	"slices"
	"strings"
)

// GOFLAGS is split at spaces, but a whole flag may stand in quotes.
var goflagsField = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)

// flag returns the value that a build flag has, from GOFLAGS or the command line.
func (p *Program) flag(name string) (value string) {
	fields := goflagsField.FindAllString(p.tool.GOFLAGS, -1)
	for i, field := range fields {
		if len(field) > 1 && (field[0] == '\'' || field[0] == '"') {
			fields[i] = field[1 : len(field)-1]
		}
	}
	for _, f := range slices.Concat(fields, p.flags) {
		if key, v, hasValue := strings.Cut(strings.TrimLeft(f, "-"), "="); key == name && hasValue {
			value = v
		} else if key == name {
			value = "true"
		}
	}
	return value
}

// addRunFlags builds as go run does, with no version stamp and no debugger tables.
func (p *Program) addRunFlags() {
	if p.flag("buildvcs") == "" {
		p.flags = append(p.flags, "-buildvcs=false")
	}
	// A "pattern=flags" of the user's may not apply to this package.
	if own := strings.TrimSpace(p.flag("ldflags")); own == "" || strings.HasPrefix(own, "-") {
		p.flags = append(p.flags, strings.TrimSpace("-ldflags=-w "+own))
	}
	// The cover tool cannot read the file that links the agent in.
	if p.flag("cover") == "true" || p.flag("covermode") != "" || p.flag("coverpkg") != "" {
		p.flags = append(p.flags, "-cover=false")
		p.notes = append(p.notes, "the program was built without -cover, whose counters would be billed as its work")
	}
}
