package prove

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/schedtax/schedtax/internal/syntax"
)

// An Effect is a set of the things that running some code may do, besides reading memory and computing.
type Effect uint

// The effects.
const (
	Writes   Effect = 1 << iota // assigns to memory that outlives the code
	Observes                    // looks at what another goroutine changes: an atomic load, ctx.Err
	Clock                       // reads the time
	Yields                      // calls runtime.Gosched
	Signals                     // changes what another goroutine may be waiting for: an atomic store, close
	Locks                       // takes a mutex and releases it
	Sleeps                      // calls time.Sleep
	Output                      // writes to a file, a connection or a log
	Input                       // reads from a file or a connection, which may wait for a peer
	Waits                       // may wait for another goroutine
	Ends                        // ends the program or panics on purpose
	Unknown                     // anything else, such as starting a goroutine or a call that cannot be followed

	// Looks are the effects of code that can be run more or less often without changing anything.
	Looks = Observes | Clock | Yields
)

// maxNodes bounds the work on one question. Past it, the answer is Unknown.
const maxNodes = 200_000

// A Summary is what running some code may do, itself or through its calls.
type Summary struct {
	causes   []cause
	accesses map[access]bool
	// panics is the first operation that may panic, or nil.
	panics ast.Node
}

// A cause is the first place at which an effect was seen.
type cause struct {
	effect Effect
	node   ast.Node
}

// Beyond returns a node that has an effect outside the allowed ones, or nil if there is none.
func (s *Summary) Beyond(allowed Effect) ast.Node {
	for _, c := range s.causes {
		if c.effect&^allowed != 0 {
			return c.node
		}
	}
	return nil
}

// Only reports whether the code has none but the allowed effects.
func (s *Summary) Only(allowed Effect) bool { return s.Beyond(allowed) == nil }

// Has reports whether the code may have any of the effects.
func (s *Summary) Has(effects Effect) bool { return !s.Only(^(effects | Unknown)) }

// A Handled function reports whether the caller accounts for a statement or an operation itself.
// The operation is then left out of the summary, but its operands are not.
type Handled func(inspector.Cursor) bool

// Effects summarises the code, which may be statements, expressions or a function. handled may be nil.
func (p *Program) Effects(handled Handled, code ...inspector.Cursor) *Summary {
	w := p.newWalker(handled)
	for _, c := range code {
		w.enter(frame{root: c})
	}
	return &w.summary
}

// CallEffects summarises a call of the function that the expression x evaluates to.
func (p *Program) CallEffects(handled Handled, x inspector.Cursor) *Summary {
	w := p.newWalker(handled)
	w.callValue(x, frame{root: x})
	return &w.summary
}

// FormatEffects summarises the methods, such as String, that formatting the value of x may call.
func (p *Program) FormatEffects(x inspector.Cursor) *Summary {
	w := p.newWalker(nil)
	w.callImplicitMethods(p.Info.TypeOf(x.Node().(ast.Expr)), x, frame{root: x}, map[types.Type]bool{})
	return &w.summary
}

func (p *Program) newWalker(handled Handled) *walker {
	summary := Summary{accesses: map[access]bool{}}
	return &walker{Program: p, handled: handled, summary: summary, entered: map[frame]bool{}}
}

type walker struct {
	*Program
	handled Handled
	summary Summary
	seen    Effect
	entered map[frame]bool
	nodes   int
}

// A frame is one piece of code that is being walked. The variables that root declares are its own.
type frame struct {
	root inspector.Cursor
	// spinning is set under a loop that goes on until some condition holds.
	spinning bool
}

func (w *walker) add(effect Effect, at inspector.Cursor, f frame) {
	// A loop that watches shared state or the clock may be waiting for another goroutine.
	if f.spinning && effect&(Observes|Clock|Yields|Signals|Locks|Sleeps) != 0 {
		effect |= Waits
	}
	if effect&^w.seen != 0 {
		w.seen |= effect
		w.summary.causes = append(w.summary.causes, cause{effect, at.Node()})
	}
}

func (w *walker) enter(f frame) {
	if !w.entered[f] {
		w.entered[f] = true
		w.walk(f.root, f)
	}
}

func (w *walker) walk(c inspector.Cursor, f frame) {
	w.nodes++
	if w.nodes > maxNodes {
		w.add(Unknown, c, f)
	}
	if w.seen&Unknown != 0 {
		return
	}
	switch n := c.Node().(type) {
	case *ast.FuncLit:
		if c != f.root {
			return // its body runs only if it is called
		}
	case *ast.ForStmt:
		f.spinning = f.spinning || !w.IsCounted(n)
	case *ast.BranchStmt:
		if n.Tok == token.GOTO {
			w.add(Unknown, c, f)
		}
	}
	if w.summary.panics == nil && w.mayPanic(c) {
		w.summary.panics = c.Node()
	}
	if w.handled == nil || !w.handled(c) {
		w.operation(c, f)
	}
	for child := range c.Children() {
		w.walk(child, f)
	}
}

// IsCounted matches a loop such as "for i := a; i < b; i++", in which only the last clause changes i.
func (p *Program) IsCounted(loop *ast.ForStmt) bool {
	step, steps := loop.Post.(*ast.IncDecStmt)
	test, tests := loop.Cond.(*ast.BinaryExpr)
	if !steps || !tests || !slices.Contains([]token.Token{token.LSS, token.LEQ, token.GTR, token.GEQ}, test.Op) {
		return false
	}
	counter := syntax.Variable(p.Info, step.X)
	if counter == nil || counter != syntax.Variable(p.Info, test.X) {
		return false
	}
	return syntax.All(p.Uses(counter), func(use inspector.Cursor) bool {
		return !syntax.Within(loop.Body, use.Node().Pos()) || !syntax.IsAssigned(use) && !syntax.IsAddressed(use)
	})
}

