package explain

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/rules")

const (
	docsDir = "../../docs/rules"
	refresh = "go test ./internal/explain -update"
)

// docs returns the files of docs/rules by name.
func docs(t *testing.T) map[string]string {
	t.Helper()
	const banner = "<!-- Generated from internal/explain. Refresh with: " + refresh + " -->\n\n"
	index := "# Rules\n\nEach finding names one of these rules. `schedtax explain RULE` prints the same pages.\n\n" +
		"| Rule | The waste |\n|---|---|\n"
	docs := map[string]string{}
	for _, rule := range Rules() {
		page, err := rule.Markdown()
		if err != nil {
			t.Fatal(err)
		}
		docs[rule.Name+".md"] = banner + page
		index += fmt.Sprintf("| [`%[1]s`](%[1]s.md) | %s |\n", rule.Name, rule.Summary)
	}
	docs["README.md"] = banner + index
	return docs
}

func TestDocsAreFresh(t *testing.T) {
	want := docs(t)
	unix := strings.NewReplacer("\r\n", "\n").Replace
	for name, text := range want {
		path := filepath.Join(docsDir, name)
		if *update {
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); unix(string(got)) != unix(text) {
			t.Errorf("docs/rules/%s is stale; run: %s", name, refresh)
		}
	}
	present, _ := filepath.Glob(filepath.Join(docsDir, "*.md"))
	for _, path := range present {
		if _, ok := want[filepath.Base(path)]; !ok {
			t.Errorf("%s belongs to no rule; delete it", path)
		}
	}
}

func TestEveryPageIsCompleteAndFitsATerminal(t *testing.T) {
	for _, rule := range Rules() {
		text, err := rule.Text()
		if err != nil {
			t.Fatal(err)
		}
		for _, part := range []string{
			"\nWHY IT COSTS\n", "\nWHAT SCHEDTAX LOOKS FOR\n", "\nBEFORE\n\n      func ", "\nAFTER\n",
			"\nWHAT WILL NOT HELP\n", "\nWHEN TO IGNORE IT\n",
		} {
			if !strings.Contains(text, part) {
				t.Errorf("%s lacks %q", rule.Name, part)
			}
		}
		if hasLine := rule.Name != "excess-procs" && rule.Name != "cpu-throttling" && rule.Name != "overload"; strings.Contains(text, "//schedtax:accept "+rule.Name) != hasLine {
			t.Errorf("%s should say how to accept a finding only if it has a line", rule.Name)
		}
		for line := range strings.Lines(text) {
			if len(line) > 90 || strings.Contains(line, "```") {
				t.Errorf("%s has the line %q", rule.Name, line)
			}
		}
	}
}

func TestFind(t *testing.T) {
	for name, want := range map[string]string{"timer-leak": "timer-leak", "TimerLeak": "timer-leak", "busy_loop": "busy-loop", "timer": "", "frame": ""} {
		if rule, ok := Find(name); rule.Name != want || ok != (want != "") {
			t.Errorf("Find(%q) = %q, %v", name, rule.Name, ok)
		}
	}
}
