package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

const grpc = "google.golang.org/grpc"

// streamWorkers has a gRPC server keep its goroutines, with their grown stacks, from one call to the next.
//
//	grpc.NewServer(opts...)    =>    workers := grpc.NumStreamWorkers(n)
//	                                 grpc.NewServer(append([]grpc.ServerOption{workers}, opts...)...)
//
// When every worker is busy, gRPC starts a goroutine as before, so no call waits. The option comes first, so a
// later one wins, and the caller's slice is not written to. A handler that locks its thread and relies on its
// goroutine ending would leave the worker locked, so a program that locks threads outside init is left alone.
var streamWorkers = rewrite{
	name:    "stream-workers",
	summary: "serve gRPC calls on long-lived workers",
	note:    "gRPC marks NumStreamWorkers as experimental",
	reach:   anywhere,
	at: func(e *editor, c inspector.Cursor) error {
		call, ok := c.Node().(*ast.CallExpr)
		if !ok || e.call(call, grpc+".NewServer") == nil {
			return errNoMatch
		}
		if mentionsName(syntax.TopLevel(c).Node(), "NumStreamWorkers") {
			return errors.New("the server already has stream workers")
		}
		for _, lock := range e.source.callsOf("runtime.LockOSThread") {
			decl, ok := syntax.Function(lock).Node().(*ast.FuncDecl)
			if !ok || decl.Name.Name != "init" || decl.Recv != nil {
				return fmt.Errorf("%s may rely on its goroutine ending with the call", e.describe(lock.Node()))
			}
		}
		if e.source.mayCallUnseen("runtime.LockOSThread") {
			return errors.New("a function value or a file for another system may leave a worker locked to its thread")
		}
		if len(call.Args) == 1 {
			if _, several := e.Info.TypeOf(call.Args[0]).(*types.Tuple); several {
				return errors.New("the options are the results of one call, so no other can stand beside them")
			}
		}
		stmt := syntax.Statement(c)
		if !stmt.Valid() {
			return errors.New("the server is made outside any function")
		}
		// Each open stream holds a worker, so there must be many more of them than Ps.
		const comment = "// Reuse goroutines, so that their stacks need not grow again for every call."
		pkg := e.imported(stmt.Node(), grpc)
		count := fmt.Sprintf("max(128, 16*%s.GOMAXPROCS(0))", e.imported(call, "runtime"))
		option := fmt.Sprintf("%s.NumStreamWorkers(uint32(%s))", pkg, count)
		e.needs(call, "go1.21", "max", "uint32", "append")
		// An option that is appended would win over a number that the program chooses elsewhere.
		isChosen := len(e.source.callsOf(grpc+".NumStreamWorkers")) > 0
		if options := e.ownOptions(c); options != nil && !isChosen {
			e.insertBefore(stmt, "%s\n%s = append(%[2]s, %s)", comment, options.Name(), option)
			return nil
		}
		workers := e.local(c, "workers")
		e.insertBefore(stmt, "%s\n%s := %s", comment, workers, option)
		switch {
		case call.Ellipsis.IsValid():
			e.replace(call.Args[0], "append([]%s.ServerOption{%s}, %s...)", pkg, workers, e.text(call.Args[0]))
		case len(call.Args) == 0:
			e.insert(call.Rparen, "%s", workers)
		case strings.Contains(e.span(call.Lparen, call.Args[0].Pos()), "\n"):
			e.insertBelow(call.Lparen+1, "%s,", workers)
		default:
			e.insert(call.Args[0].Pos(), "%s, ", workers)
		}
		return nil
	},
}

// ownOptions returns the opts of NewServer(opts...) or NewServer(append(opts, more...)...), if the function
// builds that slice from nothing, and the call is its last use. Otherwise it returns nil.
func (e *editor) ownOptions(server inspector.Cursor) *types.Var {
	call := server.Node().(*ast.CallExpr)
	if !call.Ellipsis.IsValid() {
		return nil
	}
	first := call.Args[0]
	if joined := e.call(first, "append"); joined != nil {
		first = joined.Args[0]
	}
	options := e.variable(first)
	if options == nil || options.Kind() != types.LocalVar || mayRepeat(server, options) {
		return nil
	}
	isNew := e.startsEmpty(options) || syntax.Is[*ast.CompositeLit](e.initialValue(options))
	isBuilt := syntax.All(e.Uses(options), func(use inspector.Cursor) bool {
		assign, ok := syntax.Statement(use).Node().(*ast.AssignStmt)
		if !ok || use.Node() == first {
			return use.Node() == first
		}
		grown := e.call(assign.Rhs[0], "append")
		return assign.Pos() < call.Pos() && grown != nil && e.variable(assign.Lhs[0]) == options &&
			e.variable(grown.Args[0]) == options
	})
	if !isNew || !isBuilt {
		return nil
	}
	return options
}
