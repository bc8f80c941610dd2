package read

import (
	"path"
	"regexp"
	"strings"
)

var systemFile = regexp.MustCompile(`_(linux|darwin|windows|freebsd|netbsd|openbsd)[._]`)

// OS returns the program's operating system, or "". A profile does not record
// it, but the names of the runtime's files give it away.
func (e *Evidence) OS() string {
	if e.Program.OS != "" {
		return e.Program.OS
	}
	seen := map[string]bool{}
	for _, p := range e.Profiles {
		for _, sample := range p.Samples {
			for _, f := range sample.Stack {
				if !strings.HasPrefix(f.Func, "runtime.") || seen[f.File] {
					continue
				}
				seen[f.File] = true
				if match := systemFile.FindStringSubmatch(path.Base(f.File)); match != nil {
					return match[1]
				}
			}
		}
	}
	return ""
}
