package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// reuseTimer makes one timer for a loop, instead of one for each pass.
//
//	for {                                    timer := time.NewTimer(d)
//		select {                             defer timer.Stop()
//		case v := <-in: ...          =>      for {
//		case <-time.After(d): ...                timer.Reset(d)
//		}                                        select { ...; case <-timer.C: ... }
//	}                                        }
//
// A timer that the loop makes with NewTimer is treated likewise. Neither the timer nor its channel leaves the
// pass, and a timer that was reset never delivers an earlier tick. Where the program may run with the timers of
// Go 1.22, for which that is not so, one that has fired is replaced instead.
var reuseTimer = rewrite{
	name:    "reuse-timer",
	summary: "reuse one timer",
	at: func(e *editor, c inspector.Cursor) error {
		if assign, ok := c.Node().(*ast.AssignStmt); ok && e.call(assign.Rhs[0], "time.NewTimer") != nil {
			return e.reuseNewTimer(c, assign)
		}
		at, sel := selectAt(c)
		if sel == nil {
			return errNoMatch
		}
		comms, _ := syntax.Cases(sel)
		timeout := slices.IndexFunc(comms, e.isTimeout)
		if timeout < 0 {
			return errNoMatch
		}
		if len(syntax.Loops(at)) == 0 || !syntax.InList(labelled(at)) {
			return errors.New("the select is not in a loop of its own function, so there is nowhere to keep a timer")
		}
		// The timer is now set before the select's operands are evaluated, and not among them.
		after := syntax.ReceivedFrom(comms[timeout].Comm).(*ast.CallExpr)
		for _, clause := range comms[:timeout] {
			for _, x := range operands(clause) {
				if !e.onlyLooks(at, x) {
					return fmt.Errorf("%s would count against the timeout", e.describe(x))
				}
				if !e.isFixed(x) && !e.onlyLooks(at, after.Args[0]) {
					return fmt.Errorf("working out the timeout first could change %s", e.describe(x))
				}
			}
		}
		name := e.local(at, "timer")
		e.insertBefore(at, "%s", e.hoistTimer(at, name, after))
		e.replace(after, "%s.C", name)
		return nil
	},
}

func (e *editor) reuseNewTimer(c inspector.Cursor, assign *ast.AssignStmt) error {
	timer := e.declared(assign.Lhs[0])
	if len(assign.Lhs) > 1 || !syntax.InList(c) || len(syntax.Loops(c)) == 0 {
		return errNoMatch
	}
	if timer == nil || !e.staysIn(timer, syntax.Function(c)) {
		return errors.New("the timer or its channel outlives the pass, so each pass needs its own")
	}
	name := timer.Name()
	fn := syntax.Function(c).Node()
	if syntax.Contains(fn, func(id *ast.Ident) bool { return id.Name == name && e.variable(id) != timer }) ||
		syntax.HasGoto(fn) {
		name = e.local(c, name)
	}
	for _, use := range e.Uses(timer) {
		call, method := syntax.MethodCall(use)
		isDeferred := method != "" && call.ParentEdgeKind() == edge.DeferStmt_Call
		if isDeferred && method == "Stop" && syntax.InList(call.Parent()) {
			e.remove(call.Parent().Node())
			continue
		}
		if isDeferred {
			return errors.New("the timer is reset after its pass")
		}
		// With the old timers, one that has been stopped is replaced, which would save nothing.
		if method == "Stop" && e.source.hasOldTimers() {
			return errors.New("with the timers of Go 1.22, which the module uses, a stopped one is not safe to reuse")
		}
		if method == "Reset" && e.source.hasOldTimers() {
			return errors.New("with the timers of Go 1.22, which the module uses, a reset one may hold an old tick")
		}
		e.replace(use.Node(), "%s", name)
	}
	e.replace(assign, "%s", e.hoistTimer(c, name, assign.Rhs[0].(*ast.CallExpr)))
	return nil
}

