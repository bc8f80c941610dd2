// Package docs holds the manual, and the tests that keep it true.
package docs

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var commands = flag.Bool("commands", false, "run the commands of the README and of the first walk, which takes minutes and needs bash, git and curl")

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("*.md")
	for _, page := range append(pages, "../README.md", "../CONTRIBUTING.md") {
		// A call of a generic function looks like a link.
		prose := regexp.MustCompile("(?s)```.*?```|`[^`]*`").ReplaceAllString(read(t, page), "")
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(prose, -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if link[2] != "" && !hasHeading(read(t, target), link[2]) {
				t.Errorf("%s: %s has no heading %s", page, target, link[2])
			}
		}
	}
}

func hasHeading(page, anchor string) bool {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		if strings.ReplaceAll(words, " ", "-") == anchor {
			return true
		}
	}
	return false
}

// TestCommands runs each page's shell blocks in a fresh clone, and looks for what the page says that they print.
func TestCommands(t *testing.T) {
	if !*commands {
		t.Skip("give -commands")
	}
	for page, want := range map[string][]string{
		"../README.md": {"warning[chatty-channel]", "tablescan/channels.go"},
		"walk.md":      {"warning[tiny-goroutines]", "leads/variants.go", "WHY IT COSTS", "saves", "--fail-over 15 passed"},
	} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			script := `git clone -q "$1" clone && cd clone` + "\n"
			for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
				script += strings.ReplaceAll(block[1], "go test ./...", "go test -list none ./...") // CI has run them all
			}
			root, _ := filepath.Abs("..")
			cmd := exec.CommandContext(t.Context(), "bash", "-euc", script, "bash", root)
			cmd.Dir = t.TempDir()
			cmd.Env = append(os.Environ(), "GOBIN="+cmd.Dir, "PATH="+cmd.Dir+string(os.PathListSeparator)+os.Getenv("PATH"))
			out, err := cmd.CombinedOutput()
			t.Logf("%s", out)
			if err != nil {
				t.Fatal(err)
			}
			for _, text := range want {
				if !strings.Contains(string(out), text) {
					t.Errorf("the commands did not print %q", text)
				}
			}
		})
	}
}
