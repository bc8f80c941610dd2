package source

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// A Loop is a for statement.
type Loop struct {
	// Line is where it begins.
	Line int
	Text string

	fn             *Function
	stmt           ast.Stmt
	body, function *ast.BlockStmt
}

// LoopAt returns the innermost loop that holds a line, or nil.
func (fn *Function) LoopAt(line int) *Loop {
	if fn == nil {
		return nil
	}
	function, stmt := fn.enclosing(line)
	if stmt == nil {
		return nil
	}
	return &Loop{Line: fn.lineOf(stmt), Text: fn.textOf(stmt), fn: fn, stmt: stmt,
		body: bodyOf(stmt), function: function}
}

func bodyOf(loop ast.Stmt) *ast.BlockStmt {
	if n, ok := loop.(*ast.ForStmt); ok {
		return n.Body
	}
	return loop.(*ast.RangeStmt).Body
}

// Advances reports whether each pass is on another piece of data, so that the loop is not waiting.
func (l *Loop) Advances() (found bool) {
	var counters map[string]bool
	switch n := l.stmt.(type) {
	case *ast.RangeStmt:
		if n.Value != nil {
			return true
		}
		counters = declaredIn(&ast.RangeStmt{Key: n.Key, X: n.X, Body: new(ast.BlockStmt)})
	case *ast.ForStmt:
		if post, ok := n.Post.(*ast.AssignStmt); ok && post.Tok == token.ASSIGN {
			return true
		}
		if n.Init != nil && n.Cond != nil {
			counters = declaredIn(n.Init)
		}
	}
	for n := range ast.Preorder(l.body) {
		switch n := n.(type) {
		case *ast.IndexExpr:
			found = found || uses(n.Index, counters)
		case *ast.SelectorExpr:
			// A counter has no fields, so this variable is an item from a channel or an iterator.
			found = found || isOneOf(n.X, counters)
		case *ast.CallExpr:
			found = found || !slices.Contains(waitingCalls, calleeName(n)) && calleeName(n) != "Duration" &&
				uses(n, counters)
			// A compare-and-swap from a value that the pass has just read is an update, not a wait.
			if strings.HasPrefix(calleeName(n), "CompareAndSwap") && len(n.Args) >= 2 {
				found = found || uses(n.Args[len(n.Args)-2], declaredIn(l.body))
			}
		}
	}
	return found
}

// CanIdle reports whether one iteration of the loop can finish without changing anything, as a loop that only waits
// does. A call on the line numbered trusted is taken to change nothing; zero trusts no line.
// The lines numbered working are known to do real work, however little their text shows of it.
func (l *Loop) CanIdle(trusted int, working ...int) bool {
	p := pass{fn: l.fn, own: declaredIn(l.body), counters: declaredIn(l.function), trusted: trusted, working: working}
	return p.through(l.body.List)&(falls|continues) != 0
}

// CanIdleAt reports the same of a call of the function or literal that holds
// a line. A call on that line is trusted if asked.
func (fn *Function) CanIdleAt(line int, trust bool) bool {
	if fn == nil {
		return false
	}
	body, _ := fn.enclosing(line)
	p := pass{fn: fn, own: declaredIn(body), counters: declaredIn(body)}
	if trust {
		p.trusted = line
	}
	return p.through(body.List)&(falls|returns) != 0
}

// waitingCalls change nothing that a program is there to compute.
var waitingCalls = strings.Fields("Lock Unlock RLock RUnlock Gosched Sleep Stop Reset Load SetReadDeadline SetDeadline")

// A pass looks for a way through some statements that changes only their own variables and counters.
type pass struct {
	fn            *Function
	own, counters map[string]bool
	trusted       int
	working       []int
}

// works reports whether a node, which may be nil, is on a line that is known to do real work.
func (p pass) works(n ast.Node) bool {
	return n != nil && slices.ContainsFunc(p.working, func(line int) bool { return p.fn.holds(n, line) })
}

