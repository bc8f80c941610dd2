package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// bufferWrites puts a buffer before a file, standard output or an io.Pipe for the length of one loop.
//
//	for ... {                                       buffered := bufio.NewWriterSize(f, 64<<10)
//		if _, err := fmt.Fprint(f, v); ...  =>      defer buffered.Flush()
//	}                                               for ... { if _, err := fmt.Fprint(buffered, v); ... }
//	                                                if err := buffered.Flush(); ...
//
// Apart from these writes the loop only computes, so nothing that could look at the destination runs or is told
// of progress, and no byte waits on a quiet peer. No other goroutine writes there. The buffer is flushed after
// the loop, before each return, exit and labelled jump, and in a panic. The error of each flush goes through the
// code that checked the writes. The writes may also be in a function that the loop calls: see bufferCalls.
var bufferWrites = rewrite{
	name:    "buffer-writes",
	summary: "buffer the loop's writes",
	note:    "the output appears in blocks of 64 KiB while the loop runs",
	at: func(e *editor, c inspector.Cursor) error {
		first, ok := e.writeAt(c)
		if !ok {
			return errNoMatch
		}
		if err := e.isOwnStream(first); err != nil {
			return err
		}
		loops := syntax.Loops(c)
		if len(loops) == 0 {
			return e.bufferCalls(first)
		}
		return e.bufferLoop(loops[len(loops)-1], first)
	},
}

// A write is a call that writes to a stream.
type write struct {
	call inspector.Cursor
	// to is the stream. It is nil for fmt.Print and its like.
	to ast.Expr
}

// destination returns the text of the stream.
func (w write) destination(e *editor) string {
	if w.to == nil || e.isStdout(w.to) {
		return "os.Stdout"
	}
	return e.text(w.to)
}

func (e *editor) isStdout(x ast.Node) bool { return e.isVariable(x, "os.Stdout") }

func (e *editor) writeAt(c inspector.Cursor) (write, bool) {
	call, ok := c.Node().(*ast.CallExpr)
	if !ok || !syntax.RunsNow(c) {
		return write{}, false
	}
	if len(call.Args) == 1 {
		if _, several := e.Info.TypeOf(call.Args[0]).(*types.Tuple); several {
			return write{}, false
		}
	}
	switch syntax.CalleeName(e.Info, call) {
	case "fmt.Print", "fmt.Printf", "fmt.Println":
		return write{call: c}, syntax.Is[*ast.SelectorExpr](call.Fun)
	case "fmt.Fprint", "fmt.Fprintf", "fmt.Fprintln", "io.WriteString", "encoding/binary.Write":
		return write{c, call.Args[0]}, true
	case "(*os.File).Write", "(*os.File).WriteString", "(io.Writer).Write", "(*io.PipeWriter).Write":
		return write{c, syntax.Receiver(call)}, true
	}
	return write{}, false
}

// bufferLoop is for writes that stand in the loop itself.
func (e *editor) bufferLoop(loop inspector.Cursor, first write) error {
	if first.to != nil && (e.declaresIn(loop.Node(), first.to) || e.assignsIn(loop, first.to)) {
		return errors.New("the destination changes from one pass to the next")
	}
	b := &buffering{loop: loop, to: first.destination(e)}
	if field, ok := first.to.(*ast.SelectorExpr); ok {
		b.owner = field.X
	}
	for _, c := range syntax.Own[*ast.CallExpr](syntax.Body(loop)) {
		w, ok := e.writeAt(c)
		if !ok || w.destination(e) != b.to || w.to != nil && e.declaresIn(loop.Node(), w.to) {
			continue
		}
		check, checker, err := e.errorCheckOf(w, loop)
		if err != nil {
			return err
		}
		if err := b.add(w, check, checker); err != nil {
			return err
		}
	}
	name, err := e.addBuffer(b, nil)
	for _, w := range b.writes {
		e.redirect(w, name)
	}
	return err
}

