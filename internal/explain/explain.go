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

// Rules returns every rule.
func Rules() []rules.Rule {
	list := rules.All()
	for _, rule := range delay.Rules() {
		if rule.Name != rules.StopTheWorld.Name { // it is about CPU too, and so is listed already
			list = append(list, rule)
		}
	}
	return list
}

// Find returns the rule with the given name. It ignores case and punctuation,
// so an analyzer's name, such as timerleak, finds its rule too.
func Find(name string) (rules.Rule, bool) {
	plain := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	list := Rules()
	i := slices.IndexFunc(list, func(r rules.Rule) bool { return strings.EqualFold(plain(r.Name), plain(name)) })
	if i < 0 {
		return rules.Rule{}, false
	}
	return list[i], true
}

// Text returns a rule's page for a terminal: headings in capitals, and all
// else indented beneath them.
func Text(r rules.Rule) (string, error) {
	page, err := fs.ReadFile(r.Pages, r.Name+".md")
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
	if !r.WholeProcess {
		text.WriteString("\n  To accept a finding, write this on its line or on the line above:\n\n      //schedtax:accept " + r.Name + " your reason\n")
	}
	return text.String(), nil
}