// The ways in which such a path can leave the statements.
type exits uint8

const (
	// falls means that the path goes on to the next statement.
	falls exits = 1 << iota
	continues
	breaks
	returns
)

// through returns the ways in which a list of statements can be left without having changed anything.
func (p pass) through(list []ast.Stmt) (ways exits) {
	for _, stmt := range list {
		next := p.over(stmt)
		ways |= next &^ falls
		if next&falls == 0 {
			return ways
		}
	}
	return ways | falls
}

// over is through for one statement. It returns zero if every path through the statement changes something.
func (p pass) over(stmt ast.Stmt) (ways exits) {
	switch n := stmt.(type) {
	case nil, *ast.DeclStmt, *ast.EmptyStmt, *ast.DeferStmt:
		return falls
	case *ast.BlockStmt:
		return p.through(n.List)
	case *ast.LabeledStmt:
		return p.over(n.Stmt)
	case *ast.ReturnStmt:
		return returns
	case *ast.BranchStmt:
		switch n.Tok {
		case token.CONTINUE:
			return continues
		case token.BREAK:
			return breaks
		}
	case *ast.IfStmt:
		if !p.works(n.Init) && !p.works(n.Cond) {
			return p.over(n.Body) | p.over(n.Else)
		}
	case *ast.SelectStmt:
		return p.overCases(n.Body, true)
	case *ast.SwitchStmt:
		return p.overCases(n.Body, false)
	case *ast.ForStmt, *ast.RangeStmt:
		inner := p.over(bodyOf(n))
		if loop, ok := n.(*ast.ForStmt); inner&(falls|continues) != 0 || ok && loop.Init == nil && loop.Cond != nil {
			return falls // it only looks, or need not run at all
		}
	case *ast.ExprStmt:
		if call, ok := n.X.(*ast.CallExpr); !ok || slices.Contains(waitingCalls, calleeName(call)) ||
			p.fn.holds(n, p.trusted) {
			return falls
		}
	case *ast.IncDecStmt:
		if isOneOf(n.X, p.counters) {
			return falls
		}
	case *ast.AssignStmt:
		if !p.works(n) && !slices.ContainsFunc(n.Lhs, func(target ast.Expr) bool { return p.changes(n, target) }) {
			return falls
		}
	}
	return 0
}

// overCases takes a select's default case if it has one, since that is what a select that finds nothing does.
func (p pass) overCases(body *ast.BlockStmt, isSelect bool) (ways exits) {
	hasDefault := false
	for _, clause := range body.List {
		switch c := clause.(type) {
		case *ast.CommClause:
			if c.Comm == nil {
				ways = p.through(c.Body)
				hasDefault = true
			} else if !hasDefault {
				ways |= p.through(c.Body)
			}
		case *ast.CaseClause:
			ways = ways | p.through(c.Body)
			hasDefault = hasDefault || c.List == nil
		}
	}
	if ways&breaks != 0 || !isSelect && !hasDefault {
		ways = ways&^breaks | falls
	}
	return ways
}

// changes reports whether an assignment computes something that outlives the pass.
func (p pass) changes(n *ast.AssignStmt, target ast.Expr) bool {
	id, isVariable := target.(*ast.Ident)
	_, isConstant := n.Rhs[0].(*ast.BasicLit)
	_, isCopy := n.Rhs[0].(*ast.Ident)
	switch {
	case n.Tok == token.DEFINE || isOneOf(target, p.own):
		return false
	case n.Tok != token.ASSIGN:
		return !isConstant || !isOneOf(target, p.counters)
	case isVariable: // it looks again, or remembers what it saw
		return slices.ContainsFunc(n.Rhs, func(value ast.Expr) bool { return uses(value, map[string]bool{id.Name: true}) })
	}
	_, isField := target.(*ast.SelectorExpr)
	return !isField || !isCopy
}

func isOneOf(e ast.Expr, names map[string]bool) bool {
	id, ok := e.(*ast.Ident)
	return ok && names[id.Name]
}
