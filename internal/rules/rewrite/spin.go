package rewrite

import (
	"errors"
	"go/ast"
	"go/token"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// deleteYield removes a yield from a loop that is working.
//
//	for i := range work {            for i := range work {
//		do(i)                    =>      do(i)
//		if i%64 == 0 {               }
//			runtime.Gosched()
//		}
//	}
//
// The scheduler preempts goroutines by itself, so a yield promises nothing. A guard goes too only if evaluating
// it changes nothing. A loop that may be waiting for another goroutine keeps its yield, or it would spin harder.
var deleteYield = rewrite{
	name:    "delete-yield",
	summary: "delete the call of runtime.Gosched",
	reach:   everyLine,
	at: func(e *editor, c inspector.Cursor) error {
		if !e.isYield(c.Node()) || !syntax.InList(c) {
			return errNoMatch
		}
		if e.mayBeWaiting(c, 0) {
			return errors.New("the loop may be waiting for another goroutine, and would spin harder without its yield")
		}
		return e.discard(c)
	},
}

func (e *editor) isYield(n ast.Node) bool {
	return syntax.Is[*ast.ExprStmt](n) && e.call(n, "runtime.Gosched") != nil
}

// mayBeWaiting reports whether the innermost loop round c, here or in a caller, may be one that waits.
func (e *editor) mayBeWaiting(c inspector.Cursor, depth int) bool {
	const maxDepth = 3
	for outer := range c.Enclosing((*ast.CommClause)(nil)) {
		if outer.Node().(*ast.CommClause).Comm == nil {
			return true
		}
	}
	loops := syntax.Loops(c)
	if len(loops) == 0 {
		if depth == maxDepth || !syntax.Function(c).Valid() {
			return true
		}
		calls, complete := e.Callers(syntax.Function(c))
		if !complete && isAlone(c) {
			return true // a function that only yields is some loop's way of pausing
		}
		return slices.ContainsFunc(calls, func(call inspector.Cursor) bool { return e.mayBeWaiting(call, depth+1) })
	}
	loop := loops[0]
	isYield := func(inner inspector.Cursor) bool { return e.call(inner.Node(), "runtime.Gosched") != nil }
	effects := e.Effects(isYield, loop)
	if n, ok := loop.Node().(*ast.ForStmt); ok && !e.IsCounted(n) {
		if n.Cond != nil && e.watchesOthers(loop, n.Cond) {
			return true
		}
		for _, exit := range syntax.EarlyExits(loop) {
			if guard, ok := exit.Parent().Parent().Node().(*ast.IfStmt); ok && e.watchesOthers(loop, guard.Cond) {
				return true
			}
		}
		return !effects.Only(prove.Writes|prove.Output|prove.Input|prove.Ends) ||
			!effects.Has(prove.Writes|prove.Output)
	}
	// A loop with a bound is a number of attempts if it does nothing else, or if what it sees can end it.
	watches := effects.Has(prove.Observes | prove.Signals | prove.Locks)
	return effects.Only(prove.Looks) || watches && len(syntax.EarlyExits(loop)) > 0
}

// watchesOthers reports whether a loop's condition reads a variable that only other code assigns.
// That is a data race, but the yield may be all that makes the compiler read the variable again.
func (e *editor) watchesOthers(loop inspector.Cursor, cond ast.Expr) bool {
	return syntax.Contains(cond, func(id *ast.Ident) bool {
		v := e.variable(id)
		return v != nil && e.isReassigned(v) && !e.assignsIn(loop, id)
	})
}

// deleteSpin removes a bounded spin that comes before a real wait.
//
//	for i := 0; i < n && q.size.Load() == 0; i++ {
//		runtime.Gosched()                            =>
//	}
//	q.mu.Lock()                                          q.mu.Lock()
//	for len(q.items) == 0 { q.ready.Wait() }             for len(q.items) == 0 { q.ready.Wait() }
//
// The spin changes nothing, and may give up at any moment, so the code after it cannot rely on it.
var deleteSpin = rewrite{
	name:     "delete-spin",
	summary:  "delete the spin that comes before the wait",
	tradeOff: "a wake-up always goes through the scheduler, which takes a few microseconds",
	at: func(e *editor, c inspector.Cursor) error {
		at, loop := e.spinAt(c)
		if loop == nil || loop.Post == nil || !syntax.InList(at) {
			return errNoMatch
		}
		bounded := *loop
		for _, test := range conjuncts(loop.Cond) {
			bounded.Cond = test
			if e.IsCounted(&bounded) {
				break
			}
		}
		if !e.IsCounted(&bounded) || !e.onlyLooks(at, loop.Cond, loop.Init) || e.Effects(nil, at).Has(prove.Writes) {
			return errors.New("the loop does more than look and count, so it cannot be deleted")
		}
		following := syntax.Following(e.withGuards(at))
		wait := slices.IndexFunc(following, e.blocks)
		if wait < 0 {
			return errors.New("no blocking wait follows the spin, so the spin is all the waiting that there is")
		}
		if slices.ContainsFunc(following[:wait], func(stmt inspector.Cursor) bool { return e.givesUp(stmt, loop) }) {
			return errors.New("the code gives up if the spin runs out, so the spin is its time limit")
		}
		if slices.ContainsFunc(syntax.Own[*ast.CommClause](following[wait]), e.waitsForTime) {
			return errors.New("the wait that follows has a timeout, which would come sooner without the spin")
		}
		for _, test := range conjuncts(loop.Cond) {
			if test != bounded.Cond && !e.shareVariable(test, following[wait].Node()) {
				return errors.New("the wait that follows is for something else, so the spin is a wait of its own")
			}
		}
		return e.discard(at)
	},
}

// shareVariable reports whether some variable or field is mentioned in both a and b.
func (e *editor) shareVariable(a, b ast.Node) bool {
	return syntax.Contains(a, func(id *ast.Ident) bool {
		v := e.variable(id)
		return v != nil && syntax.Contains(b, func(other *ast.Ident) bool { return e.variable(other) == v })
	})
}

// givesUp matches an if statement that leaves on one of the conditions on which the spin goes on.
func (e *editor) givesUp(stmt inspector.Cursor, spin *ast.ForStmt) bool {
	test, ok := stmt.Node().(*ast.IfStmt)
	return ok && e.leaves(test.Body.List) && slices.ContainsFunc(conjuncts(spin.Cond), func(waiting ast.Expr) bool {
		return slices.ContainsFunc(conjuncts(test.Cond), func(x ast.Expr) bool { return sameText(x, waiting) })
	})
}

// blocks matches a plain receive, a select with no default case, and a loop round Cond.Wait.
func (e *editor) blocks(stmt inspector.Cursor) bool {
	switch n := stmt.Node().(type) {
	case *ast.SelectStmt:
		_, fallback := syntax.Cases(n)
		return fallback == nil
	case *ast.ForStmt:
		return syntax.Contains(n, func(call *ast.CallExpr) bool { return e.call(call, "(*sync.Cond).Wait") != nil })
	}
	return syntax.ReceivedFrom(stmt.Node()) != nil
}

// conjuncts splits a && b && c.
func conjuncts(x ast.Expr) []ast.Expr {
	if and, ok := ast.Unparen(x).(*ast.BinaryExpr); ok && and.Op == token.LAND {
		return append(conjuncts(and.X), conjuncts(and.Y)...)
	}
	return []ast.Expr{x}
}

var attempts = regexp.MustCompile(`sync/atomic\..*CompareAndSwap|sync\.\w+\)\.TryR?Lock`)

// sleepInSpin makes a loop that only waits sleep between its looks.
//
//	for !ready.Load() {              for !ready.Load() {
//		runtime.Gosched()    =>          time.Sleep(100 * time.Microsecond)
//	}                                }
//
// The condition is still tested until it holds, and nothing counts the passes.
var sleepInSpin = rewrite{
	name:     "sleep-in-spin",
	summary:  "sleep between looks",
	tradeOff: "what the loop waits for is noticed up to a millisecond later; a mutex or a channel has no such delay",
	at: func(e *editor, c inspector.Cursor) error {
		at, loop := e.spinAt(c)
		if loop == nil {
			return errNoMatch
		}
		if loop.Post != nil {
			return errors.New("the loop counts its passes, so sleeping would change what the count means")
		}
		// An attempt such as CompareAndSwap or TryLock changes nothing when it fails. A loop that goes on
		// when it succeeds is working.
		isAttempt := func(inner inspector.Cursor) bool {
			call, ok := inner.Node().(*ast.CallExpr)
			return ok && attempts.MatchString(syntax.CalleeName(e.Info, call)) && isNegated(inner)
		}
		condition := e.Effects(isAttempt, at.Child(loop.Cond))
		if err := e.only(condition, prove.Looks|prove.Locks, "the loop's condition may do work"); err != nil {
			return err
		}
		if condition.Has(prove.Clock) {
			return errors.New("the loop watches the clock, so it is there to be more exact than a sleep")
		}
		const sleep = "%s.Sleep(100 * %[1]s.Microsecond)"
		if len(loop.Body.List) == 0 {
			e.insertBelow(loop.Body.Lbrace+1, sleep, e.imported(loop, "time"))
		} else {
			e.replace(loop.Body.List[0], sleep, e.imported(loop, "time"))
		}
		return nil
	},
}

// isNegated reports whether x stands under an odd number of negations, counting "== false" as one.
func isNegated(x inspector.Cursor) bool {
	negated := false
	for outer := range x.Enclosing() {
		switch n := outer.Node().(type) {
		case *ast.UnaryExpr:
			negated = negated != (n.Op == token.NOT)
		case *ast.BinaryExpr:
			negated = negated != (n.Op == token.EQL && mentionsName(n.Y, "false"))
		case ast.Stmt:
			return negated
		}
	}
	return negated
}

// spinAt returns the loop that c is or that c yields in, if it has a condition and its body at most yields.
func (e *editor) spinAt(c inspector.Cursor) (inspector.Cursor, *ast.ForStmt) {
	if e.isYield(c.Node()) {
		c = c.Parent().Parent()
	}
	loop, ok := c.Node().(*ast.ForStmt)
	if !ok || loop.Cond == nil || len(loop.Body.List) > 1 ||
		!syntax.All(loop.Body.List, func(s ast.Stmt) bool { return e.isYield(s) }) {
		return c, nil
	}
	return c, loop
}
