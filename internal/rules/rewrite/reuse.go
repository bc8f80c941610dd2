package rewrite

import (
	"compress/flate"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// writerMakers are the constructors of the writers that Reset makes as good as new.
var writerMakers = []string{
	"compress/gzip.NewWriter", "compress/gzip.NewWriterLevel",
	"compress/zlib.NewWriter", "compress/zlib.NewWriterLevel",
	"compress/flate.NewWriter", "bufio.NewWriter", "bufio.NewWriterSize",
}

// reuseWriter takes a compressor or a bufio.Writer from a pool.
//
//	z := gzip.NewWriter(w)    =>    z := gzipWriters.Get().(*gzip.Writer)
//	defer z.Close()                 defer gzipWriters.Put(z)
//	                                z.Reset(w)
//	                                defer z.Close()
//
// Reset is documented to make the writer equivalent to a new one. Everything that gets the writer only borrows
// it, and calls that are deferred later run earlier, so it goes back after its last use. In a loop, one writer
// is made before the loop instead.
var reuseWriter = rewrite{
	name:    "reuse-writer",
	summary: "reuse the writer",
	at: func(e *editor, c inspector.Cursor) error {
		made := e.writerAt(c)
		if !made.Valid() {
			return errNoMatch
		}
		if spec, ok := made.Parent().Node().(*ast.ValueSpec); ok {
			return e.poolDeclaredWriter(made, spec)
		}
		call := made.Node().(*ast.CallExpr)
		assign, ok := made.Parent().Node().(*ast.AssignStmt)
		if !ok || len(assign.Rhs) != 1 || !syntax.InList(made.Parent()) {
			return errors.New("the writer is stored or passed on as soon as it is made")
		}
		stmt := made.Parent()
		writer, err := e.borrowedVariable(stmt, assign.Lhs[0])
		if err != nil {
			return err
		}
		create, err := e.spareWriter(made, writer)
		if err != nil {
			return err
		}
		if len(assign.Lhs) == 2 && !syntax.IsBlank(assign.Lhs[1]) && !e.dropErrorCheck(stmt) {
			return errors.New("the constructor's error is used for more than a check")
		}
		reset := fmt.Sprintf("%s.Reset(%s)", writer.Name(), e.text(call.Args[0]))
		if mentionsName(call.Args[0], writer.Name()) {
			return errors.New("the writer has the name of its destination")
		}
		blank := strings.Repeat(", _", len(assign.Lhs)-1)
		if loops := syntax.Loops(stmt); len(loops) > 0 {
			e.replace(assign, "%s", reset)
			return e.hoistVariable(writer, loops[0], fmt.Sprintf("%s%s := %s", writer.Name(), blank, create))
		}
		pkg := writer.Type().(*types.Pointer).Elem().(*types.Named).Obj().Pkg().Path()
		body := "return " + create
		if blank != "" {
			body = "w, _ := " + create + " // the level is valid\nreturn w"
		}
		pool := e.declarePool(stmt, path.Base(pkg)+"Writers", body)
		const take = "%s %s %s.Get().(*%s.Writer)\ndefer %[3]s.Put(%[1]s)\n%[5]s"
		e.replace(assign, take, writer.Name(), assign.Tok, pool, e.imported(call, pkg), reset)
		return nil
	},
}

// poolDeclaredWriter is reuseWriter for a writer that a var declaration makes. It must come last
// there, so that its destination is still evaluated after everything else in the declaration.
func (e *editor) poolDeclaredWriter(made inspector.Cursor, spec *ast.ValueSpec) error {
	call := made.Node().(*ast.CallExpr)
	stmt := made.Parent().Parent().Parent()
	specs := made.Parent().Parent().Node().(*ast.GenDecl).Specs
	if !syntax.Is[*ast.DeclStmt](stmt.Node()) || len(spec.Names) > 1 || specs[len(specs)-1] != spec || len(syntax.Loops(stmt)) > 0 {
		return errors.New("the writer is not declared by a statement of its own; make it with :=")
	}
	writer, err := e.borrowedVariable(stmt, spec.Names[0])
	if err != nil {
		return err
	}
	create, err := e.spareWriter(made, writer)
	if err != nil {
		return err
	}
	if mentionsName(call.Args[0], writer.Name()) {
		return errors.New("the writer has the name of its destination")
	}
	pkg := writer.Type().(*types.Pointer).Elem().(*types.Named).Obj().Pkg().Path()
	pool := e.declarePool(stmt, path.Base(pkg)+"Writers", "return "+create)
	e.insertAfter(stmt.Node(), "defer %s.Put(%s)\n%[2]s.Reset(%s)", pool, writer.Name(), e.text(call.Args[0]))
	e.replace(call, "%s.Get().(*%s.Writer)", pool, e.imported(call, pkg))
	return nil
}

// writerAt returns the call that makes the writer which c makes or stands for. A compressor allocates its
// tables at its first write, so the finding is seldom at that call. Without one, the result is not valid.
func (e *editor) writerAt(c inspector.Cursor) inspector.Cursor {
	if syntax.Calls(e.Info, c.Node(), writerMakers...) {
		return c
	}
	v := e.variable(c.Node())
	if v == nil || c.ParentEdgeKind() == edge.SelectorExpr_Sel {
		return inspector.Cursor{}
	}
	name := syntax.TypeName(v.Type())
	if value, ok := e.initialValue(v).(*ast.CallExpr); ok && name == "encoding/json.Encoder" && len(value.Args) == 1 {
		return e.writerAt(syntax.Assigned(e.Definition(v)).Child(value.Args[0]))
	}
	if !strings.HasPrefix(name, "compress/") && name != "io.Writer" && name != "io.WriteCloser" {
		return inspector.Cursor{}
	}
	// Following the value would also find the writers that other callers give to the same helper.
	if value, ok := e.initialValue(v).(*ast.CallExpr); ok && syntax.Calls(e.Info, value, writerMakers...) {
		return syntax.Assigned(e.Definition(v))
	}
	makers := slices.DeleteFunc(e.Follow(c).Sources, func(source inspector.Cursor) bool {
		maker := syntax.CalleeName(e.Info, source.Node())
		return !strings.HasPrefix(maker, "compress/") || !slices.Contains(writerMakers, maker)
	})
	if len(makers) != 1 {
		return inspector.Cursor{}
	}
	return makers[0]
}

// spareWriter returns a call that makes a writer like the given call's, but with no destination yet.
func (e *editor) spareWriter(made inspector.Cursor, writer *types.Var) (string, error) {
	call := made.Node().(*ast.CallExpr)
	isBuffer := syntax.TypeName(writer.Type()) == "bufio.Writer"
	if _, ok := writer.Type().(*types.Pointer); !ok {
		return "", errors.New("the writer is kept in an interface, which has no Reset")
	}
	if isBuffer && types.AssignableTo(writer.Type(), e.Info.TypeOf(call.Args[0])) {
		return "", errors.New("the destination may itself be a bufio.Writer, which NewWriter returns as it is")
	}
	if len(call.Args) == 1 {
		return e.text(call.Fun) + "(nil)", nil
	}
	setting, ok := e.integer(call.Args[1])
	if !ok || e.declaresIn(syntax.TopLevel(made).Node(), call.Args[1]) ||
		!isBuffer && (setting < flate.HuffmanOnly || setting > flate.BestCompression) {
		return "", errors.New("the writer's level or size is not a valid constant, and Reset would keep it")
	}
	return fmt.Sprintf("%s(nil, %s)", e.text(call.Fun), e.text(call.Args[1])), nil
}

// borrowedVariable returns the local variable that stmt sets through target, if what it is set to is out of use
// when the function ends or, in a loop, when the pass does.
func (e *editor) borrowedVariable(stmt inspector.Cursor, target ast.Expr) (*types.Var, error) {
	v := e.variable(target)
	scope := syntax.Function(stmt)
	if loops := syntax.Loops(stmt); len(loops) > 0 {
		scope = syntax.Body(loops[0])
	}
	if v == nil || v.Kind() != types.LocalVar || !syntax.Within(scope.Node(), v.Pos()) || syntax.HasGoto(scope.Node()) {
		return nil, fmt.Errorf("%s outlives the call, so it cannot be reused", e.describe(target))
	}
	for _, use := range e.Uses(v) {
		// A plain use that cannot follow the statement sees another value.
		isPlain := syntax.Function(use) == syntax.Function(stmt) && !syntax.IsAddressed(use)
		isEarlier := use.Node().Pos() < stmt.Node().End()
		if isPlain && (isEarlier || onOtherBranch(use, stmt)) {
			continue
		}
		if isEarlier || !e.IsBorrow(use, scope) {
			return nil, fmt.Errorf("%s may be kept, so it cannot be reused: see %s",
				v.Name(), e.describe(use.Parent().Node()))
		}
	}
	return v, nil
}

// hoistVariable puts the declaration of a variable of the loop's body before the loop.
func (e *editor) hoistVariable(v *types.Var, loop inspector.Cursor, declaration string) error {
	fn := syntax.Function(loop).Node()
	clashes := syntax.Contains(fn, func(id *ast.Ident) bool { return id.Name == v.Name() && e.variable(id) != v })
	isSet := slices.ContainsFunc(e.Uses(v), syntax.IsAssigned)
	if clashes || isSet || syntax.HasGoto(fn) {
		return fmt.Errorf("%s is assigned again, or its name is taken outside the loop", v.Name())
	}
	e.insertBefore(loop, "%s", declaration)
	return nil
}

// declarePool declares a sync.Pool whose New has the given body, and returns its name.
func (e *editor) declarePool(c inspector.Cursor, base, body string) string {
	if err := e.canAddGlobal(c); err != nil {
		e.err = err
	}
	name := e.global(c, base, c)
	top := syntax.TopLevel(c).Node()
	e.needs(top, "go1.18", "any", "new")
	if strings.Contains(body, "\n") {
		body = "\n" + body + "\n"
	}
	e.declareBefore(c, "var %s = %s.Pool{New: func() any { %s }}", name, e.imported(top, "sync"), body)
	return name
}

// reuseBuffer takes scratch memory from a pool.
//
//	var buf bytes.Buffer         =>    buf := buffers.Get().(*bytes.Buffer)
//	                                   defer buffers.Put(buf)
//	                                   buf.Reset()
//
//	buf := make([]byte, n)       =>    buf := the same, of a pooled array that is cleared first
//
// The buffer starts as empty or as zeroed as a new one, and neither it nor any slice of it is kept.
// In a loop, one buffer is made before the loop instead.
var reuseBuffer = rewrite{
	name:    "reuse-buffer",
	summary: "reuse the buffer",
	at: func(e *editor, c inspector.Cursor) error {
		v := e.variable(c.Node())
		if v == nil || v.Kind() != types.LocalVar || !syntax.Is[*ast.Ident](c.Node()) {
			return errNoMatch
		}
		name := e.Definition(v)
		stmt := syntax.Statement(name)
		made := e.call(e.initialValue(v), "make")
		isBytes := made != nil && len(made.Args) == 2 &&
			types.Identical(v.Type(), types.NewSlice(types.Typ[types.Byte]))
		if !e.declaresOnly(stmt, v) || !e.isNewBuffer(v) && (!isBytes || c != name) {
			return errNoMatch
		}
		if _, err := e.borrowedVariable(stmt, name.Node().(ast.Expr)); err != nil {
			return err
		}
		reset := v.Name() + ".Reset()"
		if isBytes {
			const leastSize = 256 // allocating less costs no more than a pool does
			size, ok := e.integer(made.Args[1])
			if !ok || e.declaresIn(syntax.TopLevel(c).Node(), made) {
				return errors.New("the buffer's size is not a constant of the package")
			}
			if size < leastSize {
				return errors.New("the buffer is too small for reuse to pay")
			}
			e.needs(made, "go1.21", "clear")
			reset = "clear(" + v.Name() + ")"
		}
		if loops := syntax.Loops(stmt); len(loops) > 0 {
			e.replace(stmt.Node(), "%s", reset)
			return e.hoistVariable(v, loops[0], e.text(stmt.Node()))
		}
		if isBytes {
			array := "[" + e.text(made.Args[1]) + "]byte"
			pooled := e.local(stmt, "pooled")
			pool := e.declarePool(stmt, "buffers", "return new("+array+")")
			const take = "%s := %s.Get().(*%s)\ndefer %[2]s.Put(%[1]s)\n%[4]s := %[1]s[:]\n%[5]s"
			e.replace(stmt.Node(), take, pooled, pool, array, v.Name(), reset)
			return nil
		}
		return e.poolBuffer(stmt, v)
	},
}

// declaresOnly reports whether a statement declares v and nothing else.
func (e *editor) declaresOnly(stmt inspector.Cursor, v *types.Var) bool {
	if !syntax.Is[*ast.AssignStmt](stmt.Node()) && !syntax.Is[*ast.DeclStmt](stmt.Node()) {
		return false
	}
	if assign, ok := stmt.Node().(*ast.AssignStmt); ok && len(assign.Lhs) > 1 {
		return false
	}
	return !syntax.Contains(stmt.Node(), func(id *ast.Ident) bool {
		return e.Info.Defs[id] != nil && e.Info.Defs[id] != v
	})
}

// isNewBuffer reports whether v is declared as an empty bytes.Buffer, or as a pointer to a new one.
func (e *editor) isNewBuffer(v *types.Var) bool {
	if syntax.TypeName(v.Type()) != "bytes.Buffer" {
		return false
	}
	value := e.initialValue(v)
	if value == nil {
		_, isPointer := v.Type().(*types.Pointer)
		return !isPointer
	}
	if address, ok := value.(*ast.UnaryExpr); ok {
		value = address.X
	}
	made := e.call(value, "new")
	return syntax.Is[*ast.CompositeLit](value) || made != nil && e.Info.Types[made.Args[0]].IsType()
}

func (e *editor) poolBuffer(stmt inspector.Cursor, v *types.Var) error {
	if _, isPointer := v.Type().(*types.Pointer); !isPointer {
		for _, use := range e.Uses(v) {
			if syntax.IsAddressed(use) {
				e.replace(use.Parent().Node(), "%s", v.Name())
			} else if _, method := syntax.MethodCall(use); method == "" {
				return fmt.Errorf("%s is copied or assigned", e.describe(use.Node()))
			}
		}
	}
	pool := e.declarePool(stmt, "buffers", "return new("+e.imported(syntax.TopLevel(stmt).Node(), "bytes")+".Buffer)")
	const take = "%s := %s.Get().(*%s.Buffer)\ndefer %[2]s.Put(%[1]s)\n%[1]s.Reset()"
	e.replace(stmt.Node(), take, v.Name(), pool, e.imported(stmt.Node(), "bytes"))
	return nil
}
