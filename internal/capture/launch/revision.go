package launch

import (
	"os/exec"
	"strings"
)

// revision returns the git commit that the program's source is at, or "" if there is none.
// As with go run, the build has no version stamp to read it from.
func (p *Program) revision() string {
	if p.Prebuilt || p.dir == "" {
		return ""
	}
	cmd := exec.Command("git", "rev-parse", "--verify", "--quiet", "HEAD")
	cmd.Dir = p.dir
	out, _ := cmd.Output()
	return strings.TrimSpace(string(out))
}
