package rewrite

import (
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

var bufferPipe = rewrite{
	summary:   "buffer the writes to the pipe",
	caution:   "the reader sees nothing until the buffer is full or the writer is done",
	everyLine: true,
	anywhere:  true,
	at: func(e *editor, c inspector.Cursor) bool {
		assign, ok := c.Node().(*ast.AssignStmt)
		if !ok || e.call(assign.Rhs[0], "io.Pipe") == nil || e.local(assign.Lhs[1]) == nil || !e.blamesPipe() {
			return false
		}
		// One goroutine must do all the writing, since the buffer has no lock.
		w := e.local(assign.Lhs[1])
		uses := e.uses(w)
		if len(uses) == 0 {
			return false
		}
		writer := function(uses[0])
		lit, ok := writer.Node().(*ast.FuncLit)
		if !ok || writer == function(c) {
			return false
		}
		buffer, closed := e.fresh(c, "buffered"), false
		e.insertAfter(&ast.Ident{NamePos: lit.Body.Lbrace, Name: "{"}, "%s := %s.NewWriter(%s)", buffer, e.imported(lit, "bufio"), w.Name())
		for _, use := range uses {
			call := use.Parent().Parent()
			closing := e.call(call.Node(), "(*io.PipeWriter).Close", "(*io.PipeWriter).CloseWithError")
			switch stmt := call.Parent(); {
			case function(use) != writer:
				return false
			case e.isWriterArgument(use), use.ParentEdgeKind() == edge.SelectorExpr_X && e.call(call.Node(), "(*io.PipeWriter).Write") != nil:
				e.replace(use.Node(), "%s", buffer)
			case closing == nil || !inList(stmt) || len(closing.Args) > 0 && e.acts(closing.Args[0]):
				return false
			case is[*ast.DeferStmt](stmt.Node()):
				closed = true
				e.insertAfter(stmt.Node(), "defer %s.Flush()", buffer)
			default:
				closed = true
				e.insert(stmt.Node().Pos(), "%s.Flush() // fails only if the reader has gone\n", buffer)
			}
		}
		return closed
	},
}

// blamesPipe reports whether the finding's hand-offs are those of an io.Pipe, in this package.
func (e *editor) blamesPipe() bool {
	at, origin := e.file(e.finding.File), e.finding.Origin
	return at != nil && at.pkg == e.pkg && origin != nil && strings.HasPrefix(strings.ToLower(origin.Func), "io.(*pipe")
}

// isWriterArgument reports whether c is passed as a plain io.Writer, to a call that its own goroutine makes.
func (e *editor) isWriterArgument(c inspector.Cursor) bool {
	kind, i := c.ParentEdge()
	if kind != edge.CallExpr_Args || c.Parent().ParentEdgeKind() == edge.GoStmt_Call {
		return false
	}
	signature, ok := e.info.TypeOf(c.Parent().Node().(*ast.CallExpr).Fun).(*types.Signature)
	return ok && i < signature.Params().Len() && signature.Params().At(i).Type().String() == "io.Writer"
}
