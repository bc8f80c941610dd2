package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"regexp"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// stackKiB is what a handler behind a few layers of middleware typically grows to. It is also the largest
// size that the runtime keeps in each P's own cache, so a larger stack costs more to get than it saves.
const stackKiB = 16

// growStack grows a goroutine's stack in one step, before there is much on it to copy.
//
//	go func() {             go func() {
//		handle(r)   =>          growStack()
//	}()                         handle(r)
//	                        }()
//
// The added function has a large frame and does nothing, so no behaviour can depend on it.
var growStack = rewrite{
	name:    "grow-stack",
	summary: "grow the goroutine's stack once, while it is shallow",
	at: func(e *editor, c inspector.Cursor) error {
		fn, err := e.firstFunction(c)
		if err != nil {
			return err
		}
		body := syntax.Body(fn).Node().(*ast.BlockStmt)
		if len(body.List) > 0 && strings.HasPrefix(e.text(body.List[0]), "growStack") {
			return errors.New("the goroutine already grows its stack")
		}
		comment := e.commentAbove(syntax.TopLevel(fn).Node())
		if comment != nil && strings.Contains(e.text(comment), "//go:nosplit") {
			return errors.New("the function may not grow its stack")
		}
		helper := e.global(fn, "growStack", stackKiB)
		top := syntax.TopLevel(fn).Node()
		e.needs(top, "go1", "byte")
		e.insertBelow(body.Lbrace+1, "%s()", helper)
		e.declareLast(fn, stackGrower, helper, stackKiB, stackKiB/2, e.imported(top, "runtime"))
		e.change.Note = fmt.Sprintf("each of these goroutines holds %d KiB of stack from its start", stackKiB)
		return nil
	},
}

// The runtime doubles a stack until the frame fits, so a frame of half the size gives the whole.
const stackGrower = `// %[1]s grows the calling goroutine's stack to %[2]d KiB in one step. The runtime
// copies a stack each time that it doubles, which is cheap only while the stack is shallow.
//
//go:noinline
func %[1]s() {
	var frame [%[3]d << 10]byte
	%[4]s.KeepAlive(&frame)
}`

// firstFunction returns the function that a goroutine runs first: the one that c starts, a literal that c hands
// to a library, or else the function that holds c.
func (e *editor) firstFunction(c inspector.Cursor) (inspector.Cursor, error) {
	switch n := c.Node().(type) {
	case *ast.GoStmt:
		if callee := e.Callee(c.Child(n.Call)); callee.Valid() && e.source.fileAt(callee.Node().Pos()) != nil {
			return callee, nil
		}
		value := e.Follow(find(c, n.Call.Fun))
		if len(value.Sources) == 1 && syntax.Is[*ast.FuncLit](value.Sources[0].Node()) {
			return value.Sources[0], nil
		}
		return c, errors.New("the goroutine begins in a function that cannot be edited")
	case *ast.FuncDecl:
		if n.Body != nil {
			return c, nil
		}
	case *ast.FuncLit:
		return c, nil
	}
	// A literal on this line is the goroutine's, unless the finding says that the line ran in a named function.
	isStart := startsTask.MatchString(syntax.CalleeName(e.Info, callIn(c.Node())))
	if isStart || e.finding.Func == "" || strings.Contains(e.finding.Func, ".func") {
		line := func(n ast.Node) int { return e.source.config.Fset.Position(n.Pos()).Line }
		for literal := range c.Preorder((*ast.FuncLit)(nil)) {
			if line(literal.Node()) == line(c.Node()) && literal.ParentEdgeKind() != edge.CallExpr_Fun {
				return literal, nil
			}
		}
	}
	if isStart {
		return c, errors.New("the task is not a function literal, so its first line is not known")
	}
	if fn := syntax.Function(c); fn.Valid() && syntax.Is[*ast.BlockStmt](syntax.Body(fn).Node()) {
		return fn, nil
	}
	return c, errNoMatch
}

// startsTask matches the functions that run their argument on a new goroutine.
var startsTask = regexp.MustCompile(`\.(Go|TryGo|Submit|AfterFunc)$`)
