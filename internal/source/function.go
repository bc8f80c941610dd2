package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
)

// A Function is the syntax of one top-level function. Its methods answer what
// evidence cannot, such as whether a loop works or waits. They accept a nil Function.
type Function struct {
	Text  string
	first int
	fset  *token.FileSet
	decl  *ast.FuncDecl
}

const maxFunctionLines = 400

// Function returns the function that holds a frame's line, or nil if its text
// is not at hand. It reads through Line, so a capture keeps what it read.
func (s *Finder) Function(f callstack.Frame) *Function {
	// Read upwards to the "func" line, and then downwards to the closing brace, as gofmt lays them out.
	var lines []string
	first := f.Line + 1
	for len(lines) == 0 || !strings.HasPrefix(lines[0], "func ") {
		first--
		text, ok := s.Line(f, first)
		if !ok || len(lines) > maxFunctionLines || text == "}" && first < f.Line {
			return nil
		}
		lines = slices.Insert(lines, 0, text)
	}
	start := callstack.Frame{File: f.File, Line: first}
	if known, ok := s.functions[start]; ok {
		return known
	}
	for last := lines[len(lines)-1]; last != "}" && (len(lines) > 1 || !strings.HasSuffix(last, "}")); {
		var ok bool
		last, ok = s.Line(f, first+len(lines))
		if !ok || len(lines) > maxFunctionLines {
			break
		}
		lines = append(lines, last)
	}
	s.functions[start] = ParseFunction(strings.Join(lines, "\n"), first)
	return s.functions[start]
}

// ParseFunction parses the text of a function that begins on the given line. It returns nil if that fails.
func ParseFunction(text string, first int) *Function {
	fn := &Function{Text: text, first: first, fset: token.NewFileSet()}
	file, err := parser.ParseFile(fn.fset, "", "package p;"+text, parser.SkipObjectResolution)
	if err != nil || len(file.Decls) == 0 {
		return nil
	}
	fn.decl, _ = file.Decls[0].(*ast.FuncDecl)
	if fn.decl == nil || fn.decl.Body == nil {
		return nil
	}
	return fn
}

func (fn *Function) holds(n ast.Node, line int) bool {
	line -= fn.first - 1
	return fn.fset.Position(n.Pos()).Line <= line && line <= fn.fset.Position(n.End()).Line
}

// lineOf returns the line of the file on which a node begins.
func (fn *Function) lineOf(n ast.Node) int { return fn.first + fn.fset.Position(n.Pos()).Line - 1 }

func (fn *Function) textOf(n ast.Node) string {
	offset := func(pos token.Pos) int { return fn.fset.Position(pos).Offset - len("package p;") }
	return fn.Text[offset(n.Pos()):offset(n.End())]
}

// enclosing returns the body of the innermost function or literal that holds a line, and its innermost loop there.
func (fn *Function) enclosing(line int) (body *ast.BlockStmt, loop ast.Stmt) {
	body = fn.decl.Body
	ast.Inspect(body, func(n ast.Node) bool {
		if n == nil || !fn.holds(n, line) {
			return false
		}
		switch n := n.(type) {
		case *ast.FuncLit:
			if fn.holds(n, line-1) { // the line that opens a literal belongs to the function outside it
				body = n.Body
				loop = nil
			}
		case *ast.ForStmt, *ast.RangeStmt:
			loop = n.(ast.Stmt)
		}
		return true
	})
	return body, loop
}

// Mentions reports whether the function's text holds any of the words.
func (fn *Function) Mentions(words ...string) bool {
	return fn != nil && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(fn.Text, word) })
}

// WaitsForOwnThing reports whether the condition of the loop at a line uses a
// parameter or a local variable, so that each waiter may want something else.
func (fn *Function) WaitsForOwnThing(line int) bool {
	loop := fn.LoopAt(line)
	if loop == nil {
		return true
	}
	own := declaredIn(fn.decl.Type, fn.decl.Body)
	if n, ok := loop.stmt.(*ast.ForStmt); ok && n.Cond != nil {
		return uses(n.Cond, own)
	}
	return true
}

// TakesAllAtOnce reports whether the function drains all that is queued after one wait: it keeps
// receiving without blocking, asks a channel's length, or swaps a shared buffer for an empty one.
func (fn *Function) TakesAllAtOnce() (found bool) {
	if fn == nil {
		return false
	}
	locks := fn.Mentions("Lock(") || fn.Mentions("Wait(")
	received := map[string]bool{}
	for n := range ast.Preorder(fn.decl.Body) {
		switch n := n.(type) {
		case *ast.UnaryExpr:
			received[fn.textOf(n.X)] = n.Op == token.ARROW
		case *ast.RangeStmt:
			received[fn.textOf(n.X)] = true
		}
	}
	for n := range ast.Preorder(fn.decl.Body) {
		switch n := n.(type) {
		case *ast.CommClause:
			// Outside a loop, a receive that does not block takes only one more item.
			inLoop := fn.LoopAt(fn.lineOf(n)) != nil
			found = found || n.Comm == nil && inLoop && strings.Count(fn.Text, "<-") > 1
		case *ast.CallExpr:
			found = found || calleeName(n) == "len" && len(n.Args) == 1 && received[fn.textOf(n.Args[0])] &&
				fn.Mentions("Flush(")
		case *ast.AssignStmt:
			last := n.Lhs[len(n.Lhs)-1]
			value := fn.textOf(n.Rhs[len(n.Rhs)-1])
			_, isField := last.(*ast.SelectorExpr)
			empties := value == "nil" || strings.HasSuffix(value, "[:0]")
			swaps := len(n.Lhs) == 2 && fn.textOf(n.Rhs[0]) == fn.textOf(last)
			// A field that is used without a lock is the receiver's own, and not a queue that others fill.
			found = found || isField && (empties || swaps) && locks
		}
	}
	return found
}

// declaredIn returns the names that are declared inside some nodes.
func declaredIn(nodes ...ast.Node) map[string]bool {
	names := map[string]bool{"_": true}
	add := func(list ...ast.Expr) {
		for _, e := range list {
			if id, ok := e.(*ast.Ident); ok {
				names[id.Name] = true
			}
		}
	}
	for _, node := range nodes {
		for n := range ast.Preorder(node) {
			switch n := n.(type) {
			case *ast.AssignStmt:
				if n.Tok == token.DEFINE {
					add(n.Lhs...)
				}
			case *ast.RangeStmt:
				add(n.Key, n.Value)
			case *ast.ValueSpec:
				for _, id := range n.Names {
					add(id)
				}
			case *ast.Field:
				for _, id := range n.Names {
					add(id)
				}
			}
		}
	}
	return names
}

// uses reports whether a node names any of the variables.
func uses(node ast.Node, names map[string]bool) (found bool) {
	ast.Inspect(node, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			found = found || uses(n.X, names)
			return false
		case *ast.Ident:
			found = found || n.Name != "_" && names[n.Name]
		}
		return !found
	})
	return found
}

func calleeName(call *ast.CallExpr) string {
	switch callee := call.Fun.(type) {
	case *ast.SelectorExpr:
		return callee.Sel.Name
	case *ast.Ident:
		return callee.Name
	}
	return ""
}
