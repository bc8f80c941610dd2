package gocmd

import (
	"regexp"
	"slices"
	"strings"
)

// GOFLAGS is split at spaces, but a whole flag may stand in quotes.
var goflagsField = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)

// Flag returns the value that a build flag has, from GOFLAGS or the command line.
func (t *Tool) Flag(name string) string {
	fields := goflagsField.FindAllString(t.GOFLAGS, -1)
	for i, field := range fields {
		if len(field) > 1 && (field[0] == '\'' || field[0] == '"') {
			fields[i] = field[1 : len(field)-1]
		}
	}
	last := ""
	for _, flag := range slices.Concat(fields, t.Flags) {
		key, value, hasValue := strings.Cut(strings.TrimLeft(flag, "-"), "=")
		if key == name && hasValue {
			last = value
		} else if key == name {
			last = "true"
		}
	}
	return last
}

// LikeGoRun returns a tool that builds as go run does. It writes no debugger tables, which
// take long to link, and no version stamp, for which git might write to its index.
func (t *Tool) LikeGoRun() *Tool {
	var flags []string
	if t.Flag("buildvcs") == "" {
		flags = append(flags, "-buildvcs=false")
	}
	// A "pattern=flags" of the user's may not apply to this package.
	if own := strings.TrimSpace(t.Flag("ldflags")); own == "" || strings.HasPrefix(own, "-") {
		flags = append(flags, strings.TrimSpace("-ldflags=-w "+own))
	}
	return t.WithFlags(flags...)
}