// operation records what the node itself does, apart from its operands.
func (w *walker) operation(c inspector.Cursor, f frame) {
	switch n := c.Node().(type) {
	case *ast.GoStmt:
		w.add(Unknown, c, f)
	case *ast.SelectStmt:
		if _, fallback := syntax.Cases(n); fallback == nil {
			w.add(Waits, c, f)
		}
	case *ast.SendStmt:
		w.add(Signals|Waits, c, f)
	case *ast.UnaryExpr:
		if n.Op != token.ARROW {
			return
		}
		// Receiving from a context takes nothing from anyone, and a select decides whether it waits.
		inSelect := c.Parent().ParentEdgeKind() == edge.CommClause_Comm
		if inSelect && syntax.ContextOf(w.Info, n.X, "Done") != nil {
			w.add(Observes, c, f)
		} else {
			w.add(Signals|Waits, c, f)
		}
	case *ast.RangeStmt:
		switch over := c.Child(n.X); w.typeOf(over).(type) {
		case *types.Chan:
			w.add(Signals|Waits, c, f)
		case *types.Signature:
			w.iterate(over, f)
		case *types.Interface:
			w.add(Unknown, c, f) // a type parameter
		default:
			w.touchElements(over, false, f)
		}
	case *ast.CallExpr:
		w.call(c, f)
	case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr, *ast.StarExpr:
		w.touch(c, f)
	}
}

// iterate accounts for the iterator of a range statement. Those of the standard library only call the loop's body.
func (w *walker) iterate(over inspector.Cursor, f frame) {
	if call, ok := over.Node().(*ast.CallExpr); ok {
		if fn := typeutil.StaticCallee(w.Info, call); fn != nil && onlyComputes(fn) {
			return
		}
	}
	w.add(Unknown, over, f)
}

func (w *walker) call(c inspector.Cursor, f frame) {
	call := c.Node().(*ast.CallExpr)
	if w.Info.Types[call.Fun].IsType() {
		w.touchElements(c.Child(call.Args[0]), false, f)
		return
	}
	switch callee := typeutil.Callee(w.Info, call).(type) {
	case *types.Builtin:
		w.callBuiltin(c, callee.Name(), f)
	case *types.Func:
		if !w.callStandard(c, callee, f) {
			w.callDeclared(callee, c, f)
		}
	default:
		w.callValue(c.Child(call.Fun), f)
	}
}

func (w *walker) callBuiltin(c inspector.Cursor, name string, f frame) {
	args := c.Node().(*ast.CallExpr).Args
	switch name {
	case "append", "copy", "clear", "delete":
		for i, arg := range args {
			w.touchElements(c.Child(arg), i == 0, f)
		}
	case "len", "cap":
		if _, ok := w.typeOf(c.Child(args[0])).(*types.Chan); ok {
			w.add(Observes, c, f)
		} else if _, ok := w.typeOf(c.Child(args[0])).(*types.Map); ok {
			w.touchElements(c.Child(args[0]), false, f)
		}
	case "make", "new", "min", "max", "complex", "real", "imag":
	case "close":
		// The channel may be nil, or already closed.
		w.summary.panics = cmp.Or(w.summary.panics, c.Node())
		w.add(Signals, c, f)
	case "panic":
		w.add(Ends, c, f)
	case "print", "println":
		w.add(Output, c, f)
	default:
		w.add(Unknown, c, f)
	}
}

func (w *walker) callDeclared(fn *types.Func, at inspector.Cursor, f frame) {
	receiver := fn.Signature().Recv()
	if isStandard(fn) && !w.Definition(fn).Valid() || receiver != nil && types.IsInterface(receiver.Type()) {
		w.add(Unknown, at, f)
	} else if decl := w.Declaration(fn); decl.Valid() {
		w.enter(frame{decl, f.spinning})
	} else {
		w.add(Unknown, at, f)
	}
}

// callValue accounts for a call of every function that x may hold.
func (w *walker) callValue(x inspector.Cursor, f frame) {
	sources := []inspector.Cursor{x}
	if !syntax.Is[*ast.FuncLit](x.Node()) && w.namedFunc(x) == nil {
		if !syntax.Is[*ast.FuncLit](w.onlyValue(x.Node().(ast.Expr))) {
			// The function may be nil.
			w.summary.panics = cmp.Or(w.summary.panics, x.Node())
		}
		value := w.Follow(x)
		if value.Open || len(value.Sources) == 0 {
			w.add(Unknown, x, f)
		}
		sources = value.Sources
	}
	for _, source := range sources {
		if syntax.Is[*ast.FuncLit](source.Node()) {
			w.enter(frame{source, f.spinning})
		} else if fn := w.namedFunc(source); fn != nil {
			w.callDeclared(fn, source, f)
		} else {
			w.add(Unknown, x, f)
		}
	}
}

// namedFunc returns the function or method that x names, or nil.
func (p *Program) namedFunc(x inspector.Cursor) *types.Func {
	id, _ := x.Node().(*ast.Ident)
	if selector, ok := x.Node().(*ast.SelectorExpr); ok {
		id = selector.Sel
	}
	fn, _ := p.Info.Uses[id].(*types.Func)
	return fn
}
