package launch

import (
	"go/version"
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

// addRunFlags builds as go run does, with no version stamp and no debugger
// tables. It reports whether the linker will allow any linkname.
func (p *Program) addRunFlags() (anyLinkname bool) {
	if p.flag("buildvcs") == "" {
		p.flags = append(p.flags, "-buildvcs=false")
	}
	own := strings.TrimSpace(p.flag("ldflags"))
	if own != "" && !strings.HasPrefix(own, "-") || strings.Contains(own, "-checklinkname") {
		return false // "pattern=flags" may not apply to this package, and the user's own choice stands
	}
	added := "-w -checklinkname=0"
	if version.Compare(p.tool.release(), "go1.22") == 0 {
		added = "-w" // it checks none
	}
	p.flags = append(p.flags, strings.TrimSpace("-ldflags="+added+" "+own))
	return true
}
