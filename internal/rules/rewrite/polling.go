package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"time"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// pollLess multiplies the interval of a poll.
//
//	time.Sleep(2 * time.Millisecond)    =>    time.Sleep(20 * time.Millisecond)
//
// The interval may also be that of a ticker, of time.After, of a read deadline or of a function that schedules
// itself again. The finding says that nearly every pass finds nothing to do. The wait is in a loop that goes on
// after it, so it is no timeout, and the loop does not count its passes, so it is no clock.
var pollLess = rewrite{
	name:     "poll-less",
	summary:  "poll a tenth as often",
	tradeOff: "what the loop waits for is noticed up to ten times later",
	at: func(e *editor, c inspector.Cursor) error {
		interval, pass := e.intervalAt(c)
		if interval == nil {
			return errNoMatch
		}
		if e.finding.Uncertain != "" {
			return errors.New("each tick may have work to do, and fewer ticks would only get less done")
		}
		// An interval that the program's users choose is theirs to change.
		value := e.Follow(e.cursorOf(interval))
		for _, source := range value.Sources {
			length, ok := e.integer(source.Node().(ast.Expr))
			value.Open = value.Open || !ok
			if length >= int64(time.Second) {
				return errors.New("an interval of a second or more is more likely part of a protocol than a poll")
			}
		}
		if value.Open {
			return errors.New("the interval is a setting of the program, so raise it there")
		}
		if pass.Valid() {
			if err := e.onlyPolls(pass); err != nil {
				return err
			}
		}
		e.multiply(interval, 10)
		return nil
	},
}

// intervalName tells a library's interval from its other durations, such as a time to live.
var intervalName = regexp.MustCompile(`(?i)^(poll|cleanup|sweep|check|scan)\w*(interval|period)$`)

// intervalAt returns the duration that sets the pace of the code at c, and the place where that code waits.
// The place is not valid if it is in a library.
func (e *editor) intervalAt(c inspector.Cursor) (ast.Expr, inspector.Cursor) {
	if at, sel := selectAt(c); sel != nil {
		comms, _ := syntax.Cases(sel)
		for _, clause := range comms {
			if interval := e.intervalOf(syntax.ReceivedFrom(clause.Comm)); interval != nil {
				return interval, find(at, clause)
			}
		}
		return nil, c
	}
	switch n := c.Node().(type) {
	case *ast.RangeStmt:
		return e.intervalOf(n.X), syntax.Body(c)
	case *ast.ExprStmt:
		if channel := syntax.ReceivedFrom(n); channel != nil {
			return e.intervalOf(channel), c
		}
	case *ast.AssignStmt:
		if ticker := e.declared(n.Lhs[0]); ticker != nil && e.call(n.Rhs[0], "time.NewTicker") != nil {
			for _, use := range e.Uses(ticker) {
				if _, method := syntax.MethodCall(use); method == "" && syntax.Statement(use).Valid() {
					return e.intervalAt(syntax.Statement(use))
				}
			}
		}
	case *ast.CallExpr:
		return e.intervalOfCall(c, n)
	}
	return nil, c
}

func (e *editor) intervalOfCall(c inspector.Cursor, call *ast.CallExpr) (ast.Expr, inspector.Cursor) {
	if !syntax.Function(c).Valid() {
		return nil, c
	}
	if e.call(call, "time.Sleep") != nil {
		return call.Args[0], c
	}
	if wait := e.deadlineIn(call); wait != nil && e.retriesOnTimeout(c) {
		return wait, c
	}
	if decl, ok := syntax.Function(c).Node().(*ast.FuncDecl); ok && e.call(call, "time.AfterFunc") != nil {
		again, _ := call.Args[1].(*ast.SelectorExpr)
		if again != nil && e.Info.Uses[again.Sel] == e.Info.Defs[decl.Name] && !e.counts(syntax.Function(c), c) {
			return call.Args[0], inspector.Cursor{}
		}
	}
	if signature, ok := e.Info.TypeOf(call.Fun).(*types.Signature); ok && !e.Callee(c).Valid() {
		for i := range min(len(call.Args), signature.Params().Len()) {
			param := signature.Params().At(i)
			if syntax.TypeName(param.Type()) == "time.Duration" && intervalName.MatchString(param.Name()) {
				return call.Args[i], inspector.Cursor{}
			}
		}
	}
	return nil, c
}

