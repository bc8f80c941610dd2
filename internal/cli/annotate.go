package cli

import (
	"io"
	"os"
	"path/filepath"

	"github.com/schedtax/schedtax/internal/render/github"
	"github.com/schedtax/schedtax/internal/report"
)

// annotate does nothing outside GitHub Actions. The runner reads commands from stderr too, so stdout stays as it is.
func annotate(stderr io.Writer, r *report.Report) error {
	if os.Getenv("GITHUB_ACTIONS") != "true" || os.Getenv("SCHEDTAX_ANNOTATIONS") == "off" {
		return nil
	}
	return github.Write(stderr, r, checkoutOf)
}

// checkoutOf returns the folder that GitHub counts a file's path from. A checkout may lie below the workspace.
func checkoutOf(file string) string {
	workspace := os.Getenv("GITHUB_WORKSPACE")
	if rel, err := filepath.Rel(workspace, file); err != nil || !filepath.IsLocal(rel) {
		return ""
	}
	for dir := filepath.Dir(file); len(dir) > len(workspace); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return workspace
}
