// Package explain holds a page for each rule. The explain command and the files
// in docs/rules are both made from it.
//
// A page is a Markdown template in pages/. It quotes its code from the package
// in examples/, whose test compiles and runs it.
package explain

import (
	"embed"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
	"text/template"
)

//go:embed pages/*.md examples/*.go
var files embed.FS

// A Rule is one kind of scheduler waste.
type Rule struct {
	Name    string
	Summary string
}

// Rules returns every rule.
func Rules() []Rule {
	return []Rule{
		{"chatty-channel", "a hand-off between goroutines for each tiny item"},
		{"tiny-goroutines", "a goroutine or pool task for each tiny job"},
		{"timer-leak", "timeouts and timers left to fire"},
		{"timer-churn", "a timer made or re-armed for every item"},
		{"polling", "wake-ups by ticker or sleep that find nothing to do"},
		{"busy-loop", "spinning on Gosched, a select with default, or a closed channel"},
		{"lock-contention", "spinning and parking on a mutex"},
		{"thundering-herd", "many goroutines woken so that one can proceed"},
		{"syscall-churn", "short blocking calls that switch OS threads"},
		{"locked-thread", "hand-offs to a goroutine locked to its thread"},
		{"stack-growth", "fresh goroutines growing their stacks again and again"},
		{"goroutine-leak", "ever more goroutines that keep waking"},
		{"excess-procs", "more Ps than the CPUs, the quota or the load can use"},
	}
}

// Find returns the rule with the given name. It ignores case and punctuation,
// so an analyzer's name, such as timerleak, finds its rule too.
func Find(name string) (Rule, bool) {
	plain := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	rules := Rules()
	i := slices.IndexFunc(rules, func(r Rule) bool { return strings.EqualFold(plain(r.Name), plain(name)) })
	if i < 0 {
		return Rule{}, false
	}
	return rules[i], true
}

// Markdown returns the rule's page.
func (r Rule) Markdown() (string, error) {
	pages, err := template.New("frame.md").Funcs(template.FuncMap{"code": r.code}).
		ParseFS(files, "pages/frame.md", "pages/"+r.Name+".md")
	if err != nil {
		return "", err
	}
	var body, page strings.Builder
	if err := pages.ExecuteTemplate(&body, r.Name+".md", nil); err != nil {
		return "", err
	}
	err = pages.Execute(&page, struct {
		Rule
		Body string
	}{r, strings.TrimSpace(body.String())})
	return page.String(), err
}

// Text returns the rule's page for a terminal: headings in capitals, and all
// else indented beneath them.
func (r Rule) Text() (string, error) {
	page, err := r.Markdown()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	inCode := false
	for line := range strings.Lines(strings.ReplaceAll(page, "\r\n", "\n")) {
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
	return text.String(), nil
}

// code returns the named function of the rule's example file as a code block.
func (r Rule) code(name string) (string, error) {
	path := "examples/" + strings.ReplaceAll(r.Name, "-", "_") + ".go"
	source, err := files.ReadFile(path)
	if err != nil {
		return "", err
	}
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, path, source, parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Name.Name == name {
			return fmt.Sprintf("```go\n%s\n```", source[fset.Position(fn.Pos()).Offset:fset.Position(fn.End()).Offset]), nil
		}
	}
	return "", fmt.Errorf("%s has no function %s", path, name)
}
