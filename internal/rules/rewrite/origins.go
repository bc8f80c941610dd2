package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// This file finds what lies behind a writer: a standard stream, a file, or something else.

// leadsOnlyTo reports whether everything that may lie behind a writer is seen, and matches.
// It looks through buffers, loggers, and the program's own functions that open a file.
func (e *editor) leadsOnlyTo(writer inspector.Cursor, matches func(origin inspector.Cursor) bool) bool {
	queue := []inspector.Cursor{writer}
	for i := 0; i < len(queue); i++ {
		value := e.Follow(queue[i])
		inner, seen := e.laterDestinations(value.Uses)
		if value.Open || len(value.Sources) == 0 || !seen {
			return false
		}
		for _, source := range value.Sources {
			if wrapped := e.wrappedBy(source); len(wrapped) > 0 {
				inner = append(inner, wrapped...)
			} else if !matches(source) {
				return false
			}
		}
		for _, next := range inner {
			if !slices.Contains(queue, next) {
				queue = append(queue, next)
			}
		}
	}
	return true
}

// laterDestinations returns the writers that the uses of a buffer or a logger point it at.
// It reports false if one is handed to code that could do so unseen.
func (e *editor) laterDestinations(uses []inspector.Cursor) (writers []inspector.Cursor, seen bool) {
	for _, use := range uses {
		if name := e.typeName(use.Node().(ast.Expr)); name != "bufio.Writer" && name != "log.Logger" {
			continue
		}
		call, method := syntax.MethodCall(use)
		_, isWrite := e.writeAt(use.Parent())
		switch {
		case method == "Reset" || method == "SetOutput":
			writers = append(writers, call.ChildAt(edge.CallExpr_Args, 0))
		case method == "" && !isWrite && !e.makesWrapper(use.Parent()):
			return nil, false
		}
	}
	return writers, true
}

// makesWrapper matches a call that makes a buffer, a logger or a log handler for its first argument.
func (e *editor) makesWrapper(c inspector.Cursor) bool {
	return e.makesBuffer(c) ||
		syntax.Calls(e.Info, c.Node(), "log.New", "log/slog.New", "log/slog.NewTextHandler", "log/slog.NewJSONHandler")
}

// wrappedBy returns the writer for which a call makes a buffer or a logger, or the files that
// a function such as "func open() (*os.File, error)" returns. For anything else it returns nil.
func (e *editor) wrappedBy(source inspector.Cursor) []inspector.Cursor {
	if e.makesWrapper(source) {
		return []inspector.Cursor{source.ChildAt(edge.CallExpr_Args, 0)}
	}
	if !e.returnsFile(source) || !e.Callee(source).Valid() {
		return nil
	}
	var files []inspector.Cursor
	for _, stmt := range syntax.Own[*ast.ReturnStmt](e.Callee(source)) {
		file, hasResults := stmt.FirstChild()
		if !hasResults {
			return nil
		}
		if !e.Info.Types[file.Node().(ast.Expr)].IsNil() {
			files = append(files, file)
		}
	}
	return files
}

// returnsFile matches a call whose results are an *os.File and an error.
func (e *editor) returnsFile(c inspector.Cursor) bool {
	results, ok := e.Info.TypeOf(c.Node().(ast.Expr)).(*types.Tuple)
	return ok && syntax.Is[*ast.CallExpr](c.Node()) && results.Len() == 2 &&
		syntax.TypeName(results.At(0).Type()) == "os.File" && syntax.TypeName(results.At(1).Type()) == "error"
}

// isFile matches an origin that is a standard stream, io.Discard or a file that is opened by name.
func (e *editor) isFile(origin inspector.Cursor) bool {
	return e.isStandardWriter(origin) || e.opensByName(origin)
}

// isStandardWriter matches io.Discard, and the two output streams that the program was started with.
func (e *editor) isStandardWriter(origin inspector.Cursor) bool {
	isStream := e.isVariable(origin.Node(), "os.Stdout", "os.Stderr") && !e.replacesStandardStreams()
	return isStream || e.isVariable(origin.Node(), "io.Discard")
}

