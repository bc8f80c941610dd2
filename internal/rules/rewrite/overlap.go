package rewrite

import (
	"errors"
	"go/ast"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// This file decides what tasks lose when their writes no longer run side by side.
// A write to a pipe or a socket waits for its reader. If that wants another task's write first, it waits for ever.

var (
	// sharedOutputs have one destination for the whole program, which takes one write at a time.
	sharedOutputs = regexp.MustCompile(`^(fmt|log)\.Print\w*$`)
	// logWrites go to the standard logger.
	logWrites = regexp.MustCompile(`^(log\.Print\w*|log/slog\.(Debug|Info|Warn|Error))$`)
	// writingMethods write to whatever lies behind their receiver.
	writingMethods = regexp.MustCompile(`^\(\*(bufio\.Writer|os\.File|log(/slog)?\.Logger)\)\.` +
		`(Write|WriteString|WriteByte|WriteRune|Flush|Print\w*|Debug|Info|Warn|Error)$`)
	// namedPipes make a pipe that can be opened by a path. For os.Pipe, that is one in /dev/fd.
	namedPipes = []string{
		"os.Pipe", "syscall.Pipe", "syscall.Pipe2", "syscall.Mkfifo", "syscall.Mknod",
		"golang.org/x/sys/unix.Mkfifo", "golang.org/x/sys/unix.Mknod",
	}
)

// canWriteInTurn checks the writes of a task that is started in a region of its starter, and notes what they cost.
// isDone matches the task's call of Done.
func (e *editor) canWriteInTurn(t task, region []inspector.Cursor, isDone prove.Handled) error {
	taskWrites := func(apartFrom prove.Handled) bool {
		isLeftOut := func(c inspector.Cursor) bool { return isDone(c) || apartFrom(c) && !e.formatsWithOutput(c) }
		return e.CallEffects(isLeftOut, t.function).Has(prove.Output)
	}
	starterWrites := func(apartFrom prove.Handled) bool {
		isLeftOut := func(c inspector.Cursor) bool {
			return e.isBookkeeping(c, t) || apartFrom(c) && !e.formatsWithOutput(c)
		}
		return e.Effects(isLeftOut, region...).Has(prove.Output)
	}
	if taskWrites(e.gainsNothingByOverlap) {
		e.change.TradeOff = "the tasks' writes no longer overlap, so a slow file or peer holds up all of them"
	}
	if !taskWrites(e.needsNoReader) {
		return nil
	}
	repeats := len(syntax.Loops(t.start)) > 0 || syntax.HasGoto(syntax.Function(t.start).Node())
	if !repeats && !starterWrites(func(inspector.Cursor) bool { return false }) {
		return nil
	}
	// One file has no order to get wrong, unless its reader is in this program and waits for something else.
	toOneFile := e.writesToOneFile(t, region)
	if !taskWrites(toOneFile) && !starterWrites(toOneFile) && !e.mayCall(namedPipes...) {
		return nil
	}
	return errors.New("the tasks may write to a pipe or a socket, whose reader may need another write beside theirs")
}

// formatsWithOutput reports whether a call's argument has a method, such as String, that itself writes somewhere.
func (e *editor) formatsWithOutput(call inspector.Cursor) bool {
	return slices.ContainsFunc(call.Node().(*ast.CallExpr).Args, func(arg ast.Expr) bool {
		return e.FormatEffects(call.Child(arg)).Has(prove.Output)
	})
}

// writerOf returns the file, the buffer or the logger that a call writes to. If it names none, the result is not valid.
func (e *editor) writerOf(c inspector.Cursor) inspector.Cursor {
	if writingMethods.MatchString(syntax.CalleeName(e.Info, c.Node())) {
		receiver := syntax.Receiver(c.Node().(*ast.CallExpr))
		if receiver != nil && e.Info.Types[receiver].IsValue() {
			return find(c, receiver)
		}
	} else if w, isWrite := e.writeAt(c); isWrite && w.to != nil {
		return find(c, w.to)
	}
	return inspector.Cursor{}
}

// needsNoReader matches a write that ends whatever else is written: one to a regular file,
// or to a standard stream, which whoever started the program reads as it comes.
func (e *editor) needsNoReader(c inspector.Cursor) bool {
	isSafe := func(origin inspector.Cursor) bool {
		return e.isStandardWriter(origin) || e.opensRegularFile(origin)
	}
	switch name := syntax.CalleeName(e.Info, c.Node()); {
	case slices.Contains([]string{"fmt.Print", "fmt.Printf", "fmt.Println", "print", "println"}, name):
		return !e.replacesStandardStreams()
	case logWrites.MatchString(name):
		redirects := []string{"log.SetOutput", "log/slog.SetDefault"}
		if e.mayCall("log.Default") || e.source.mayCallUnseen(redirects...) {
			return false
		}
		return syntax.All(e.source.callsOf(redirects...), func(call inspector.Cursor) bool {
			return e.leadsOnlyTo(call.ChildAt(edge.CallExpr_Args, 0), isSafe)
		})
	}
	writer := e.writerOf(c)
	return writer.Valid() && e.leadsOnlyTo(writer, isSafe)
}

// writesToOneFile returns a matcher for the writes to a single file that was opened by name: the first that it sees.
func (e *editor) writesToOneFile(t task, region []inspector.Cursor) prove.Handled {
	var first ast.Expr
	return func(c inspector.Cursor) bool {
		writer := e.writerOf(c)
		if !writer.Valid() {
			return false
		}
		x := writer.Node().(ast.Expr)
		if !e.isSameForAllTasks(x, t, region) || !e.leadsOnlyTo(writer, e.isFile) {
			return false
		}
		if first == nil {
			first = x
		}
		return sameText(x, first) && e.variable(syntax.Root(x)) == e.variable(syntax.Root(first))
	}
}

// isSameForAllTasks matches a variable, or a field of one, that gets its value before the region and keeps it.
func (e *editor) isSameForAllTasks(x ast.Expr, t task, region []inspector.Cursor) bool {
	v := e.variable(x)
	if v == nil || !e.SeesAllUses(v) || e.isReassigned(v) {
		return false
	}
	if field, ok := x.(*ast.SelectorExpr); ok && v.IsField() {
		return e.isSameForAllTasks(field.X, t, region)
	}
	if !prove.IsLocal(v) {
		return true
	}
	return v.Pos() < region[0].Node().Pos() && holds(syntax.Function(e.Definition(v)), t.start)
}

// gainsNothingByOverlap matches a write that already waits for the other tasks' writes, or that fills a buffer
// in front of a file. Any other write may wait for a peer of its own, while the other tasks go on.
func (e *editor) gainsNothingByOverlap(c inspector.Cursor) bool {
	name := syntax.CalleeName(e.Info, c.Node())
	if sharedOutputs.MatchString(name) {
		return true
	}
	writer := e.writerOf(c)
	if !writer.Valid() || name == "(*bufio.Writer).Flush" {
		return false
	}
	isBuffer := e.typeName(writer.Node().(ast.Expr)) == "bufio.Writer"
	return e.isStdout(writer.Node()) || isBuffer && e.leadsOnlyTo(writer, e.isFile) && !e.mayCall(namedPipes...)
}
