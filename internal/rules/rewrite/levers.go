package rewrite

import (
	"go/ast"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
)

// These rewrites pull a library's lever from the caller's side.

const grpc = "google.golang.org/grpc"

var streamWorkers = rewrite{
	summary:  "serve gRPC calls on long-lived workers",
	caution:  "gRPC marks NumStreamWorkers as experimental",
	anywhere: true,
	at: func(e *editor, c inspector.Cursor) bool {
		call := e.call(c.Node(), grpc+".NewServer")
		if call == nil {
			return false
		}
		option := e.imported(call, grpc) + ".NumStreamWorkers(uint32(16 * " + e.imported(call, "runtime") + ".GOMAXPROCS(0)))"
		switch {
		case call.Ellipsis.IsValid():
			e.replace(call.Args[0], "append(%s, %s)", e.text(call.Args[0]), option)
		case len(call.Args) > 0 && strings.Contains(e.span(call.Args[len(call.Args)-1].End(), call.Rparen), "\n"):
			e.insert(call.Rparen, "%s,\n", option)
		case len(call.Args) > 0:
			e.insert(call.Rparen, ", %s", option)
		default:
			e.insert(call.Rparen, "%s", option)
		}
		return true
	},
}

func (e *editor) isContext(x ast.Expr) bool { return e.info.TypeOf(x).String() == "context.Context" }

var detachContext = rewrite{
	summary:   "pass a context that cannot be cancelled",
	caution:   "the call runs on after its caller gives up or its deadline passes, so it needs a time limit of another kind",
	everyLine: true,
	at: func(e *editor, c inspector.Cursor) bool {
		call, ok := c.Node().(*ast.CallExpr)
		if !ok || strings.HasPrefix(e.callee(call), "context.") {
			return false
		}
		// The cost of a query's context may show where its rows are read.
		if rows := e.local(receiver(call)); rows != nil && strings.HasPrefix(e.callee(call), "(*database/sql.Row") {
			if query, ok := e.declaration(rows).Parent().Node().(*ast.AssignStmt); ok && is[*ast.CallExpr](query.Rhs[0]) {
				call = query.Rhs[0].(*ast.CallExpr)
			}
		}
		if len(call.Args) == 0 || !e.isContext(call.Args[0]) || e.call(call.Args[0], "context.Background", "context.TODO", "context.WithoutCancel") != nil {
			return false
		}
		e.replace(call.Args[0], "%s.WithoutCancel(%s)", e.imported(call, "context"), e.text(call.Args[0]))
		return true
	},
}

var keepConnections = rewrite{
	summary:   "allow four times as many database connections",
	caution:   "the database must have room for them, from every replica",
	everyLine: true,
	anywhere:  true,
	at: func(e *editor, c inspector.Cursor) bool {
		call := e.call(c.Node(), "(*database/sql.DB).SetMaxOpenConns", "(*database/sql.DB).SetMaxIdleConns")
		if call == nil || !is[*ast.ExprStmt](c.Node()) {
			return false
		}
		e.multiply(call.Args[0], 4)
		// By default all but two idle connections are closed, and would be opened again and again.
		if !contains(function(c).Node(), func(n *ast.CallExpr) bool { return e.call(n, "(*database/sql.DB).SetMaxIdleConns") != nil }) {
			e.insertAfter(c.Node(), "%s.SetMaxIdleConns(%[1]s.Stats().MaxOpenConnections)", e.text(receiver(call)))
		}
		return true
	},
}

var dropSeed = rewrite{
	summary:   "delete rand.Seed, which puts math/rand's functions behind one lock",
	caution:   "the numbers then differ from run to run",
	everyLine: true,
	anywhere:  true,
	at:        discardCall("math/rand.Seed"),
}
