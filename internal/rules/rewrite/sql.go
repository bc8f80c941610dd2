package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// These rewrites change how a program calls database/sql.

// detachContext spares database/sql the goroutine that it starts for each query whose context can end.
//
//	db.QueryContext(ctx, q)    =>    db.QueryContext(withoutCancel(ctx), q)
//
// The helper passes on a context that has already ended, so later queries still fail, and loops that rely on
// that still stop. The rows are closed on every path, so they do not rely on the context to release their
// connection. A context that carries a timeout keeps it: the helper checks, since the source may not show it.
var detachContext = rewrite{
	name:     "detach-context",
	summary:  "let a query that has begun run to its end",
	tradeOff: "a query that has begun is no longer interrupted when its context ends",
	reach:    everyLine,
	at: func(e *editor, c inspector.Cursor) error {
		call, ok := c.Node().(*ast.CallExpr)
		if !ok {
			return errNoMatch
		}
		// The cost of a query's context may show where its rows are read.
		if strings.HasPrefix(syntax.CalleeName(e.Info, call), "(*database/sql.Row") {
			query, ok := e.initialValue(e.variable(syntax.Receiver(call))).(*ast.CallExpr)
			if ok && syntax.Within(syntax.TopLevel(c).Node(), query.Pos()) {
				call = query
				c = find(c, query)
			}
		}
		name := syntax.CalleeName(e.Info, call)
		isRow := strings.HasSuffix(name, ").QueryRowContext")
		if !strings.HasPrefix(name, "(*database/sql.") || !isRow && !strings.HasSuffix(name, ").QueryContext") {
			return errNoMatch
		}
		if timeout := e.timeoutOf(find(c, call.Args[0])); timeout != nil {
			return fmt.Errorf("the context enforces a timeout: see %s", e.describe(timeout))
		}
		for _, cancel := range e.cancelsOf(find(c, call.Args[0])) {
			if slices.ContainsFunc(syntax.Loops(cancel), e.readsRows) {
				return fmt.Errorf("the loop over the rows relies on %s to end", e.describe(cancel.Node()))
			}
		}
		if _, method := syntax.MethodCall(c); isRow && method != "Scan" || !isRow && !e.closesRows(c) {
			return errors.New("the rows are not closed on every path, so only the context releases their connection")
		}
		helper := e.global(c, "withoutCancel", "withoutCancel")
		e.needs(call, "go1.21")
		e.replace(call.Args[0], "%s(%s)", helper, e.text(call.Args[0]))
		e.declareLast(c, withoutCancel, helper, e.imported(syntax.TopLevel(c).Node(), "context"))
		return nil
	},
}

const withoutCancel = `// %[1]s returns a context that cannot end, unless ctx has ended or has a deadline.
// For one that can end, database/sql starts a goroutine with each query.
func %[1]s(ctx %[2]s.Context) %[2]s.Context {
	if _, limited := ctx.Deadline(); limited || ctx.Err() != nil {
		return ctx
	}
	return %[2]s.WithoutCancel(ctx)
}`

// readsRows matches "for rows.Next()".
func (e *editor) readsRows(c inspector.Cursor) bool {
	loop, ok := c.Node().(*ast.ForStmt)
	return ok && e.call(loop.Cond, "(*database/sql.Rows).Next") != nil
}

// closesRows reports whether, after the query and the check of its error, Close is deferred or the rows are read out.
func (e *editor) closesRows(query inspector.Cursor) bool {
	assign, ok := query.Parent().Node().(*ast.AssignStmt)
	if !ok || !syntax.InList(query.Parent()) || e.declared(assign.Lhs[0]) == nil {
		return false
	}
	rows := e.declared(assign.Lhs[0])
	isOn := func(call *ast.CallExpr) bool { return call != nil && e.variable(syntax.Receiver(call)) == rows }
	for i, stmt := range syntax.Following(query.Parent()) {
		if isOn(e.callOrDefer(stmt.Node(), "(*database/sql.Rows).Close")) {
			return true
		}
		if loop, ok := stmt.Node().(*ast.ForStmt); ok && isOn(e.call(loop.Cond, "(*database/sql.Rows).Next")) {
			return len(syntax.EarlyExits(stmt)) == 0
		}
		test, isTest := stmt.Node().(*ast.IfStmt)
		checksError := i == 0 && isTest && test.Else == nil && e.errorTested(test.Cond) != nil
		if !checksError && len(syntax.Exits(stmt)) > 0 {
			return false
		}
	}
	return false
}

// keepConnections raises the limit of the program's one database pool.
//
//	db.SetMaxOpenConns(4)    =>    db.SetMaxOpenConns(16)
//	                               db.SetMaxIdleConns(16)
//
// A pool of several connections promises nothing about which one a query gets. A pool of one does: it
// serialises the queries, and keeps a session's state, so it is left alone.
var keepConnections = rewrite{
	name:     "keep-connections",
	summary:  "allow four times as many database connections",
	tradeOff: "the database must have room for four times as many connections, from every replica",
	reach:    anywhere,
	at: func(e *editor, c inspector.Cursor) error {
		const setOpen, setIdle = "(*database/sql.DB).SetMaxOpenConns", "(*database/sql.DB).SetMaxIdleConns"
		const factor = 4
		call := e.call(c.Node(), setOpen)
		if call == nil || !syntax.InList(c) {
			return errNoMatch
		}
		idle := e.source.callsOf(setIdle)
		if len(e.source.callsOf(setOpen)) > 1 || len(idle) > 1 || e.variable(syntax.Receiver(call)) == nil {
			return errors.New("the program limits several pools, and the finding does not say which one is full")
		}
		if e.source.mayCallUnseen(setOpen, setIdle) {
			return errors.New("a function value or a file for another system also limits a pool")
		}
		limit, ok := e.integer(call.Args[0])
		if !ok {
			return errors.New("the pool's limit is a setting of the program, so raise it there")
		}
		if limit < 2 {
			return errors.New("a pool of one connection keeps the queries in order and in one session")
		}
		if reader := e.poolLimitReader(); reader != nil {
			return fmt.Errorf("%s may rely on the limit that is set", e.describe(reader))
		}
		e.multiply(call.Args[0], factor)
		if len(idle) == 0 {
			// By default all but two idle connections are closed, and would be opened again and again.
			e.insertAfter(c.Node(), "%s.SetMaxIdleConns(%d)", e.text(syntax.Receiver(call)), factor*limit)
		} else if other := idle[0].Node().(*ast.CallExpr); sameText(syntax.Receiver(other), syntax.Receiver(call)) {
			// A limit that is already high enough stays. It may be the largest int, which would overflow.
			if kept, _ := e.integer(other.Args[0]); kept < factor*limit {
				e.multiply(other.Args[0], factor)
			}
		}
		return nil
	},
}

// poolLimitReader returns an expression that reads a pool's limit back, other than to print it, or nil.
func (e *editor) poolLimitReader() ast.Node {
	for _, root := range e.source.own {
		for c := range root.Preorder((*ast.SelectorExpr)(nil)) {
			field := e.variable(c.Node())
			isLimit := field != nil && field.Name() == "MaxOpenConnections" && field.Pkg().Path() == "database/sql"
			if isLimit && !e.isPrinted(c) {
				return c.Node()
			}
		}
	}
	return nil
}
