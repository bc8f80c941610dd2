package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

const (
	// bufferSize holds a few hundred lines, after which a larger buffer saves little more.
	bufferSize = "64<<10"
	// ignoreError is the format of a flush whose error nobody checks.
	ignoreError = "%s"
	heldBack    = "the loop may wait, exit or be seen from outside while its output is held back"
)

// A buffering is the plan to hold back the writes of one loop.
type buffering struct {
	loop inspector.Cursor
	// to is the text of the destination.
	to string
	// owner is the x of a destination x.f, which will now be evaluated before the loop. It may be nil.
	owner  ast.Expr
	writes []write
	// check is the format of a statement that flushes and deals with the error.
	check string
	// checkers holds the code that runs only after a write has failed, and so needs no flush.
	checkers []inspector.Cursor
	// failures holds the code that runs after some error. It flushes, but keeps the error that it has.
	failures []inspector.Cursor
}

func (b *buffering) add(w write, check string, checker inspector.Cursor) error {
	if len(b.writes) > 0 && check != b.check {
		return errors.New("the writes deal with their errors in different ways")
	}
	b.writes = append(b.writes, w)
	b.checkers = append(b.checkers, checker)
	b.check = check
	return nil
}

func within(outer []inspector.Cursor, c inspector.Cursor) bool {
	return slices.ContainsFunc(outer, func(code inspector.Cursor) bool { return holds(code, c) })
}

// addBuffer checks the loop, declares its buffer and flushes it on every way out. It returns the buffer's name.
// The function visit, which may be nil, sees all the code that the loop runs.
func (e *editor) addBuffer(b *buffering, visit func(inspector.Cursor)) (string, error) {
	var exits []inspector.Cursor
	jumps := syntax.Exits(b.loop)
	for _, stmt := range syntax.Own[ast.Stmt](b.loop) {
		if !within(b.checkers, stmt) && (slices.Contains(jumps, stmt) || e.endsProgram(stmt.Node())) {
			exits = append(exits, stmt)
		}
	}
	if err := e.canHoldOutput(b, exits, visit); err != nil {
		return "", err
	}
	if b.owner != nil && e.mayBeNil(b.owner) {
		return "", fmt.Errorf("%s may be nil when the loop writes nothing", e.describe(b.owner))
	}
	name := e.local(b.loop, "buffered")
	to := b.to
	if to == "os.Stdout" {
		to = e.imported(b.loop.Node(), "os") + ".Stdout"
	}
	const declare = "%s := %s.NewWriterSize(%s, %s)\ndefer %[1]s.Flush() // in case of a panic"
	e.insertBefore(b.loop, declare, name, e.imported(b.loop.Node(), "bufio"), to, bufferSize)
	for _, exit := range exits {
		check := b.check
		if within(b.failures, exit) {
			check = ignoreError
		}
		if !syntax.InList(exit) || check != ignoreError && e.shadows(exit, b.loop, check) {
			return "", fmt.Errorf("the buffer cannot be flushed before %s", e.describe(exit.Node()))
		}
		e.insertBefore(exit, check, name+".Flush()")
	}
	endless, ok := b.loop.Node().(*ast.ForStmt)
	breaks := len(syntax.EarlyExits(b.loop)) > len(jumps)
	if !ok || endless.Cond != nil || breaks {
		e.insertAfter(b.loop.Node(), b.check, name+".Flush()")
	} else if len(exits) == 0 {
		return "", errors.New("the loop ends only with the program, which would lose what is in the buffer")
	}
	return name, nil
}

