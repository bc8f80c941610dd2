package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// bufferLog puts a buffer behind a log.Logger for the length of one loop, which may be in a caller.
//
//	for ... {                    withBufferedLog(s.out, func() {
//		s.record(q)      =>          for ... { s.record(q) }
//	}                            })
//
// Apart from printing to this logger the loop only computes, and no other goroutine writes anything, so no
// other output can overtake the lines. The helper restores the logger and flushes, in a panic too. A logger
// ignores the errors of its writes, so none is lost.
var bufferLog = rewrite{
	name:    "buffer-log",
	summary: "buffer the logger while the loop runs",
	note:    "the lines appear in blocks of 64 KiB while the loop runs",
	at: func(e *editor, c inspector.Cursor) error {
		if !e.isLogPrint(c) {
			return errNoMatch
		}
		l, err := e.loggerOf(c)
		if err != nil {
			return err
		}
		if err := e.noOtherOutput(); err != nil {
			return err
		}
		declined := errors.New("no loop that can name the logger leads here, so nothing would be sure to flush a buffer")
		for _, loop := range e.loopsLeadingTo(c, 0) {
			name := e.nameAt(l, loop)
			if name == "" {
				continue
			}
			declined = e.canHoldLines(loop, l)
			if declined != nil {
				continue
			}
			helper := e.global(loop, "withBufferedLog", "withBufferedLog")
			top := syntax.TopLevel(loop).Node()
			e.insertBefore(loop, "%s(%s, func() {", helper, name)
			e.insertAfter(loop.Node(), "})")
			e.declareLast(loop, withBufferedLog, helper, e.imported(top, "log"), e.imported(top, "bufio"), bufferSize)
			return nil
		}
		return declined
	},
}

const withBufferedLog = `// %[1]s gathers the lines that work logs into a few large writes.
func %[1]s(logger *%[2]s.Logger, work func()) {
	out := logger.Writer()
	buffered := %[3]s.NewWriterSize(out, %[4]s)
	logger.SetOutput(buffered)
	defer buffered.Flush()
	defer logger.SetOutput(out)
	work()
}`

// A logger is one log.Logger of the program.
type logger struct {
	// made is its call of log.New. It is not valid for the standard logger.
	made   inspector.Cursor
	prints []inspector.Cursor
}

var standardPrints = []string{"log.Print", "log.Printf", "log.Println"}

func (e *editor) isLogPrint(c inspector.Cursor) bool {
	return syntax.Calls(e.Info, c.Node(), standardPrints...) ||
		syntax.Calls(e.Info, c.Node(), "(*log.Logger).Print", "(*log.Logger).Printf", "(*log.Logger).Println")
}

// loggerOf returns the logger that a call prints to, if it is a single one whose every destination is a stream.
func (e *editor) loggerOf(call inspector.Cursor) (logger, error) {
	var l logger
	var outputs []inspector.Cursor
	if syntax.Calls(e.Info, call.Node(), standardPrints...) {
		l.prints = e.source.callsOf(standardPrints...)
		outputs = e.source.callsOf("log.SetOutput")
		if len(e.source.callsOf("log/slog.SetDefault", "log.Default")) > 0 ||
			e.source.mayCallUnseen("log.SetOutput", "log/slog.SetDefault", "log.Default") {
			return l, errors.New("the standard logger may be redirected to something that needs each line by itself")
		}
	} else {
		value := e.Follow(find(call, syntax.Receiver(call.Node().(*ast.CallExpr))))
		if value.Open || value.Nil || len(value.Sources) != 1 || e.call(value.Sources[0].Node(), "log.New") == nil {
			return l, errors.New("the line may print to several loggers, or to one that cannot be seen")
		}
		l.made = value.Sources[0]
		outputs = append(outputs, l.made)
		for _, use := range value.Uses {
			switch method, name := syntax.MethodCall(use); {
			case name == "":
				return l, fmt.Errorf("the logger is passed to code that cannot be seen: see %s",
					e.describe(use.Parent().Node()))
			case name == "SetOutput":
				outputs = append(outputs, method)
			case e.isLogPrint(method):
				l.prints = append(l.prints, method)
			}
		}
	}
	for _, output := range outputs {
		if err := e.isByteStream(e.Follow(output.ChildAt(edge.CallExpr_Args, 0))); err != nil {
			return l, err
		}
	}
	return l, nil
}