// retriesOnTimeout reports whether the loop round c tells a missed deadline from other errors.
func (e *editor) retriesOnTimeout(c inspector.Cursor) bool {
	loops := syntax.Loops(c)
	return len(loops) > 0 && syntax.Contains(loops[0].Node(), func(test *ast.IfStmt) bool {
		namesTimeout := mentionsName(test.Cond, "ErrDeadlineExceeded") || mentionsName(test.Cond, "Timeout")
		not, negated := test.Cond.(*ast.UnaryExpr)
		return namesTimeout && (negated && not.Op == token.NOT) == e.leaves(test.Body.List)
	})
}

// intervalOf returns the duration of time.After(d), of time.Tick(d), or of a ticker that has one reader.
func (e *editor) intervalOf(channel ast.Expr) ast.Expr {
	if call := e.call(channel, "time.After", "time.Tick"); call != nil {
		return call.Args[0]
	}
	field, ok := channel.(*ast.SelectorExpr)
	if !ok || e.variable(field.X) == nil {
		return nil
	}
	ticker := e.variable(field.X)
	made := e.call(e.initialValue(ticker), "time.NewTicker")
	if made == nil || !e.SeesAllUses(ticker) {
		return nil
	}
	for _, use := range e.Uses(ticker) {
		if _, method := syntax.MethodCall(use); method != "Stop" && use.Node() != field.X {
			return nil
		}
	}
	return made.Args[0]
}

// onlyPolls checks that the loop round a wait goes on after it, and does not use its passes to measure time.
func (e *editor) onlyPolls(wait inspector.Cursor) error {
	loops := syntax.Loops(wait)
	if len(loops) == 0 {
		return errors.New("the wait is not in a loop of its own function, so it may be a delay that is needed")
	}
	if clause, ok := wait.Node().(*ast.CommClause); ok && e.leaves(clause.Body) {
		return errors.New("the wait ends the loop, so it is a timeout and not a poll")
	}
	switch loop := loops[0].Node().(type) {
	case *ast.ForStmt:
		if loop.Post != nil {
			return errors.New("the loop counts its passes, so a longer interval would also lengthen its time limit")
		}
	case *ast.RangeStmt:
		if e.intervalOf(loop.X) == nil {
			return errors.New("the wait paces the loop's items, so a longer one would only get less done")
		}
	}
	for _, stmt := range syntax.Own[ast.Stmt](loops[0]) {
		isPlain := syntax.Is[*ast.ExprStmt](stmt.Node()) || syntax.Is[*ast.AssignStmt](stmt.Node())
		isOutput := syntax.Is[*ast.SendStmt](stmt.Node()) || isPlain && !e.Effects(nil, stmt).Only(^prove.Output) ||
			e.writesIn(stmt)
		if isOutput && (syntax.InList(stmt) || syntax.Is[*ast.SendStmt](stmt.Node())) && runsWith(stmt, wait) {
			return fmt.Errorf("the loop sends something on every pass, so it may be a heartbeat: see %s",
				e.describe(stmt.Node()))
		}
	}
	if e.counts(syntax.Body(loops[0]), wait) {
		return fmt.Errorf("the loop counts on every pass, so it may be a clock: see %s", e.describe(loops[0].Node()))
	}
	for _, stmt := range syntax.Own[ast.Stmt](loops[0]) {
		if runsWith(stmt, wait) && e.refreshes(stmt) {
			const reason = "the loop sets shared state on every pass, so it may refill a limit or keep a clock: see %s"
			return fmt.Errorf(reason, e.describe(stmt.Node()))
		}
	}
	if limit := e.timeLimit(loops[0], wait); limit != nil {
		return fmt.Errorf("the loop has a time limit, which could pass between two looks: see %s", e.describe(limit))
	}
	return nil
}