// replacesStandardStreams reports whether the program may put a file of its own in os.Stdout or os.Stderr.
func (e *editor) replacesStandardStreams() bool {
	for _, root := range e.source.own {
		for c := range root.Preorder((*ast.SelectorExpr)(nil)) {
			if (syntax.IsAssigned(c) || syntax.IsAddressed(c)) && e.isVariable(c.Node(), "os.Stdout", "os.Stderr") {
				return true
			}
		}
	}
	return false
}

// opensByName matches a call that opens a path, which may be that of a named pipe or a device.
func (e *editor) opensByName(origin inspector.Cursor) bool {
	return syntax.Calls(e.Info, origin.Node(), "os.Create", "os.CreateTemp", "os.OpenFile")
}

// opensRegularFile matches a call whose file cannot be a pipe: it is a new one,
// or the program gives up unless it can seek in it or truncate it.
func (e *editor) opensRegularFile(origin inspector.Cursor) bool {
	if syntax.Calls(e.Info, origin.Node(), "os.CreateTemp") {
		return true
	}
	assign, ok := origin.Parent().Node().(*ast.AssignStmt)
	if !e.opensByName(origin) || !ok || !syntax.InList(origin.Parent()) {
		return false
	}
	file := e.declared(assign.Lhs[0])
	if file == nil || e.isReassigned(file) {
		return false
	}
	var seekError *types.Var
	for _, stmt := range syntax.Following(origin.Parent()) {
		check, isIf := stmt.Node().(*ast.IfStmt)
		if isIf && check.Init != nil {
			seekError = e.errorOfSeek(check.Init, file)
		}
		failure := e.givesUpOn(stmt)
		if failure != nil && failure == seekError {
			return true
		}
		if failure == nil && len(syntax.Exits(stmt)) > 0 {
			return false // the file may be used without having passed the test
		}
		seekError = e.errorOfSeek(stmt.Node(), file)
	}
	return false
}

// errorOfSeek returns a variable that is nil after the statement only if it could seek in the file or truncate it.
// The statement is "_, err = file.Seek(...)" or the like, perhaps under "if err == nil". Otherwise the result is nil.
func (e *editor) errorOfSeek(stmt ast.Node, file *types.Var) *types.Var {
	switch n := stmt.(type) {
	case *ast.AssignStmt:
		call := e.call(n.Rhs[0], "(*os.File).Seek", "(*os.File).Truncate")
		if call != nil && len(n.Rhs) == 1 && e.variable(syntax.Receiver(call)) == file {
			return e.variable(n.Lhs[len(n.Lhs)-1])
		}
	case *ast.IfStmt:
		test, ok := n.Cond.(*ast.BinaryExpr)
		if !ok || test.Op != token.EQL || !e.Info.Types[test.Y].IsNil() || n.Else != nil || len(n.Body.List) != 1 {
			return nil
		}
		if err := e.errorOfSeek(n.Body.List[0], file); err == e.variable(test.X) {
			return err
		}
	}
	return nil
}

// givesUpOn returns err for a statement "if err != nil { ... }" that returns that error or ends the program.
func (e *editor) givesUpOn(stmt inspector.Cursor) *types.Var {
	check, ok := stmt.Node().(*ast.IfStmt)
	if !ok || check.Else != nil || len(check.Body.List) == 0 || e.errorTested(check.Cond) == nil {
		return nil
	}
	err := e.errorTested(check.Cond)
	last := check.Body.List[len(check.Body.List)-1]
	exits := len(syntax.Exits(stmt))
	returnsIt := syntax.Is[*ast.ReturnStmt](last) && mentionsName(last, err.Name())
	if returnsIt && exits == 1 || e.endsProgram(last) && exits == 0 {
		return err
	}
	return nil
}
