package rewrite

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

const (
	waitGroup = "(*sync.WaitGroup)."
	errGroup  = "(*golang.org/x/sync/errgroup.Group)."
)

// inline runs a task on the goroutine that waits for it.
//
//	for i := range items {               for i := range items {
//		wg.Go(func() { do(i) })  =>          do(i)
//	}                                    }
//	wg.Wait()
//
// Running each task as soon as it is started is one of the orders that the scheduler could choose, provided that
// the task never waits for its siblings or its starter. The starter waits for all tasks on every path, with no
// timeout, so the goroutines do not exist to let it go on. The same holds for an errgroup, and for a
// goroutine whose one result is received by the next statement. If the starter could notice a panic in the task,
// a guard keeps that fatal: see crash.go.
var inline = rewrite{
	name:    "inline",
	summary: "run the goroutine's work inline",
	note:    "the tasks now run one after another, on one core",
	at: func(e *editor, c inspector.Cursor) error {
		t := task{start: c}
		if stmt, ok := c.Node().(*ast.GoStmt); ok {
			t.function = find(c, stmt.Call.Fun)
			t.args = stmt.Call.Args
		} else if call := e.call(c.Node(), waitGroup+"Go", errGroup+"Go"); call != nil {
			t.function = find(c, call.Args[0])
			t.group = e.variable(syntax.Receiver(call))
		}
		if !t.function.Valid() || !syntax.InList(c) {
			return errNoMatch
		}
		if made := e.resultChannel(t); made != nil {
			return e.inlineCall(t, made)
		}
		if err := e.canInline(&t); err != nil {
			return err
		}
		if syntax.TypeName(t.group.Type()) != "sync.WaitGroup" {
			e.inlineErrgroup(t)
			return nil
		}
		e.runHere(t, e.dropWaitGroup(t))
		return nil
	},
}

// A task is what a go statement or a group's Go method starts.
type task struct {
	start, function inspector.Cursor
	args            []ast.Expr
	group           *types.Var
	// guard names the function that keeps the task's panics fatal. It is empty if none is needed.
	guard string
}

// canInline checks a task that a group waits for, and sets its group.
func (e *editor) canInline(t *task) error {
	region, group := e.regionUntilWait(t.start)
	if group == nil || t.group != nil && t.group != group || len(syntax.Exits(region...)) > 0 {
		return errors.New("the starter does not always wait for the goroutine, which may let it go on or time out")
	}
	counted := t.group != nil
	t.group = group
	doneEarly := false
	isDone := func(c inspector.Cursor) bool {
		done := e.call(c.Node(), waitGroup+"Done")
		if done == nil {
			return false
		}
		doneEarly = doneEarly || !endsTask(c)
		isPassed := slices.ContainsFunc(t.args, func(arg ast.Expr) bool { return mentionsName(arg, group.Name()) })
		counted = counted || e.variable(syntax.Receiver(done)) == group || isPassed
		return true
	}
	work := e.CallEffects(isDone, t.function)
	if err := e.only(work, ^prove.Unknown, "the task does something that cannot be followed, and may wait"); err != nil {
		return err
	}
	const waits = "the task may wait for something, so it needs a goroutine of its own"
	if err := e.only(work, quiet|prove.Signals|prove.Locks|prove.Output, waits); err != nil {
		return err
	}
	if !counted {
		return errors.New("the WaitGroup that follows does not wait for this goroutine")
	}
	if doneEarly {
		return errors.New("the task goes on after it has called Done, so the starter does not wait for all of it")
	}
	if work.Has(prove.Observes) && work.Has(prove.Signals) {
		return errors.New("the tasks may signal to each other, so they may need to run side by side")
	}
	if err := e.keepPanicFatal(t, work); err != nil {
		return err
	}
	starter := e.Effects(func(c inspector.Cursor) bool { return e.isBookkeeping(c, *t) }, region...)
	allowed := quiet | prove.Output | prove.Input
	if work.Has(prove.Output) {
		allowed &^= prove.Input // the starter may be the reader of a pipe that the tasks write to
	}
	if err := e.only(starter, allowed, "the starter may signal or wait while its tasks run"); err != nil {
		return err
	}
	if work.Has(prove.Output) {
		return e.canWriteInTurn(*t, region, isDone)
	}
	return nil
}

// endsTask reports whether a call is deferred, or is the last thing that its function does.
func endsTask(call inspector.Cursor) bool {
	for range call.Enclosing((*ast.DeferStmt)(nil)) {
		return true
	}
	stmt := syntax.Statement(call)
	rest := syntax.Following(stmt)
	if len(rest) > 0 {
		return syntax.Is[*ast.ReturnStmt](rest[0].Node())
	}
	return stmt.Parent() == syntax.Body(syntax.Function(call))
}

