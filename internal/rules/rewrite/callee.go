package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// bufferCalls is bufferWrites for a function that writes one item, and that a loop calls.
//
//	func (j *journal) add(r row) { j.file.Write(...) }  =>  func (j *journal) add(w io.Writer, r row) { w.Write(...) }
//	for ... { j.add(r) }                                    for ... { j.add(buffered, r) }
//
// The function writes to a parameter, or to a field of its receiver, for which it gets a new parameter. All its
// callers are known, and the loop reaches it only through the calls that are changed.
func (e *editor) bufferCalls(first write) error {
	noLoop := errors.New("no one loop leads straight to the write, so nothing would be sure to flush a buffer")
	fn := syntax.Function(first.call)
	if first.to == nil || !fn.Valid() || !syntax.Is[*ast.FuncDecl](fn.Node()) {
		return noLoop
	}
	callers, complete := e.Callers(fn)
	calls := slices.DeleteFunc(slices.Clone(callers), func(call inspector.Cursor) bool {
		return len(syntax.Loops(call)) == 0
	})
	if !complete || len(calls) == 0 {
		return noLoop
	}
	loops := syntax.Loops(calls[0])
	b := &buffering{loop: loops[len(loops)-1]}
	for _, call := range calls {
		to, root := e.destinationAt(call, fn, first.to)
		isOwn := holds(b.loop, call) && syntax.Function(call) == syntax.Function(b.loop) && syntax.RunsNow(call)
		if !isOwn || to == "" || b.to != "" && b.to != to {
			return noLoop
		}
		if e.declaresIn(b.loop.Node(), root) || !e.isStdout(root) && !e.isFixed(root) {
			return errors.New("the destination may change from one pass to the next")
		}
		b.to = to
		if e.variable(first.to).IsField() {
			b.owner = root
		} else if field, ok := root.(*ast.SelectorExpr); ok {
			b.owner = field.X
		}
	}
	if err := e.planCalls(b, fn, first, calls); err != nil {
		return err
	}
	strays := false
	name, err := e.addBuffer(b, func(c inspector.Cursor) {
		strays = strays || slices.Contains(callers, c) && !slices.Contains(calls, c)
	})
	if err != nil {
		return err
	}
	if strays {
		return errors.New("the loop also reaches the write another way, which would overtake the buffered output")
	}
	if e.variable(first.to).Kind() == types.ParamVar {
		return e.passAsArgument(b, fn, calls, name)
	}
	return e.passAsNewArgument(b, fn, callers, name)
}

// destinationAt returns how the caller of fn would write fn's destination, which is a parameter or a field of
// the receiver, and the caller's own expression in it. Otherwise the text is empty.
func (e *editor) destinationAt(call, fn inspector.Cursor, to ast.Expr) (string, ast.Expr) {
	n := call.Node().(*ast.CallExpr)
	signature := e.Signature(fn)
	if len(n.Args) != signature.Params().Len() && !signature.Variadic() {
		return "", nil
	}
	if index := slices.Index(slices.Collect(signature.Params().Variables()), e.variable(to)); index >= 0 {
		if e.variable(n.Args[index]) == nil {
			return "", nil
		}
		return e.text(n.Args[index]), n.Args[index]
	}
	field, isField := to.(*ast.SelectorExpr)
	method, isMethod := n.Fun.(*ast.SelectorExpr)
	if !isField || !isMethod || signature.Recv() == nil || e.variable(field.X) != signature.Recv() {
		return "", nil
	}
	if e.variable(method.X) == nil || len(e.Info.Selections[method].Index()) > 1 {
		return "", nil
	}
	return e.text(method.X) + "." + field.Sel.Name, method.X
}

// planCalls adds fn's writes to the plan. Either fn deals with their errors itself, by ignoring them or by ending
// the program, or it returns them and the loop checks them.
func (e *editor) planCalls(b *buffering, fn inspector.Cursor, first write, calls []inspector.Cursor) error {
	const returned = "returned" // stands for the loop's own check until that is known
	for _, c := range syntax.Own[*ast.CallExpr](fn) {
		w, ok := e.writeAt(c)
		if !ok || w.to == nil || !sameText(w.to, first.to) ||
			e.variable(syntax.Root(w.to)) != e.variable(syntax.Root(first.to)) {
			continue
		}
		check, checker, err := e.errorCheckOf(w, fn)
		if e.returnsErrorOf(c) {
			check = returned
			checker = c
		} else if err != nil {
			return err
		}
		if check != returned && check != ignoreError && !e.meansTheSameAt(checker, c, b.loop) {
			return fmt.Errorf("the check of %s cannot be repeated after the loop", e.describe(c.Node()))
		}
		if err := b.add(w, check, checker); err != nil {
			return err
		}
	}
	if b.check != returned {
		return nil
	}
	for i, call := range calls {
		check, checker, err := e.errorCheckOf(write{call: call}, b.loop)
		if err != nil {
			return err
		}
		if i > 0 && check != b.check {
			return errors.New("the writes deal with their errors in different ways")
		}
		// The function may fail for other reasons too, so its callers' checks must flush.
		b.check = check
		b.failures = append(b.failures, checker)
	}
	return nil
}

