package rewrite

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// hoistConstant builds a regular expression or a replacer once.
//
//	func valid(s string) bool {                     var validPattern = regexp.MustCompile(`^\w+$`)
//		re := regexp.MustCompile(`^\w+$`)   =>
//		return re.MatchString(s)                    func valid(s string) bool {
//	}                                                   return validPattern.MatchString(s)
//	                                                }
//
// The arguments are constants, and are checked here, so building the value at start-up cannot fail. Both types
// are safe for concurrent use. The value is used only by calling methods that do not change it.
// regexp.Compile and regexp.MatchString are treated likewise, and lose the check of an error that is always nil.
var hoistConstant = rewrite{
	name:    "hoist-constant",
	summary: "build the constant value once, outside the function",
	reach:   everyLine,
	at: func(e *editor, c inspector.Cursor) error {
		// A replacer builds its tables at its first use, so the finding may be there.
		v := e.variable(c.Node())
		if v != nil && v.Kind() == types.LocalVar && e.call(e.initialValue(v), "strings.NewReplacer") != nil {
			c = syntax.Assigned(e.Definition(v))
		}
		maker, ok := constantMakers[syntax.CalleeName(e.Info, c.Node())]
		if !ok {
			return errNoMatch
		}
		decl, ok := syntax.TopLevel(c).Node().(*ast.FuncDecl)
		if !ok {
			return errNoMatch
		}
		call := c.Node().(*ast.CallExpr)
		args := call.Args
		if maker.method != "" {
			args = args[:1]
		}
		if err := e.checkConstruction(decl, call, maker, args); err != nil {
			return err
		}
		if err := e.canAddGlobal(c); err != nil {
			return err
		}
		name := e.global(c, leadingCapitals.ReplaceAllStringFunc(decl.Name.Name, strings.ToLower)+maker.suffix, call)
		pkg := e.imported(decl, maker.pkg)
		e.declareBefore(c, "var %s = %s.%s(%s)", name, pkg, maker.function, e.span(args[0].Pos(), args[len(args)-1].End()))
		return e.useConstant(c, maker, name)
	},
}

// A constantMaker says how to build once what a function builds on every call.
type constantMaker struct {
	pkg, function string
	// suffix ends the name of the new variable.
	suffix string
	// method is what the function goes on to call on the value, if it does not return it.
	method string
}

var constantMakers = map[string]constantMaker{
	"regexp.MustCompile":      {"regexp", "MustCompile", "Pattern", ""},
	"regexp.Compile":          {"regexp", "MustCompile", "Pattern", ""},
	"regexp.MustCompilePOSIX": {"regexp", "MustCompilePOSIX", "Pattern", ""},
	"regexp.Match":            {"regexp", "MustCompile", "Pattern", "Match"},
	"regexp.MatchString":      {"regexp", "MustCompile", "Pattern", "MatchString"},
	"strings.NewReplacer":     {"strings", "NewReplacer", "Replacer", ""},
}

// useConstant puts the named variable in the place of the call c.
func (e *editor) useConstant(c inspector.Cursor, maker constantMaker, name string) error {
	call := c.Node().(*ast.CallExpr)
	assign, isAssigned := c.Parent().Node().(*ast.AssignStmt)
	if _, fallible := e.Info.TypeOf(call).(*types.Tuple); fallible {
		ignored := isAssigned && syntax.IsBlank(assign.Lhs[1])
		if !ignored && (!isAssigned || !syntax.InList(c.Parent()) || !e.dropErrorCheck(c.Parent())) {
			return errors.New("the pattern's error is used for more than a check")
		}
	}
	if maker.method != "" {
		e.replaceSpan(assign.Lhs[0].End(), call.Args[1].Pos(), " %s %s.%s(", assign.Tok, name, maker.method)
		return nil
	}
	uses := []inspector.Cursor{c}
	if isAssigned && len(assign.Rhs) == 1 && e.declared(assign.Lhs[0]) != nil && syntax.InList(c.Parent()) {
		uses = e.Uses(e.declared(assign.Lhs[0]))
		e.remove(assign)
	}
	for _, use := range uses {
		call, method := syntax.MethodCall(use)
		// SubexpNames returns the expression's own slice.
		changesNames := method == "SubexpNames" && !e.isOnlyRead(call)
		if method == "" || method == "Longest" || method == "UnmarshalText" || changesNames {
			return fmt.Errorf("the value may be changed or kept: see %s", e.describe(use.Parent().Node()))
		}
		e.replace(use.Node(), "%s", name)
	}
	return nil
}

// isOnlyRead reports whether the slice x is only ranged over, measured or indexed, itself or through a new variable.
func (e *editor) isOnlyRead(x inspector.Cursor) bool {
	switch kind, index := x.ParentEdge(); kind {
	case edge.RangeStmt_X:
		return true
	case edge.IndexExpr_X:
		return !syntax.IsAssigned(x.Parent()) && !syntax.IsAddressed(x.Parent())
	case edge.AssignStmt_Rhs:
		v := e.declared(x.Parent().ChildAt(edge.AssignStmt_Lhs, index).Node())
		return v != nil && syntax.All(e.Uses(v), e.isOnlyRead)
	}
	return e.call(x.Parent().Node(), "len") != nil
}

var leadingCapitals = regexp.MustCompile(`^\p{Lu}+`)

