package prove

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"

	"github.com/schedtax/schedtax/internal/syntax"
)

// AddLeftOut notes the names that a file declares which the build leaves out: a test, or a file for another
// system. A function that has another body on another system is from then on taken to do anything.
func (p *Program) AddLeftOut(pkg *types.Package, filename, source string) {
	tree, err := parser.ParseFile(token.NewFileSet(), filename, source, parser.SkipObjectResolution)
	if err != nil || tree.Name.Name != pkg.Name() || strings.Contains(source, "//go:build ignore") {
		return
	}
	prefix := pkg.Path() + "."
	for _, decl := range tree.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			p.leftOut[prefix+functionName(decl)] = true
		case *ast.GenDecl:
			for _, name := range declaredNames(decl) {
				p.leftOut[prefix+name.Name] = true
			}
		}
	}
}

// LeftOutDeclares reports whether a file that the build leaves out declares a name at the package's level.
func (p *Program) LeftOutDeclares(pkg *types.Package, name string) bool {
	return p.leftOut[pkg.Path()+"."+name]
}

// hasOtherBody reports whether a file that the build leaves out declares fn too.
func (p *Program) hasOtherBody(fn *types.Func) bool {
	if receiver := fn.Signature().Recv(); receiver != nil {
		return p.leftOut[syntax.TypeName(receiver.Type())+"."+fn.Name()]
	}
	return fn.Pkg() != nil && p.LeftOutDeclares(fn.Pkg(), fn.Name())
}

// functionName returns "f" for a function, and "T.f" for a method of T, *T or T[K].
func functionName(decl *ast.FuncDecl) string {
	if decl.Recv.NumFields() == 0 {
		return decl.Name.Name
	}
	receiver, _, _ := strings.Cut(types.ExprString(decl.Recv.List[0].Type), "[")
	return strings.TrimPrefix(receiver, "*") + "." + decl.Name.Name
}

func declaredNames(decl *ast.GenDecl) []*ast.Ident {
	var names []*ast.Ident
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.ValueSpec:
			names = append(names, spec.Names...)
		case *ast.TypeSpec:
			names = append(names, spec.Name)
		}
	}
	return names
}