// canHoldOutput checks that the loop only computes, apart from its writes, and names any trade-off.
func (e *editor) canHoldOutput(b *buffering, exits []inspector.Cursor, visit func(inspector.Cursor)) error {
	readsFile := false
	recurses := false
	swaps := false
	effects := e.Effects(func(c inspector.Cursor) bool {
		if visit != nil {
			visit(c)
		}
		swaps = swaps || syntax.IsAssigned(c) && e.isPartOf(c, b.writes)
		recurses = recurses || c == syntax.Function(b.loop)
		if e.readsOpenedFile(c) {
			readsFile = true
			return true
		}
		for _, w := range b.writes {
			if holds(w.call, c) && syntax.Is[ast.Expr](c.Node()) && c.Node().End() <= w.call.Node().End() {
				return c == w.call // its arguments are evaluated whether it fails or not
			}
		}
		// The code that runs after a write has failed, or after a flush, may do anything.
		return within(b.checkers, c) || within(exits, c)
	}, b.loop)
	if err := e.only(effects, prove.Writes|prove.Looks, heldBack); err != nil {
		return err
	}
	if swaps {
		return errors.New("the destination changes from one pass to the next")
	}
	if recurses {
		return errors.New("the loop calls its own function, whose writes would overtake the buffered ones")
	}
	switch {
	case readsFile:
		e.change.TradeOff = "if the input is a pipe or a device, output waits for more input until 64 KiB have gathered"
	case b.check != ignoreError && effects.Has(prove.Writes):
		e.change.TradeOff = "a failed write is noticed up to 64 KiB later, so the loop gets further before it stops"
	}
	return e.formatsQuietly(b.writes)
}

// mayBeNil reports whether x goes through a pointer that the program compares, sets to nil or leaves unset.
func (e *editor) mayBeNil(x ast.Expr) bool {
	return syntax.Contains(x, func(id *ast.Ident) bool {
		v := e.variable(id)
		if v == nil {
			return false
		}
		if _, isPointer := v.Type().Underlying().(*types.Pointer); !isPointer {
			return false
		}
		isCompared := func(use inspector.Cursor) bool { return syntax.Is[*ast.BinaryExpr](use.Parent().Node()) }
		isUnset := v.Kind() == types.LocalVar && e.initialValue(v) == nil
		return isUnset || !e.Definition(v).Valid() || slices.ContainsFunc(e.Uses(v), isCompared) ||
			e.Follow(e.Uses(v)[0]).Nil
	})
}

// isPartOf reports whether x is a variable or a field through which one of the writes reaches its destination,
// or is reached through a pointer and could be one.
func (e *editor) isPartOf(x inspector.Cursor, writes []write) bool {
	v := e.variable(x.Node())
	return slices.ContainsFunc(writes, func(w write) bool {
		if w.to == nil {
			return e.isStdout(x.Node())
		}
		return syntax.Contains(w.to, func(id *ast.Ident) bool {
			part := e.variable(id)
			if part == nil || v != nil {
				return part != nil && part == v
			}
			name := e.typeName(x.Node().(ast.Expr))
			return name != "" && name == syntax.TypeName(part.Type())
		})
	})
}

// shadows reports whether the error check could mean something else at exit than it does after the loop,
// because it uses a name that the loop declares again.
func (e *editor) shadows(exit, loop inspector.Cursor, check string) bool {
	words := strings.FieldsFunc(fmt.Sprintf(check, ""), func(r rune) bool { return !token.IsIdentifier("a" + string(r)) })
	// An if statement declares an error of its own, and a call of a helper does not.
	ownError := ""
	if words[0] == "if" {
		ownError = words[1]
	}
	home := e.fileAt(loop.Node().Pos())
	return slices.ContainsFunc(words, func(word string) bool {
		return word != ownError && home.lookup(word, exit.Node().Pos()) != home.lookup(word, loop.Node().End())
	})
}

// readsOpenedFile matches a read through a local Scanner or Reader of a file that the function has opened by name.
func (e *editor) readsOpenedFile(c inspector.Cursor) bool {
	call, ok := c.Node().(*ast.CallExpr)
	if !ok || e.call(call, "(*bufio.Scanner).Scan", "(*bufio.Reader).ReadString", "(*bufio.Reader).ReadBytes") == nil {
		return false
	}
	reader := e.variable(syntax.Receiver(call))
	made := e.call(e.initialValue(reader), "bufio.NewScanner", "bufio.NewReader")
	if made == nil || e.isReassigned(reader) {
		return false
	}
	file := e.variable(made.Args[0])
	return e.call(e.initialValue(file), "os.Open") != nil && !e.isReassigned(file)
}