// checkConstruction checks that a call has constant arguments that mean the same outside decl, and succeeds.
func (e *editor) checkConstruction(decl *ast.FuncDecl, call *ast.CallExpr, maker constantMaker, args []ast.Expr) error {
	isConstant := func(arg ast.Expr) bool { return e.Info.Types[arg].Value != nil && !e.declaresIn(decl, arg) }
	if len(args) == 0 || !syntax.All(args, isConstant) {
		return fmt.Errorf("the arguments of %s are not constants of the package", e.describe(call))
	}
	var err error
	switch first := constant.StringVal(e.Info.Types[args[0]].Value); {
	case maker.function == "MustCompile":
		_, err = regexp.Compile(first)
	case maker.function == "MustCompilePOSIX":
		_, err = regexp.CompilePOSIX(first)
	case len(args)%2 == 1:
		err = errors.New("odd argument count")
	}
	if err != nil {
		return fmt.Errorf("%s fails or panics, and would now panic at start-up", e.describe(call))
	}
	return nil
}

// canAddGlobal checks that the function round c can use a new package-level variable that is declared just before it.
func (e *editor) canAddGlobal(c inspector.Cursor) error {
	if e.mayRunDuringInit(c) {
		return errors.New("the function may run while the package's variables are being initialised")
	}
	if delayed := e.overtakenInitializer(c); delayed != nil {
		return fmt.Errorf("a new variable would change the order of initialisation: see %s", e.describe(delayed))
	}
	return nil
}

// overtakenInitializer returns an initialiser that a new variable would put behind another which must follow it, or nil.
// Go initialises a variable after those that its functions mention. One that stands above the function round c and
// leads to it would wait for the new variable, and those in between would go first.
func (e *editor) overtakenInitializer(c inspector.Cursor) ast.Node {
	decl, ok := syntax.TopLevel(c).Node().(*ast.FuncDecl)
	if !ok {
		return nil
	}
	at := e.source.config.Fset.Position(decl.Pos())
	users := e.usersOf(e.Info.Defs[decl.Name])
	var delayed []inspector.Cursor
	for _, initializer := range e.fileAt(decl.Pos()).pkg.TypesInfo.InitOrder {
		// The compiler takes a package's files in the order of their names.
		declared := e.source.config.Fset.Position(initializer.Rhs.Pos())
		if cmp.Or(cmp.Compare(declared.Filename, at.Filename), cmp.Compare(declared.Offset, at.Offset)) > 0 {
			continue
		}
		// Effects would take a function literal to be called, but here it is only stored.
		if syntax.Is[*ast.FuncLit](initializer.Rhs) {
			continue
		}
		value := e.cursorOf(initializer.Rhs)
		for _, earlier := range delayed {
			if !e.Effects(nil, earlier).Commutes(e.Effects(nil, value)) {
				return earlier.Node()
			}
		}
		if users[initializer.Lhs[0]] {
			delayed = append(delayed, value)
		}
	}
	return nil
}

// usersOf returns fn and the functions and variables of its package whose declarations lead to it by name.
func (e *editor) usersOf(fn types.Object) map[types.Object]bool {
	users := map[types.Object]bool{}
	var add func(obj types.Object)
	add = func(obj types.Object) {
		if obj == nil || obj.Pkg() != fn.Pkg() || prove.IsLocal(obj) || users[obj] {
			return
		}
		users[obj] = true
		for _, use := range e.Uses(obj) {
			if decl, ok := syntax.TopLevel(use).Node().(*ast.FuncDecl); ok {
				add(e.Info.Defs[decl.Name])
				continue
			}
			for spec := range use.Enclosing((*ast.ValueSpec)(nil)) {
				for _, name := range spec.Node().(*ast.ValueSpec).Names {
					add(e.Info.Defs[name])
				}
			}
		}
	}
	add(fn)
	return users
}

// mayRunDuringInit reports whether the function round c may be reached through an interface while its package's
// variables get their values. Go orders those by the functions that they name, and cannot see through interfaces,
// so a new variable could still be unset.
func (e *editor) mayRunDuringInit(c inspector.Cursor) bool {
	home := e.fileAt(c.Node().Pos())
	// Only a method can be called without being named, so first find the methods that lead here.
	var receivers []string
	queue := []inspector.Cursor{syntax.TopLevel(c)}
	for i := 0; i < len(queue); i++ {
		decl, ok := queue[i].Node().(*ast.FuncDecl)
		if !ok {
			continue
		}
		if receiver := e.Signature(queue[i]).Recv(); receiver != nil {
			receivers = append(receivers, syntax.TypeName(receiver.Type()))
		}
		for _, use := range e.Uses(e.Info.Defs[decl.Name]) {
			if !slices.Contains(queue, syntax.TopLevel(use)) {
				queue = append(queue, syntax.TopLevel(use))
			}
		}
	}
	// Then see whether an initialiser that calls something can get hold of a value of such a type.
	queue = nil
	for _, initializer := range home.pkg.TypesInfo.InitOrder {
		isCall := func(call *ast.CallExpr) bool { return !e.Info.Types[call.Fun].IsType() }
		if !syntax.Contains(initializer.Rhs, isCall) {
			continue
		}
		if declared := e.Definition(initializer.Lhs[0]); declared.Valid() {
			queue = append(queue, declared.Parent())
		}
	}
	for i := 0; i < len(queue); i++ {
		for id := range queue[i].Preorder((*ast.Ident)(nil)) {
			obj := e.Info.Uses[id.Node().(*ast.Ident)]
			if obj == nil || obj.Pkg() != home.pkg.Types || prove.IsLocal(obj) || !e.Definition(obj).Valid() {
				continue
			}
			if slices.Contains(receivers, syntax.TypeName(obj.Type())) {
				return true
			}
			if next := e.Definition(obj).Parent(); !slices.Contains(queue, next) {
				queue = append(queue, next)
			}
		}
	}
	return false
}
