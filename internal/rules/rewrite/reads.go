package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// bufferReads reads a file ahead.
//
//	f, err := os.Open(name)              f, err := os.Open(name)
//	for ... {                    =>      buffered := bufio.NewReaderSize(f, 64<<10)
//		io.ReadFull(f, record)           for ... {
//	}                                        io.ReadFull(buffered, record)
//	                                     }
//
// The function opened the file, and does nothing else with it but close it, so nothing sees its offset.
// Every read asks for an exact number of bytes, so none can tell that a buffer may return fewer at a time.
// The loop writes no file, so it cannot change what has been read ahead. The name may turn out to be that of
// a pipe or a device, so the patch uses the buffer only for a regular file.
var bufferReads = rewrite{
	name:    "buffer-reads",
	summary: "read the file through a buffer",
	at: func(e *editor, c inspector.Cursor) error {
		from := e.readFrom(c)
		if !from.Valid() {
			return errNoMatch
		}
		file := e.variable(from.Node())
		if e.call(e.initialValue(file), "os.Open") == nil || syntax.Function(e.Definition(file)) != syntax.Function(c) {
			return errors.New("the function did not open the file itself, so other code may rely on its offset")
		}
		if e.opensSharedStream(e.initialValue(file).(*ast.CallExpr)) {
			return errors.New("the file is a stream, so what is read ahead would be lost to its next reader")
		}
		var reads []inspector.Cursor
		for _, use := range e.Uses(file) {
			call, method := syntax.MethodCall(use)
			if method == "" {
				call = use.Parent()
			}
			switch {
			case method == "Name" || method == "Stat" || method == "Close" && !syntax.RunsNow(call):
			case method == "Close" && len(reads) > 0 && e.isAfterReads(call, file):
			case e.readFrom(call) == use && syntax.Function(use) == syntax.Function(c) && e.readsExactly(call):
				reads = append(reads, use)
			default:
				return fmt.Errorf("the file is also used in a way that a buffer would change: see %s",
					e.describe(call.Node()))
			}
		}
		// The buffer is declared in the file's block, just before the first statement that reads.
		block := syntax.Statement(e.Definition(file))
		var first inspector.Cursor
		var readers []inspector.Cursor
		for _, stmt := range syntax.Following(block) {
			if !first.Valid() && holds(stmt, reads[0]) {
				first = stmt
			}
			if first.Valid() && stmt.Node().Pos() <= reads[len(reads)-1].Node().Pos() {
				readers = append(readers, stmt)
			}
		}
		if !first.Valid() || len(syntax.Loops(c)) == len(syntax.Loops(block)) {
			return errors.New("the file is not read in a loop")
		}
		isHarmless := func(inner inspector.Cursor) bool {
			return e.readFrom(inner).Valid() ||
				syntax.Calls(e.Info, inner.Node(), "fmt.Print", "fmt.Printf", "fmt.Println")
		}
		const problem = "the file may be written to while it is being read"
		if err := e.only(e.Effects(isHarmless, readers...), quiet|prove.Input|prove.Locks, problem); err != nil {
			return err
		}
		name := e.local(first, "buffered")
		bufio := e.imported(first.Node(), "bufio")
		io := e.imported(first.Node(), "io")
		e.insertBefore(first, bufferIfRegular, name, io, file.Name(), e.local(first, "info"), bufio, bufferSize)
		for _, read := range reads {
			e.replace(read.Node(), "%s", name)
		}
		return nil
	},
}

const bufferIfRegular = `// Reading ahead in a pipe would take bytes from its next reader.
var %[1]s %[2]s.Reader = %[3]s
if %[4]s, err := %[3]s.Stat(); err == nil && %[4]s.Mode().IsRegular() {
	%[1]s = %[5]s.NewReaderSize(%[3]s, %[6]s)
}`

// sharedStreams matches the names that lead to a terminal, or to a file that the process already has open.
var sharedStreams = regexp.MustCompile(`^/(dev/(stdin|tty|fd/)|proc/self/fd/)`)

// opensSharedStream reports whether a call of os.Open is seen to get such a name.
func (e *editor) opensSharedStream(open *ast.CallExpr) bool {
	return slices.ContainsFunc(e.Follow(e.cursorOf(open.Args[0])).Sources, func(source inspector.Cursor) bool {
		return syntax.Contains(source.Node(), func(x ast.Expr) bool {
			name := e.Info.Types[x].Value
			return name != nil && name.Kind() == constant.String && sharedStreams.MatchString(constant.StringVal(name))
		})
	})
}

// readFrom returns the *os.File that the call c reads from. If c is no such call, the result is not valid.
func (e *editor) readFrom(c inspector.Cursor) inspector.Cursor {
	var from inspector.Cursor
	switch syntax.CalleeName(e.Info, c.Node()) {
	case "io.ReadFull", "encoding/binary.Read":
		from = c.ChildAt(edge.CallExpr_Args, 0)
	case "(*os.File).Read":
		from = find(c, syntax.Receiver(c.Node().(*ast.CallExpr)))
	}
	if !from.Valid() || e.typeName(from.Node().(ast.Expr)) != "os.File" {
		return inspector.Cursor{}
	}
	return from
}

// readsExactly reports whether a read gets all the bytes that it asks for, if there are that many.
// For Read that is so only with a buffer of one byte.
func (e *editor) readsExactly(c inspector.Cursor) bool {
	read := e.call(c.Node(), "(*os.File).Read")
	if read == nil {
		return syntax.RunsNow(c)
	}
	if whole, ok := read.Args[0].(*ast.SliceExpr); ok {
		array, ok := e.Info.TypeOf(whole.X).Underlying().(*types.Array)
		return ok && array.Len() == 1
	}
	buffer := e.variable(read.Args[0])
	made := e.call(e.initialValue(buffer), "make")
	if made == nil || e.isReassigned(buffer) || !prove.IsLocal(buffer) {
		return false
	}
	length, _ := e.integer(made.Args[1])
	return length == 1
}

// isAfterReads reports whether no read of the file can follow the call that closes it.
func (e *editor) isAfterReads(closing inspector.Cursor, file *types.Var) bool {
	stmt := syntax.Statement(closing)
	if rest := syntax.Following(stmt); len(rest) == 1 && syntax.Is[*ast.ReturnStmt](rest[0].Node()) {
		return !mentionsName(rest[0].Node(), file.Name())
	}
	uses := e.Uses(file)
	return holds(closing, uses[len(uses)-1]) && !mayRepeat(closing, file)
}