var atomicStore = regexp.MustCompile(`sync/atomic\..*(Store|\.Swap)`)

// refreshes matches a statement that sets shared state, or calls a function that does so before it can return.
func (e *editor) refreshes(stmt inspector.Cursor) bool {
	call, ok := callIn(stmt.Node()).(*ast.CallExpr)
	if !ok || !e.Callee(stmt.Child(call)).Valid() {
		return e.setsShared(stmt)
	}
	for inner := range syntax.Body(e.Callee(stmt.Child(call))).Children() {
		if e.setsShared(inner) {
			return true
		}
		if len(syntax.Exits(inner)) > 0 {
			break
		}
	}
	return false
}

// setsShared matches an atomic store, and an assignment to a field or to a variable of another function.
func (e *editor) setsShared(stmt inspector.Cursor) bool {
	if assign, ok := stmt.Node().(*ast.AssignStmt); ok {
		v := e.variable(assign.Lhs[0])
		return v != nil && (!prove.IsLocal(v) || syntax.Function(e.Definition(v)) != syntax.Function(stmt))
	}
	return atomicStore.MatchString(syntax.CalleeName(e.Info, callIn(stmt.Node())))
}

// timeLimit returns the timer, the context with a timeout or the test of the clock that ends the loop, or nil.
func (e *editor) timeLimit(loop, wait inspector.Cursor) ast.Node {
	for _, test := range exitTests(loop) {
		if test != nil && e.watchesTime(find(loop, test)) {
			return test
		}
	}
	for _, c := range syntax.Own[*ast.CommClause](loop) {
		clause := c.Node().(*ast.CommClause)
		if c != wait && e.leaves(clause.Body) && e.waitsForTime(c) {
			return syntax.ReceivedFrom(clause.Comm)
		}
	}
	return nil
}

// exitTests returns the loop's condition, and the heads of the ifs and cases round its exits. Some may be nil.
func exitTests(loop inspector.Cursor) []ast.Node {
	var tests []ast.Node
	if n, ok := loop.Node().(*ast.ForStmt); ok {
		tests = append(tests, n.Cond)
	}
	for _, exit := range syntax.EarlyExits(loop) {
		for outer := exit; outer != loop; outer = outer.Parent() {
			switch n := outer.Node().(type) {
			case *ast.IfStmt:
				tests = append(tests, n.Init, n.Cond)
			case *ast.SwitchStmt:
				tests = append(tests, n.Init, n.Tag)
			case *ast.CaseClause:
				for _, x := range n.List {
					tests = append(tests, x)
				}
			}
		}
	}
	return tests
}

// watchesTime reports whether code reads the clock or asks a context with a timeout, itself or through its calls.
func (e *editor) watchesTime(code inspector.Cursor) bool {
	watches := false
	// The walk would stop at a call that cannot be followed, so it enters only the declared functions.
	e.Effects(func(c inspector.Cursor) bool {
		call, ok := c.Node().(*ast.CallExpr)
		if !ok {
			return true
		}
		ctx := syntax.ContextOf(e.Info, call, "Err")
		if e.call(call, "context.Cause") != nil {
			ctx = call.Args[0]
		}
		readsClock := e.call(call, "time.Now", "time.Since", "time.Until") != nil
		if readsClock || ctx != nil && e.timeoutOf(find(c, ctx)) != nil {
			watches = true
		}
		return !e.Callee(c).Valid()
	}, code)
	return watches
}

// waitsForTime matches the case of a select that receives from a timer, or from a context with a timeout.
func (e *editor) waitsForTime(c inspector.Cursor) bool {
	comm := c.Node().(*ast.CommClause).Comm
	if comm == nil || syntax.ReceivedFrom(comm) == nil {
		return false
	}
	from := syntax.ReceivedFrom(comm)
	channel, ok := e.Info.TypeOf(from).Underlying().(*types.Chan)
	if ok && syntax.TypeName(channel.Elem()) == "time.Time" {
		return true
	}
	ctx := syntax.ContextOf(e.Info, from, "Done")
	return ctx != nil && e.timeoutOf(find(c, ctx)) != nil
}