// loopsLeadingTo returns the loops that run c, in its own function or in its callers, outermost first.
func (e *editor) loopsLeadingTo(c inspector.Cursor, depth int) []inspector.Cursor {
	const maxDepth = 4
	var loops []inspector.Cursor
	if fn := syntax.Function(c); fn.Valid() && depth < maxDepth {
		calls, _ := e.Callers(fn)
		for _, call := range calls {
			loops = append(loops, e.loopsLeadingTo(call, depth+1)...)
		}
	}
	for _, loop := range slices.Backward(syntax.Loops(c)) {
		loops = append(loops, loop)
	}
	return loops
}

// nameAt returns an expression for the logger at a loop, or "". The logger must be made just once, by the
// declaration of a variable that is visible there: "l := log.New(...)" or "s := &T{field: log.New(...)}".
func (e *editor) nameAt(l logger, loop inspector.Cursor) string {
	home := e.source.fileAt(loop.Node().Pos())
	if home == nil {
		return ""
	}
	if !l.made.Valid() {
		e.needs(loop.Node(), "go1.16")
		return e.imported(loop.Node(), "log") + ".Default()"
	}
	value, suffix := l.made, ""
	if pair, ok := value.Parent().Node().(*ast.KeyValueExpr); ok {
		field := e.variable(pair.Key)
		if field == nil || e.isReassigned(field) || field.Pkg() != home.pkg.Types {
			return ""
		}
		suffix = "." + field.Name()
		value = value.Parent().Parent()
		if syntax.IsAddressed(value) {
			value = value.Parent()
		}
	}
	target, _ := value.Parent().FirstChild()
	v := e.declared(target.Node())
	if v == nil || e.initialValue(v) != value.Node() || e.isReassigned(v) ||
		home.lookup(v.Name(), loop.Node().Pos()) != v {
		return ""
	}
	if fn := syntax.Function(l.made); fn.Valid() {
		calls, complete := e.Callers(fn)
		if decl, ok := fn.Node().(*ast.FuncDecl); ok && prove.IsEntry(decl) {
			complete = len(calls) == 0 // the runtime calls it once
		}
		isRepeated := func(call inspector.Cursor) bool { return len(syntax.Loops(call)) > 0 }
		if !complete || len(calls) > 1 || slices.ContainsFunc(append(calls, l.made), isRepeated) {
			return ""
		}
	}
	return v.Name() + suffix
}

// canHoldLines checks that a loop only computes and prints to the logger, and can move into a function literal.
func (e *editor) canHoldLines(loop inspector.Cursor, l logger) error {
	if len(syntax.Exits(loop))+len(syntax.Own[*ast.DeferStmt](loop)) > 0 {
		return fmt.Errorf("the loop returns or defers, so it cannot move into a function: see %s",
			e.describe(loop.Node()))
	}
	if endless, ok := loop.Node().(*ast.ForStmt); ok && endless.Cond == nil && len(syntax.EarlyExits(loop)) == 0 {
		return errors.New("the loop ends only with the program, which would lose what is in the buffer")
	}
	var prints []write
	effects := e.Effects(func(c inspector.Cursor) bool {
		if slices.Contains(l.prints, c) {
			prints = append(prints, write{call: c})
		}
		return slices.Contains(l.prints, c)
	}, loop)
	if err := e.only(effects, prove.Writes|prove.Looks, heldBack); err != nil {
		return err
	}
	return e.formatsQuietly(prints)
}