// regionUntilWait returns the statements from the one that holds start up to a group's Wait, and that group.
func (e *editor) regionUntilWait(start inspector.Cursor) ([]inspector.Cursor, *types.Var) {
	for outer := range start.Enclosing() {
		if outer == syntax.Function(start) {
			break
		}
		if !syntax.InList(outer) || syntax.Statement(outer) != outer {
			continue
		}
		region := []inspector.Cursor{outer}
		for _, stmt := range syntax.Following(outer) {
			if group := e.awaitedBy(stmt.Node()); group != nil {
				return region, group
			}
			region = append(region, stmt)
		}
	}
	return nil, nil
}

// awaitedBy returns the group whose Wait is the first thing that a statement does, or nil.
func (e *editor) awaitedBy(stmt ast.Node) *types.Var {
	switch n := stmt.(type) {
	case *ast.IfStmt:
		return e.awaitedBy(n.Init)
	case *ast.ReturnStmt:
		if len(n.Results) > 0 && e.awaitedBy(n.Results[0]) != nil {
			return e.awaitedBy(n.Results[0])
		}
		if len(n.Results) == 2 && syntax.Is[*ast.Ident](n.Results[0]) {
			return e.awaitedBy(n.Results[1])
		}
	case *ast.AssignStmt:
		return e.awaitedBy(n.Rhs[0])
	}
	if wait := e.call(stmt, waitGroup+"Wait", errGroup+"Wait"); wait != nil {
		return e.variable(syntax.Receiver(wait))
	}
	return nil
}

// isBookkeeping matches the starter's own dealings with its tasks: starting this one, counting, and
// handing the same function to a library's pool instead.
func (e *editor) isBookkeeping(c inspector.Cursor, t task) bool {
	if c == t.start || c.Parent() == t.start {
		return true
	}
	call, ok := c.Node().(*ast.CallExpr)
	if !ok {
		return false
	}
	if e.call(call, waitGroup+"Add", waitGroup+"Done") != nil {
		return e.variable(syntax.Receiver(call)) == t.group
	}
	function := e.variable(t.function.Node())
	return function != nil && len(call.Args) == 1 && e.variable(call.Args[0]) == function && onOtherBranch(c, t.start)
}

// onOtherBranch reports whether a and b are on the two sides of one if statement.
func onOtherBranch(a, b inspector.Cursor) bool {
	for outer := range a.Enclosing((*ast.IfStmt)(nil)) {
		n := outer.Node().(*ast.IfStmt)
		inBody := func(c inspector.Cursor) bool { return syntax.Within(n.Body, c.Node().Pos()) }
		inElse := func(c inspector.Cursor) bool { return n.Else != nil && syntax.Within(n.Else, c.Node().Pos()) }
		if inBody(a) && inElse(b) || inElse(a) && inBody(b) {
			return true
		}
	}
	return false
}

// resultChannel matches "go func() { ...; ch <- v }()" where the next statement does nothing but receive
// from ch, and nothing else uses ch. It returns the call that makes ch, or nil.
func (e *editor) resultChannel(t task) *ast.CallExpr {
	literal, ok := t.function.Node().(*ast.FuncLit)
	next := syntax.Following(t.start)
	if !ok || t.group != nil || len(literal.Body.List) == 0 || len(next) == 0 {
		return nil
	}
	send, ok := literal.Body.List[len(literal.Body.List)-1].(*ast.SendStmt)
	if !ok || len(syntax.Own[*ast.ReturnStmt](t.function))+len(syntax.Own[*ast.DeferStmt](t.function)) > 0 {
		return nil
	}
	channel := e.variable(send.Chan)
	if channel == nil || channel.Kind() != types.LocalVar || len(e.Uses(channel)) != 2 {
		return nil
	}
	receive := e.Uses(channel)[1].Parent()
	if syntax.Function(e.Definition(channel)) != syntax.Function(t.start) || receive.Parent() != next[0] {
		return nil
	}
	arrow, ok := receive.Node().(*ast.UnaryExpr)
	isReceive := func(c inspector.Cursor) bool { return c == receive }
	if !ok || arrow.Op != token.ARROW || !e.Effects(isReceive, next[0]).Only(prove.Writes) {
		return nil
	}
	return e.call(e.initialValue(channel), "make")
}

// inlineCall is for a goroutine whose starter is blocked for as long as it runs, so it may wait for others.
func (e *editor) inlineCall(t task, made *ast.CallExpr) error {
	// Unknown code may lock the goroutine to its thread, or end it with runtime.Goexit.
	work := e.CallEffects(nil, t.function)
	if err := e.only(work, ^prove.Unknown, "the task may need a goroutine of its own"); err != nil {
		return err
	}
	e.change.Note = "" // the task never ran beside anything
	if err := e.keepPanicFatal(&t, work); err != nil {
		return err
	}
	if len(made.Args) == 1 {
		e.insert(made.Args[0].End(), ", 1")
	} else if size, _ := e.integer(made.Args[1]); size < 1 {
		return errors.New("the result's channel may have no room for it")
	}
	e.runHere(t, nil)
	return nil
}
