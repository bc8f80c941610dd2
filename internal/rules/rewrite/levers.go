package rewrite

import (
	"go/ast"
	"slices"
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
		if call == nil || !e.inside(grpc) {
			return false
		}
		option := e.imported(call, grpc) + ".NumStreamWorkers(uint32(16 * " + e.imported(call, "runtime") + ".GOMAXPROCS(0)))"
		switch {
		case call.Ellipsis.IsValid():
			e.replace(call.Args[0], "append(%s, %s)", e.text(call.Args[0]), option)
		case len(call.Args) > 0:
			e.insertAfterArg(call, option)
		default:
			e.insert(call.Rparen, "%s", option)
		}
		return true
	},
}

func (e *editor) insertAfterArg(call *ast.CallExpr, arg string) {
	last, separator := call.Args[len(call.Args)-1], ", "
	if strings.Contains(e.span(last.End(), call.Rparen), "\n") {
		separator = ",\n"
	}
	e.insert(last.End(), "%s%s", separator, arg)
}

var detachContext = rewrite{
	summary:   "query with a context that cannot be cancelled",
	caution:   "the query runs on after its caller gives up, so give the database a timeout of its own",
	everyLine: true,
	at: func(e *editor, c inspector.Cursor) bool {
		call, ok := c.Node().(*ast.CallExpr)
		if !ok || !strings.HasPrefix(e.callee(call), "(*database/sql.") {
			return false
		}
		// The cost of a query's context may show where its rows are read.
		if rows := e.local(receiver(call)); rows != nil && strings.HasPrefix(e.callee(call), "(*database/sql.Row") {
			if query, ok := e.declaration(rows).Parent().Node().(*ast.AssignStmt); ok && is[*ast.CallExpr](query.Rhs[0]) {
				call = query.Rhs[0].(*ast.CallExpr)
			}
		}
		if len(call.Args) == 0 || e.info.TypeOf(call.Args[0]).String() != "context.Context" || e.call(call.Args[0], "context.Background", "context.TODO", "context.WithoutCancel") != nil {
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
		if call == nil || !is[*ast.ExprStmt](c.Node()) || !e.inside("database/sql") {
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
	at: func(e *editor, c inspector.Cursor) bool {
		return e.inside("math/rand") && discardCall("math/rand.Seed")(e, c)
	},
}

// inside reports whether the finding's operation stands in a package, or one below it.
func (e *editor) inside(path string) bool {
	origin := e.finding.Origin
	return origin != nil && slices.ContainsFunc([]string{path + ".", path + "/"}, func(prefix string) bool { return strings.HasPrefix(origin.Func, prefix) })
}