// hoistTimer declares a timer before the loops round c, and returns the code that sets it as call did.
func (e *editor) hoistTimer(c inspector.Cursor, name string, call *ast.CallExpr) string {
	loops := syntax.Loops(c)
	outer := loops[len(loops)-1]
	time := e.imported(outer.Node(), "time")
	wait := e.text(call.Args[0])
	first := wait
	if e.Info.Types[call.Args[0]].Value == nil || e.declaresIn(outer.Node(), call.Args[0]) {
		first = time + ".Hour" // the real value may not exist before the loop
	}
	if !e.source.hasOldTimers() {
		e.insertBefore(outer, "%s := %s.NewTimer(%s)\ndefer %[1]s.Stop()", name, time, first)
		return name + ".Reset(" + wait + ")"
	}
	e.insertBefore(outer, "%s := %s.NewTimer(%s)\ndefer func() { %[1]s.Stop() }()", name, time, first)
	const reset = "if %s.Stop() {\n%[1]s.Reset(%s)\n} else {\n" +
		"%[1]s = %[3]s.NewTimer(%[2]s) // the old one may hold a tick\n}"
	return fmt.Sprintf(reset, name, wait, e.imported(call, "time"))
}

// moveDeadlineLess extends a connection's idle deadline only now and then.
//
//	for {                                               for {
//		conn.SetReadDeadline(time.Now().Add(d))  =>         if time.Since(extended) >= d/100 {
//		read(conn)                                              extended = time.Now()
//	}                                                           conn.SetReadDeadline(time.Now().Add(d).Add(d / 100))
//	                                                        }
//
// The deadline is never sooner than it was. The connection and d are the same on each pass, and nothing else
// in the program sets such a deadline, so the one that was set last still stands. If the loop checks the
// error, nothing closes the connection while it runs.
var moveDeadlineLess = rewrite{
	name:     "move-deadline-less",
	summary:  "move the deadline only when a hundredth of it has passed",
	tradeOff: "the deadline may come up to 1% later",
	reach:    everyLine,
	at: func(e *editor, c inspector.Cursor) error {
		wait := e.deadlineIn(c.Node())
		if wait == nil || len(syntax.Loops(c)) == 0 {
			return errNoMatch
		}
		call := c.Node().(*ast.CallExpr)
		loop := syntax.Loops(c)[0]
		stmt := syntax.Statement(c)
		for _, x := range []ast.Expr{syntax.Receiver(call), wait} {
			if !e.Stable(x) || e.declaresIn(loop.Node(), x) || e.assignsIn(loop, x) {
				return fmt.Errorf("%s may differ from one pass to the next", e.describe(x))
			}
		}
		if e.swapsEmbedded(call) {
			return errors.New("the embedded connection may differ from one pass to the next")
		}
		if !e.onlyChecksError(stmt, c) {
			return errors.New("the statement does more than set the deadline and check the error")
		}
		if other := e.rivalDeadline(call, loop); other != nil {
			return fmt.Errorf("%s may move the same deadline", e.describe(other))
		}
		if closer := e.closerDuring(call, loop); closer != nil && !ignoresResult(c) {
			return fmt.Errorf("setting the deadline is how the loop learns of %s", e.describe(closer))
		}
		extended := e.local(c, "extended")
		time := e.imported(call, "time")
		e.insertBefore(loop, "var %s %s.Time", extended, e.imported(loop.Node(), "time"))
		e.insertBefore(stmt, "if %s.Since(%s) >= %s/100 {\n%[2]s = %[1]s.Now()", time, extended, e.operand(wait))
		// The two are added one by one, since their sum overflows if d is the longest duration.
		e.insert(call.Args[0].End(), ".Add(%s / 100)", e.operand(wait))
		e.insertAfter(stmt.Node(), "}")
		return nil
	},
}

func ignoresResult(call inspector.Cursor) bool {
	return syntax.Is[*ast.ExprStmt](call.Parent().Node()) || syntax.IsDiscarded(call)
}

