package lint

import (
	"go/ast"
	"go/types"
	"reflect"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// borrowAnalyzer carries the proofs that functions only borrow their contexts from one package to the next.
// Its result is the program on which the package's fixes are proved.
var borrowAnalyzer = &analysis.Analyzer{
	Name:       "contextborrow",
	Doc:        "find functions that do not keep their context argument",
	Requires:   []*analysis.Analyzer{inspect.Analyzer},
	FactTypes:  []analysis.Fact{new(borrowedParams)},
	ResultType: reflect.TypeFor[*prove.Program](),
	Run:        runBorrow,
}

// borrowedParams is the fact that a function only borrows these parameters.
type borrowedParams struct{ Indexes []int }

func (*borrowedParams) AFact() {}

func runBorrow(pass *analysis.Pass) (any, error) {
	program := prove.NewProgram(pass.TypesInfo)
	for _, imported := range pass.AllObjectFacts() {
		program.SetBorrowed(imported.Object.(*types.Func), imported.Fact.(*borrowedParams).Indexes)
	}
	program.Add(root(pass))
	if slices.ContainsFunc(pass.Pkg.Imports(), func(pkg *types.Package) bool { return pkg.Path() == "context" }) {
		addLeftOut(pass, program)
	}
	for c := range root(pass).Preorder((*ast.FuncDecl)(nil)) {
		fn, ok := pass.TypesInfo.Defs[c.Node().(*ast.FuncDecl).Name].(*types.Func)
		if !ok || !takesContext(fn) {
			continue
		}
		if indexes := program.BorrowedParams(fn); len(indexes) > 0 {
			pass.ExportObjectFact(fn, &borrowedParams{indexes})
		}
	}
	return program, nil
}

// addLeftOut shows the proofs the files for other systems, where a function may keep the context that it borrows here.
func addLeftOut(pass *analysis.Pass, program *prove.Program) {
	for _, name := range pass.IgnoredFiles {
		if source, err := pass.ReadFile(name); err == nil {
			program.AddLeftOut(pass.Pkg, name, string(source))
		}
	}
}

func takesContext(fn *types.Func) bool {
	params := slices.Collect(fn.Signature().Params().Variables())
	return slices.ContainsFunc(params, func(param *types.Var) bool { return syntax.IsContext(param.Type()) })
}

func root(pass *analysis.Pass) inspector.Cursor {
	return pass.ResultOf[inspect.Analyzer].(*inspector.Inspector).Root()
}