// returnsErrorOf matches "_, err := write" where the next statement is "return err", or where the check
// of err is one statement that returns it, wrapped or not.
func (e *editor) returnsErrorOf(call inspector.Cursor) bool {
	assign, ok := call.Parent().Node().(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != 2 || !syntax.IsBlank(assign.Lhs[0]) || e.declared(assign.Lhs[1]) == nil {
		return false
	}
	next := syntax.Statement(call)
	if rest := syntax.Following(next); next.Node() == assign && len(rest) > 0 {
		next = rest[0]
	}
	last := next.Node()
	err := e.declared(assign.Lhs[1])
	test, ok := last.(*ast.IfStmt)
	if ok && test.Else == nil && e.errorTested(test.Cond) == err && len(test.Body.List) == 1 {
		last = test.Body.List[0]
	}
	result, ok := last.(*ast.ReturnStmt)
	return ok && len(result.Results) == 1 && mentionsName(result, err.Name())
}

// meansTheSameAt reports whether the check of a write's error could stand after a loop in another function:
// it does not return, and each name in it that is not its own means the same there.
func (e *editor) meansTheSameAt(checker, call, loop inspector.Cursor) bool {
	home := e.fileAt(loop.Node().Pos())
	if home == nil || len(syntax.Own[*ast.ReturnStmt](checker)) > 0 {
		return false
	}
	return syntax.All(syntax.Own[*ast.Ident](checker), func(id inspector.Cursor) bool {
		obj := e.Info.Uses[id.Node().(*ast.Ident)]
		isOwn := obj == nil || holds(call, id) || syntax.WholeOperand(id) != id ||
			syntax.TypeName(obj.Type()) == "error"
		return isOwn || home.lookup(obj.Name(), loop.Node().End()) == obj
	})
}

// passAsArgument gives the buffer to the parameter that is written to, which becomes an io.Writer.
func (e *editor) passAsArgument(b *buffering, fn inspector.Cursor, calls []inspector.Cursor, name string) error {
	param := e.variable(b.writes[0].to)
	declared := e.Definition(param).Parent().Node().(*ast.Field)
	if len(e.Uses(param)) != len(b.writes) || len(declared.Names) > 1 {
		return fmt.Errorf("the function does more with %s than write to it", param.Name())
	}
	if syntax.TypeName(param.Type()) != "io.Writer" {
		e.replace(declared.Type, "%s.Writer", e.imported(fn.Node(), "io"))
	}
	for _, w := range b.writes {
		e.writeThrough(w, param.Name())
	}
	index := slices.Index(slices.Collect(e.Signature(fn).Params().Variables()), param)
	for _, call := range calls {
		e.replace(call.Node().(*ast.CallExpr).Args[index], "%s", name)
	}
	return nil
}

// passAsNewArgument gives the method a first parameter to write to. Its callers outside the loop pass the field.
func (e *editor) passAsNewArgument(b *buffering, fn inspector.Cursor, callers []inspector.Cursor, name string) error {
	decl := fn.Node().(*ast.FuncDecl)
	params := decl.Type.Params
	isUnnamed := len(params.List) > 0 && len(params.List[0].Names) == 0
	if isUnnamed || e.source.unreadMentions(e.Info.Defs[decl.Name].Pkg(), decl.Name.Name, true) {
		return fmt.Errorf("%s needs another parameter, and a test or a file for another system calls it",
			decl.Name.Name)
	}
	param := e.local(fn, "w")
	e.insert(params.Opening+1, "%s %s.Writer, ", param, e.imported(decl, "io"))
	for _, w := range b.writes {
		e.writeThrough(w, param)
	}
	for _, call := range callers {
		to, _ := e.destinationAt(call, fn, b.writes[0].to)
		if to == "" || !syntax.RunsNow(call) {
			return fmt.Errorf("%s cannot pass the destination", e.describe(call.Node()))
		}
		if holds(b.loop, call) {
			to = name
		}
		e.insert(call.Node().(*ast.CallExpr).Lparen+1, "%s, ", to)
	}
	return nil
}

// writeThrough makes a write go to the named variable, which is a plain io.Writer.
func (e *editor) writeThrough(w write, name string) {
	if call := e.call(w.call.Node(), "(*os.File).WriteString"); call != nil {
		e.replaceSpan(call.Pos(), call.Lparen+1, "%s.WriteString(%s, ", e.imported(call, "io"), name)
	} else {
		e.redirect(w, name)
	}
}
