package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// This file decides whether the writes to a destination may be joined into larger ones.

// isOwnStream checks that a write goes to a stream of bytes that no other goroutine uses meanwhile.
func (e *editor) isOwnStream(w write) error {
	if w.to == nil {
		return e.noOtherOutput()
	}
	if e.variable(w.to) == nil {
		return fmt.Errorf("%s may be another stream each time", e.describe(w.to))
	}
	value := e.Follow(find(w.call, w.to))
	if err := e.isByteStream(value); err != nil {
		return err
	}
	isShared := func(source inspector.Cursor) bool { return !syntax.Is[*ast.CallExpr](source.Node()) }
	if slices.ContainsFunc(value.Sources, isShared) || !e.staysOnOneGoroutine(value) {
		return e.noOtherOutput()
	}
	return nil
}

// isByteStream checks that nothing depends on where one write to a destination ends and the next begins.
// For a socket that sends datagrams, or a file that several processes append to, something does.
func (e *editor) isByteStream(value prove.Value) error {
	if value.Open || len(value.Sources) == 0 {
		return errors.New("the destination comes from code that cannot be seen, and may need each write by itself")
	}
	for _, source := range value.Sources {
		n := source.Node()
		switch name := syntax.CalleeName(e.Info, n); {
		case name == "os.Create" || name == "os.CreateTemp":
		case e.makesBuffer(source):
			inner := e.Follow(source.ChildAt(edge.CallExpr_Args, 0))
			// A buffer that wraps another is taken no further, unless both are among the sources at hand.
			if syntax.All(inner.Sources, func(c inspector.Cursor) bool { return slices.Contains(value.Sources, c) }) &&
				!inner.Open {
				continue
			}
			if slices.ContainsFunc(inner.Sources, e.makesBuffer) {
				return errors.New("the destination is already buffered")
			}
			if err := e.isByteStream(inner); err != nil {
				return err
			}
		case e.isVariable(n, "os.Stdout", "os.Stderr"):
		case name == "os.OpenFile":
			flags := n.(*ast.CallExpr).Args[1]
			if _, ok := e.integer(flags); !ok || !mentionsName(flags, "O_TRUNC") && !mentionsName(flags, "O_EXCL") ||
				mentionsName(flags, "O_APPEND") || mentionsName(flags, "O_SYNC") {
				return errors.New("the file may be opened to append or to sync, so each write must reach it whole")
			}
		case name == "io.Pipe":
			if !e.readsAsStream(source) {
				return errors.New("the pipe's reader may rely on getting each write by itself, or may stop early")
			}
		default:
			return fmt.Errorf("the destination comes from %s, and may need each write by itself", e.describe(n))
		}
	}
	return nil
}

func (e *editor) makesBuffer(c inspector.Cursor) bool {
	return syntax.Calls(e.Info, c.Node(), "bufio.NewWriter", "bufio.NewWriterSize")
}

// readsAsStream reports whether the reader of an io.Pipe is only given to code that reads ahead as it likes.
func (e *editor) readsAsStream(pipe inspector.Cursor) bool {
	if !syntax.Is[*ast.AssignStmt](pipe.Parent().Node()) {
		return false
	}
	reader := e.Follow(pipe.Parent().ChildAt(edge.AssignStmt_Lhs, 0))
	return !reader.Open && syntax.All(reader.Uses, func(use inspector.Cursor) bool {
		return e.call(use.Parent().Node(), "io.Copy", "io.ReadAll", "io.ReadFull", "bufio.NewScanner",
			"encoding/json.NewDecoder", "encoding/csv.NewReader") != nil
	})
}

// staysOnOneGoroutine reports whether a value is held only in local variables, each of which one goroutine uses.
func (e *editor) staysOnOneGoroutine(value prove.Value) bool {
	for _, holder := range value.Holders {
		v := e.variable(holder.Node())
		if !prove.IsLocal(v) {
			return false
		}
		owner := goroutineOf(holder)
		// The variable that first holds the value may be handed over as a whole to one new goroutine.
		// A copy, such as a parameter, may not: there could be more of them.
		isFirst := slices.Contains(value.Sources, syntax.Assigned(holder))
		for i, use := range e.Uses(v) {
			start := goroutineOf(use)
			if isFirst && i == 0 && syntax.Is[*ast.GoStmt](start.Node()) && !mayRepeat(start, v) {
				owner = start
			}
			if goroutineOf(use) != owner {
				return false
			}
		}
	}
	return syntax.All(value.Uses, func(use inspector.Cursor) bool {
		_, method := syntax.MethodCall(use)
		_, isWrite := e.writeAt(use.Parent())
		isWrapped := slices.Contains(value.Sources, use.Parent())
		return method != "" || isWrite || isWrapped || e.call(use.Parent().Node(), "io.Copy", "io.ReadAll") != nil
	})
}

// goroutineOf returns the innermost go statement round c, or the innermost function that is not called on the spot.
func goroutineOf(c inspector.Cursor) inspector.Cursor {
	for outer := range c.Enclosing((*ast.GoStmt)(nil), (*ast.FuncLit)(nil)) {
		if outer.ParentEdgeKind() != edge.CallExpr_Fun {
			return outer
		}
	}
	return syntax.TopLevel(c)
}

// servesCallbacks matches the functions with which libraries run the program's code on goroutines of their own.
var servesCallbacks = regexp.MustCompile(`\.(ListenAnd)?Serve(TLS)?$|\.(Go|Submit|NewServer)$`)

// noOtherOutput checks that the program starts no goroutine that could write, read or end the program.
func (e *editor) noOtherOutput() error {
	const problem = "another goroutine may use the same destination, or end the program, while output is held back"
	if !slices.ContainsFunc(e.source.files, func(f *file) bool { return f.pkg.Name == "main" }) {
		return errors.New(problem + ": the program that uses this package is not known")
	}
	for _, root := range e.source.own {
		for c := range root.Preorder((*ast.CallExpr)(nil)) {
			call := c.Node().(*ast.CallExpr)
			var started ast.Expr
			switch name := syntax.CalleeName(e.Info, call); {
			case c.ParentEdgeKind() == edge.GoStmt_Call:
				started = call.Fun
			case name == waitGroup+"Go" || name == errGroup+"Go" || name == "time.AfterFunc" ||
				name == "context.AfterFunc":
				started = call.Args[len(call.Args)-1]
			case servesCallbacks.MatchString(name):
				return fmt.Errorf("%s: see %s", problem, e.describe(call))
			default:
				continue
			}
			const harmless = ^(prove.Output | prove.Input | prove.Ends | prove.Unknown)
			if !e.CallEffects(nil, c.Child(started)).Only(harmless) {
				return fmt.Errorf("%s: see %s", problem, e.describe(call))
			}
		}
	}
	return nil
}