// closerDuring returns a Close that may close the setter's connection between two passes of the loop, or nil.
func (e *editor) closerDuring(setter *ast.CallExpr, loop inspector.Cursor) ast.Node {
	conn := e.Info.TypeOf(syntax.Receiver(setter))
	for _, root := range e.source.own {
		for c := range root.Preorder((*ast.SelectorExpr)(nil)) {
			method := c.Node().(*ast.SelectorExpr)
			if method.Sel.Name != "Close" || e.Info.Selections[method] == nil {
				continue
			}
			// The connection may be closed through an interface, a wrapper or its other end.
			closed := e.Info.TypeOf(method.X)
			address, _, _ := types.LookupFieldOrMethod(closed, true, nil, "RemoteAddr")
			if (address != nil || types.AssignableTo(conn, closed)) && !e.closesAfter(c.Parent(), loop) {
				return method
			}
		}
	}
	return nil
}

// closesAfter reports whether the loop's own function makes a call only once the loop has had its last pass.
func (e *editor) closesAfter(call, loop inspector.Cursor) bool {
	if syntax.Function(call) != syntax.Function(loop) || !syntax.Is[*ast.CallExpr](call.Node()) {
		return false
	}
	if !syntax.RunsNow(call) {
		return call.ParentEdgeKind() == edge.DeferStmt_Call
	}
	rest := syntax.Following(syntax.Statement(call))
	returns := len(rest) > 0 && syntax.Is[*ast.ReturnStmt](rest[0].Node())
	return returns || call.Node().Pos() > loop.Node().End()
}

// swapsEmbedded reports whether a call reaches its method through an embedded field that the program assigns to.
func (e *editor) swapsEmbedded(call *ast.CallExpr) bool {
	selection := e.Info.Selections[ast.Unparen(call.Fun).(*ast.SelectorExpr)]
	t := selection.Recv()
	path := selection.Index()
	for _, index := range path[:len(path)-1] {
		if pointer, ok := t.Underlying().(*types.Pointer); ok {
			t = pointer.Elem()
		}
		field := t.Underlying().(*types.Struct).Field(index)
		if e.isReassigned(field) {
			return true
		}
		t = field.Type()
	}
	return false
}

var setsDeadline = regexp.MustCompile(`\)\.Set(Read|Write|)Deadline$`)

// deadlineIn returns the d of conn.SetDeadline(time.Now().Add(d)), or nil.
func (e *editor) deadlineIn(n ast.Node) ast.Expr {
	call, ok := n.(*ast.CallExpr)
	if !ok || len(call.Args) != 1 || !setsDeadline.MatchString(syntax.CalleeName(e.Info, call)) {
		return nil
	}
	if add := e.call(call.Args[0], "(time.Time).Add"); add != nil && e.call(syntax.Receiver(add), "time.Now") != nil {
		return add.Args[0]
	}
	return nil
}

// rivalDeadline returns another call that may undo the deadline that setter sets in the loop, or nil.
// Deadlines for reading and for writing are apart.
func (e *editor) rivalDeadline(setter *ast.CallExpr, loop inspector.Cursor) ast.Node {
	own := setsDeadline.FindStringSubmatch(syntax.CalleeName(e.Info, setter))[1]
	for _, root := range e.source.own {
		for c := range root.Preorder((*ast.SelectorExpr)(nil)) {
			// A method value counts as a call.
			method, ok := e.Info.Uses[c.Node().(*ast.SelectorExpr).Sel].(*types.Func)
			if !ok {
				continue
			}
			kind := setsDeadline.FindStringSubmatch(method.FullName())
			if kind != nil && c.Node() != setter.Fun && (kind[1] == own || kind[1] == "" || own == "") {
				return c.Node()
			}
		}
	}
	// A library that gets the connection itself, and not just as a reader or a writer, may set one too.
	conn := e.variable(syntax.Receiver(setter))
	for _, use := range e.Uses(conn) {
		kind, index := use.ParentEdge()
		if holds(loop, use) && kind == edge.CallExpr_Args && !e.Callee(use.Parent()).Valid() &&
			!e.takesStream(use.Parent(), index) {
			return use.Parent().Node()
		}
	}
	return nil
}