// redirect makes a write go to the named io.Writer.
func (e *editor) redirect(w write, name string) {
	call := w.call.Node().(*ast.CallExpr)
	if w.to != nil {
		e.replace(w.to, "%s", name)
		return
	}
	function := call.Fun.(*ast.SelectorExpr).Sel
	e.replace(function, "F%s", strings.ToLower(function.Name))
	e.insert(call.Lparen+1, "%s, ", name)
}

// formatsQuietly checks the methods, such as String, that the writes may call on their arguments.
func (e *editor) formatsQuietly(writes []write) error {
	for _, w := range writes {
		call := w.call.Node().(*ast.CallExpr)
		for _, arg := range call.Args {
			if arg != w.to && !e.FormatEffects(w.call.Child(arg)).Only(prove.Writes|prove.Looks) {
				return fmt.Errorf("formatting %s may run code that cannot be followed", e.describe(arg))
			}
		}
	}
	return nil
}

// errorCheckOf returns a format for a statement that treats the error of a flush as the write's is treated,
// and the code that does so for the write.
func (e *editor) errorCheckOf(w write, loop inspector.Cursor) (format string, checker inspector.Cursor, err error) {
	stmt := syntax.Statement(w.call)
	unclear := fmt.Errorf("the result of %s is used in a way that a flush cannot repeat", e.describe(w.call.Node()))
	if w.call.Parent() == stmt && syntax.Is[*ast.ExprStmt](stmt.Node()) {
		return ignoreError, w.call, nil
	}
	helper := w.call.Parent()
	if helper.Parent() == stmt && syntax.Is[*ast.ExprStmt](stmt.Node()) && e.isErrorCheck(helper) {
		name := e.text(helper.Node().(*ast.CallExpr).Fun)
		if e.Signature(e.Callee(helper)).Params().Len() == 2 {
			return name + "(0, %s)", helper, nil
		}
		return name + "(%s)", helper, nil
	}
	assign, ok := w.call.Parent().Node().(*ast.AssignStmt)
	if !ok || len(assign.Rhs) != 1 || len(assign.Lhs) == 2 && !syntax.IsBlank(assign.Lhs[0]) {
		return "", stmt, unclear
	}
	result := assign.Lhs[len(assign.Lhs)-1]
	if syntax.IsBlank(result) {
		return ignoreError, w.call, nil
	}
	checker = stmt
	if next := syntax.Following(stmt); stmt.Node() == assign && len(next) > 0 {
		checker = next[0]
	}
	test, ok := checker.Node().(*ast.IfStmt)
	if !ok || test.Init != nil && test.Init != assign || test.Else != nil || !syntax.Is[*ast.Ident](result) ||
		e.errorTested(test.Cond) != e.variable(result) || !e.leaves(test.Body.List) || !canCopy(e, test.Body) {
		return "", stmt, unclear
	}
	// The check is repeated after the loop, where the loop's variables and labels are gone.
	needsLoop := syntax.Contains(test.Body, func(id *ast.Ident) bool {
		obj := e.Info.Uses[id]
		return obj != nil && obj != e.variable(result) && syntax.Within(labelled(loop).Node(), obj.Pos()) &&
			!syntax.Within(test.Body, obj.Pos())
	})
	if needsLoop || syntax.Contains(test.Body, func(*ast.BranchStmt) bool { return true }) {
		return "", stmt, unclear
	}
	body := strings.ReplaceAll(e.text(test.Body), "%", "%%")
	if syntax.Within(loop.Node(), e.variable(result).Pos()) {
		return fmt.Sprintf("if %s := %%s; %[1]s != nil %s", e.text(result), body), checker, nil
	}
	// The variable outlives the loop and may hold another error, which a flush that succeeds must not clear.
	const keep = "if %s := %%s; %[1]s != nil {\n%s = %[1]s\n%[3]s"
	body = strings.TrimSpace(strings.TrimPrefix(body, "{"))
	return fmt.Sprintf(keep, e.local(loop, "flushErr"), e.text(result), body), checker, nil
}