// writesIn reports whether a statement, apart from its branches, calls a method such as Write, Send or Ping.
func (e *editor) writesIn(stmt inspector.Cursor) bool {
	n := stmt.Node()
	if test, ok := n.(*ast.IfStmt); ok && test.Init != nil {
		n = test.Init
	}
	if assign, ok := n.(*ast.AssignStmt); ok {
		n = assign.Rhs[0]
	}
	return sending.MatchString(syntax.CalleeName(e.Info, callIn(n)))
}

var sending = regexp.MustCompile(`(?i)\.(write|fprint|send|ping|heartbeat|keepalive|renew)\w*$`)

// counts reports whether the code under c steps a counter on each pass through the wait.
func (e *editor) counts(c, wait inspector.Cursor) bool {
	return slices.ContainsFunc(syntax.Own[ast.Stmt](c), func(stmt inspector.Cursor) bool {
		return runsWith(stmt, wait) && (e.steppedBy(stmt.Node()) != nil || e.callsCounter(stmt))
	})
}

// runsWith reports whether a statement is in a block that holds the wait, or begins an if or a select that is.
func runsWith(stmt, wait inspector.Cursor) bool {
	switch stmt.ParentEdgeKind() {
	case edge.IfStmt_Init:
		return holds(stmt.Parent().Parent(), wait)
	case edge.CommClause_Comm:
		sel := syntax.Statement(stmt)
		return !holds(sel, wait) && holds(sel.Parent(), wait)
	}
	return holds(stmt.Parent(), wait)
}

// steppedBy returns the n of n++, n += d, n = n + d and n.Add(d), the last also in an if's comparison, or nil.
func (e *editor) steppedBy(stmt ast.Node) ast.Expr {
	var value ast.Expr
	switch n := stmt.(type) {
	case *ast.IncDecStmt:
		return n.X
	case *ast.AssignStmt:
		if n.Tok != token.ASSIGN && n.Tok != token.DEFINE || e.buildsOn(n.Rhs[0], n.Lhs[0]) {
			return n.Lhs[0]
		}
		value = n.Rhs[0]
	case *ast.ExprStmt:
		value = n.X
	case *ast.IfStmt:
		if test, ok := n.Cond.(*ast.BinaryExpr); ok {
			value = test.X
		}
	}
	if atomicAdd.MatchString(syntax.CalleeName(e.Info, value)) {
		return syntax.Receiver(value.(*ast.CallExpr))
	}
	return nil
}

// buildsOn matches n + d, d + n and append(n, v). The length of a slice of samples is a count too.
func (e *editor) buildsOn(value, n ast.Expr) bool {
	if sum, ok := ast.Unparen(value).(*ast.BinaryExpr); ok {
		isOperand := sameText(sum.X, n) || sameText(sum.Y, n)
		return isOperand || e.buildsOn(sum.X, n) || e.buildsOn(sum.Y, n)
	}
	grown := e.call(value, "append")
	return grown != nil && !grown.Ellipsis.IsValid() && sameText(grown.Args[0], n)
}

// callsCounter matches the call of a function that steps a field or a package's variable before it can return.
func (e *editor) callsCounter(stmt inspector.Cursor) bool {
	call, ok := callIn(stmt.Node()).(*ast.CallExpr)
	if !ok || !e.Callee(stmt.Child(call)).Valid() {
		return false
	}
	for inner := range syntax.Body(e.Callee(stmt.Child(call))).Children() {
		if counter := e.variable(e.steppedBy(inner.Node())); counter != nil && !prove.IsLocal(counter) {
			return true
		}
		if len(syntax.Exits(inner)) > 0 {
			break
		}
	}
	return false
}

var atomicAdd = regexp.MustCompile(`sync/atomic\..*Add`)
