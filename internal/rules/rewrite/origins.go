package rewrite

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// This file finds what lies behind a writer: a standard stream, a file, or something else.

// leadsOnlyTo reports whether everything that may lie behind a writer is seen, and matches.
// It looks through buffers, loggers, and the program's own functions that open a file.
func (e *editor) leadsOnlyTo(writer inspector.Cursor, matches func(origin inspector.Cursor) bool) bool {
	queue := []inspector.Cursor{writer}
	for i := 0; i < len(queue); i++ {
		value := e.Follow(queue[i])
		inner, seen := e.laterDestinations(value)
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
func (e *editor) laterDestinations(value prove.Value) (writers []inspector.Cursor, seen bool) {
	canBeMoved := func(source inspector.Cursor) bool {
		return e.makesBuffer(source) || syntax.Calls(e.Info, source.Node(), "log.New")
	}
	if !slices.ContainsFunc(value.Sources, canBeMoved) {
		return nil, true
	}
	for _, use := range value.Uses {
		call, method := syntax.MethodCall(use)
		_, isWrite := e.writeAt(use.Parent())
		switch {
		case (method == "Reset" || method == "SetOutput") && len(call.Node().(*ast.CallExpr).Args) == 1:
			writers = append(writers, call.ChildAt(edge.CallExpr_Args, 0))
		case method == "" && !isWrite && !e.makesWrapper(use.Parent()):
			return nil, false
		}
	}
	return writers, true
}

// makesWrapper matches a call that makes a buffer, a logger or a log handler for its first argument.
func (e *editor) makesWrapper(c inspector.Cursor) bool {
	if handler := e.call(c.Node(), "log/slog.NewTextHandler", "log/slog.NewJSONHandler"); handler != nil {
		// The options may hold a function, which could write anywhere.
		options := handler.Args[len(handler.Args)-1]
		isKeyed := syntax.Is[*ast.UnaryExpr](options) && syntax.Contains(options, func(*ast.KeyValueExpr) bool { return true })
		return e.Info.Types[options].IsNil() || isKeyed && !mentionsName(options, "ReplaceAttr")
	}
	return e.makesBuffer(c) || syntax.Calls(e.Info, c.Node(), "log.New", "log/slog.New")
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

// replacesStandardStreams reports whether the program may put a file of its own in place of stdout or stderr.
func (e *editor) replacesStandardStreams() bool {
	if e.mayCall("syscall.Dup2", "syscall.Dup3", "golang.org/x/sys/unix.Dup2", "golang.org/x/sys/unix.Dup3") {
		return true
	}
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
