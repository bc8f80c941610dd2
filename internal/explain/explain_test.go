package explain

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualListsEveryRule(t *testing.T) {
	manual, err := os.ReadFile("../../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range Rules() {
		if !strings.Contains(string(manual), "/"+rule.Name+".md)") {
			t.Errorf("docs/rules.md has no link to the page of %s", rule.Name)
		}
	}
}

func TestEveryPageIsCompleteAndFitsATerminal(t *testing.T) {
	for _, rule := range Rules() {
		text, err := Text(rule)
		if err != nil {
			t.Fatal(err)
		}
		for _, part := range []string{
			rule.Name + ": " + rule.Summary + "\n", "\nWHY IT COSTS\n", "\nWHAT SCHEDTAX LOOKS FOR\n", "\nBEFORE\n\n      func ", "\nAFTER\n",
			"\nWHAT WILL NOT HELP\n", "\nWHEN TO IGNORE IT\n",
		} {
			if !strings.Contains(text, part) {
				t.Errorf("%s lacks %q", rule.Name, part)
			}
		}
		if hasLine := rule.Name != "excess-procs" && rule.Name != "frequent-gc" && rule.Name != "cpu-throttling" && rule.Name != "overload"; strings.Contains(text, "//schedtax:accept "+rule.Name) != hasLine {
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
