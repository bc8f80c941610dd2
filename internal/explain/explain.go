// Package explain prints the rules' pages. The explain command and the files in
// docs/rules are both made by it.
//
// A page is a Markdown template beside its rule. It quotes its code from the
// package in examples/, whose test compiles and runs it.
package explain

import (
	"embed"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"slices"
	"strings"
	"text/template"

	"github.com/schedtax/schedtax/internal/delay"
	"github.com/schedtax/schedtax/internal/rules"
)

//go:embed frame.md examples/*.go
var files embed.FS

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

// Markdown returns the rule's page.
func (r Rule) Markdown() (string, error) {
	pages, err := template.New("frame.md").Funcs(template.FuncMap{"code": r.code}).ParseFS(files, "frame.md")
	if err != nil {
		return "", err
	}
	if _, err := pages.ParseFS(r.pages, r.Name+".md"); err != nil {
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
	if r.pages == delay.Pages {
		path = "examples/delay.go"
	}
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
