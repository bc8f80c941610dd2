package rewrite

import (
	"bytes"
	"cmp"
	"errors"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
)

// An edit replaces the bytes of a file from start to end, or adds an import.
type edit struct {
	file       *file
	start, end int
	text       string
	imports    string
}

// join reports false if two edits touch the same text. One that both lists have counts once.
func join(a, b []edit) ([]edit, bool) {
	all := slices.Clone(a)
	for _, e := range b {
		if slices.Contains(a, e) {
			continue
		}
		if slices.ContainsFunc(all, func(o edit) bool { return o.file == e.file && o.start < e.end && e.start < o.end }) {
			return nil, false
		}
		all = append(all, e)
	}
	return all, true
}

// Apply returns the files that the changes edit, formatted and with their imports mended.
func Apply(changes ...Change) (map[string][]byte, error) {
	var all []edit
	for _, change := range changes {
		var ok bool
		if all, ok = join(all, change.edits); !ok {
			return nil, errors.New("the changes edit the same code")
		}
	}
	slices.SortStableFunc(all, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	byFile := map[*file][]edit{}
	for _, e := range all {
		byFile[e.file] = append(byFile[e.file], e)
	}
	files := map[string][]byte{}
	for f, edits := range byFile {
		var err error
		if files[f.path], err = f.apply(edits); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (f *file) apply(edits []edit) ([]byte, error) {
	var out bytes.Buffer
	done := 0
	for _, e := range edits {
		out.WriteString(f.text[done:e.start] + e.text)
		done = e.end
	}
	fset := token.NewFileSet()
	syntax, err := parser.ParseFile(fset, f.path, out.String()+f.text[done:], parser.ParseComments)
	if err != nil {
		return nil, err
	}
	for _, spec := range f.Node().(*ast.File).Imports {
		path, _ := strconv.Unquote(spec.Path.Value)
		alias := cmp.Or(spec.Name, &ast.Ident{}).Name
		if name := f.pkg.TypesInfo.PkgNameOf(spec); name != nil && alias != "_" && alias != "." && !qualifies(syntax, name.Name()) {
			astutil.DeleteNamedImport(fset, syntax, alias, path)
		}
	}
	for _, e := range edits {
		if e.imports != "" {
			astutil.AddImport(fset, syntax, e.imports)
		}
	}
	out.Reset()
	if err := format.Node(&out, fset, syntax); err != nil {
		return nil, err
	}
	text, err := format.Source(out.Bytes()) // mending the imports can leave blank lines behind
	if strings.Contains(f.text, "\r\n") {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	return text, err
}

// qualifies reports whether the file has name.Something, where name is not one of its own variables.
func qualifies(syntax *ast.File, name string) bool {
	return contains(syntax, func(s *ast.SelectorExpr) bool {
		id, ok := s.X.(*ast.Ident)
		return ok && id.Name == name && id.Obj == nil
	})
}
