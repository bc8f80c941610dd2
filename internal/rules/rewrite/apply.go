package rewrite

import (
	"bytes"
	"cmp"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// An edit replaces the bytes of a file from start to end, or adds an import.
type edit struct {
	file       *file
	start, end int
	text       string
	// importPath is imported under importName, or under its own name if that is empty.
	importPath, importName string
}

// join reports false if two edits touch the same text. One that both lists have counts once.
func join(a, b []edit) ([]edit, bool) {
	all := slices.Clone(a)
	for _, e := range b {
		if slices.Contains(a, e) {
			continue
		}
		overlaps := func(other edit) bool { return other.file == e.file && other.start < e.end && e.start < other.end }
		if slices.ContainsFunc(all, overlaps) {
			return nil, false
		}
		all = append(all, e)
	}
	return all, true
}

// Apply returns the files that the changes edit or create, with their imports mended.
// Only the lines that change are formatted.
func Apply(changes ...Change) (map[string][]byte, error) {
	var all []edit
	for _, change := range changes {
		joined, ok := join(all, change.edits)
		if !ok {
			return nil, errors.New("the changes edit the same code")
		}
		all = joined
	}
	byFile := map[*file][]edit{}
	for _, e := range all {
		byFile[e.file] = append(byFile[e.file], e)
	}
	files := map[string][]byte{}
	for f, edits := range byFile {
		text, err := f.apply(edits)
		if err != nil {
			return nil, err
		}
		files[f.path] = text
	}
	return files, nil
}

func (f *file) apply(edits []edit) ([]byte, error) {
	var out bytes.Buffer
	done := 0
	edits = append(edits, f.standardGroup(edits)...)
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	for _, e := range edits {
		out.WriteString(f.Source[done:e.start] + e.text)
		done = e.end
	}
	fset := token.NewFileSet()
	tree, err := parser.ParseFile(fset, f.path, withoutCR(out.String()+f.Source[done:]), parser.ParseComments)
	if err != nil {
		return nil, err
	}
	for _, e := range edits {
		if e.importPath != "" {
			astutil.AddNamedImport(fset, tree, e.importName, e.importPath)
		}
	}
	if f.root.Valid() { // a new file has no imports to lose
		f.dropUnusedImports(fset, tree)
	}
	out.Reset()
	if err := gofmtPrinter.Fprint(&out, fset, tree); err != nil {
		return nil, err
	}
	return keepLayout(f.Source, out.String())
}

// standardGroup returns an edit that puts added imports of the standard library in a group of their own, as
// goimports would, if the file imports only other packages. astutil would mix the two kinds.
func (f *file) standardGroup(edits []edit) []edit {
	if !f.root.Valid() {
		return nil
	}
	tree := f.root.Node().(*ast.File)
	importsStandard := func(spec *ast.ImportSpec) bool { return prove.IsStandardPath(spec.Path.Value) }
	if len(tree.Imports) == 0 || slices.ContainsFunc(tree.Imports, importsStandard) {
		return nil
	}
	var lines []string
	for _, e := range edits {
		if e.importPath != "" && prove.IsStandardPath(e.importPath) {
			lines = append(lines, "\n"+e.importName+" "+strconv.Quote(e.importPath))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	insert := func(at token.Pos, text string) edit {
		offset := f.pkg.Fset.Position(at).Offset
		return edit{file: f, start: offset, end: offset, text: text}
	}
	group := strings.Join(lines, "") + "\n"
	first := tree.Decls[0].(*ast.GenDecl)
	if first.Lparen.IsValid() {
		return []edit{insert(first.Lparen+1, group)}
	}
	only := tree.Imports[0]
	end := only.End()
	if only.Comment != nil {
		end = only.Comment.End()
	}
	return []edit{insert(only.Pos(), "("+group+"\n"), insert(end, "\n)")}
}

func (f *file) dropUnusedImports(fset *token.FileSet, edited *ast.File) {
	for _, spec := range f.root.Node().(*ast.File).Imports {
		path, _ := strconv.Unquote(spec.Path.Value)
		alias := cmp.Or(spec.Name, &ast.Ident{}).Name
		name := f.pkg.TypesInfo.PkgNameOf(spec)
		if name == nil || alias == "_" {
			continue
		}
		isUsed := qualifies(edited, name.Name())
		if alias == "." {
			isUsed = namesMember(edited, name.Imported())
		}
		if !isUsed {
			astutil.DeleteNamedImport(fset, edited, alias, path)
		}
	}
}

// namesMember reports whether the file has a bare name that pkg exports, as a file that dot-imports pkg does.
func namesMember(tree *ast.File, pkg *types.Package) bool {
	selected := map[*ast.Ident]bool{}
	return syntax.Contains(tree, func(n ast.Node) bool {
		if selector, ok := n.(*ast.SelectorExpr); ok {
			selected[selector.Sel] = true
		}
		id, ok := n.(*ast.Ident)
		return ok && !selected[id] && id.Obj == nil && id.IsExported() && pkg.Scope().Lookup(id.Name) != nil
	})
}

// qualifies reports whether the file has name.Something, where name is not one of its own variables.
func qualifies(tree *ast.File, name string) bool {
	return syntax.Contains(tree, func(s *ast.SelectorExpr) bool {
		id, ok := s.X.(*ast.Ident)
		return ok && id.Name == name && id.Obj == nil
	})
}
