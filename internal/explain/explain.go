// Package explain prints the rules' pages. A page is a Markdown file beside its
// rule. The tests in examples/ compile and run the code that it quotes.
package explain

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/delay"
	"github.com/schedtax/schedtax/internal/rules"
)

// processWide lists the rules whose findings have no line to put a comment on.
var processWide = []string{"excess-procs", "cpu-throttling", "overload"}

// A Rule is one kind of scheduler waste.
type Rule struct {
	Name, Summary string
	// pages holds the rule's page.
	pages fs.FS
}

// Rules returns every rule.
func Rules() (list []Rule) {
	for _, rule := range rules.All() {
		list = append(list, Rule{rule.Name, rule.Summary, rules.Pages})
	}
	for _, rule := range delay.Rules() {
		if !slices.ContainsFunc(list, func(r Rule) bool { return r.Name == rule.Name }) {
			list = append(list, Rule{rule.Name, rule.Summary, delay.Pages})
		}
	}
	return list
}

// Find returns the rule with the given name. It ignores case and punctuation,
// so an analyzer's name, such as timerleak, finds its rule too.
func Find(name string) (Rule, bool) {
	plain := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	list := Rules()
	i := slices.IndexFunc(list, func(r Rule) bool { return strings.EqualFold(plain(r.Name), plain(name)) })
	if i < 0 {
		return Rule{}, false
	}
	return list[i], true
}

// Text returns the rule's page for a terminal: headings in capitals, and all
// else indented beneath them.
func (r Rule) Text() (string, error) {
	page, err := fs.ReadFile(r.pages, r.Name+".md")
	if err != nil {
		return "", err
	}
	var text strings.Builder
	inCode := false
	for line := range strings.Lines(strings.ReplaceAll(string(page), "\r\n", "\n")) {
		switch {
		case strings.HasPrefix(line, "```"):
			inCode = !inCode
		case line == "\n":
			text.WriteString(line)
		case inCode:
			text.WriteString("      " + strings.ReplaceAll(line, "\t", "    "))
		case strings.HasPrefix(line, "# "):
			text.WriteString(line[2:])
		case strings.HasPrefix(line, "## "):
			text.WriteString(strings.ToUpper(line[3:]))
		default:
			text.WriteString("  " + line)
		}
	}
	if !slices.Contains(processWide, r.Name) {
		text.WriteString("\n  To accept a finding, write this on its line or on the line above:\n\n      //schedtax:accept " + r.Name + " your reason\n")
	}
	return text.String(), nil
}
