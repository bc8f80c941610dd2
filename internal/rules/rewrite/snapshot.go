package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

const rwMutex = "(*sync.RWMutex)."

// loadAtomically lets a getter read a pointer without its lock.
//
//	m.mu.RLock()                 =>      return m.current.Load()
//	defer m.mu.RUnlock()
//	return m.current
//
// The field becomes an atomic.Pointer, and the writers keep the lock. The getter holds the lock only to copy
// the pointer, so all that it can learn is whether a writer has finished. Each store is the last thing that
// its writer does under the lock, and nothing that the writer did before can be seen without the lock.
var loadAtomically = rewrite{
	name:    "load-atomically",
	summary: "keep the pointer in an atomic.Pointer, so that its getter needs no lock",
	at: func(e *editor, c inspector.Cursor) error {
		if !syntax.InList(c) {
			return errNoMatch
		}
		getter := slices.Collect(c.Parent().Children())
		index := slices.IndexFunc(getter, func(stmt inspector.Cursor) bool {
			return e.call(stmt.Node(), rwMutex+"RLock") != nil
		})
		if index < 0 {
			return errNoMatch
		}
		lock := e.call(getter[index].Node(), rwMutex+"RLock")
		mutex := e.variable(syntax.Receiver(lock))
		field := e.pointerReadBy(getter[index:], lock)
		if field == nil || mutex == nil {
			return errors.New("the read lock guards more than the copy of one pointer")
		}
		declared, ok := e.Definition(field).Parent().Node().(*ast.Field)
		if !ok || !e.SeesAllUses(field) || !e.SeesAllUses(mutex) ||
			e.source.unreadMentions(field.Pkg(), field.Name(), true) {
			return fmt.Errorf("%s or its mutex is exported, or a test or a file for another system uses it",
				field.Name())
		}
		pointer, ok := declared.Type.(*ast.StarExpr)
		if !ok || len(declared.Names) != 1 || e.isSetByLiteral(field) {
			return fmt.Errorf("%s is set by a struct literal, which cannot set an atomic.Pointer", field.Name())
		}
		if printed := e.printedWith(field); printed != nil {
			return fmt.Errorf("%s may be printed with its struct, and an atomic.Pointer looks different: see %s",
				field.Name(), e.describe(printed))
		}
		for _, use := range e.Uses(mutex) {
			call, method := syntax.MethodCall(use)
			if method == "" || method == "TryLock" || method == "Lock" && !e.isPrivateSection(call.Parent(), field) {
				return fmt.Errorf("the getter may rely on waiting for a writer: see %s", e.describe(use.Node()))
			}
		}
		for _, use := range e.Uses(field) {
			if err := e.makeAtomic(use); err != nil {
				return err
			}
		}
		e.needs(declared, "go1.19")
		e.replace(pointer, "%s.Pointer[%s]", e.imported(declared, "sync/atomic"), e.text(pointer.X))
		e.remove(getter[index].Node())
		e.remove(e.unlockOf(getter[index]).Node())
		return nil
	},
}

// pointerReadBy returns the field if all that the statements do under a read lock is copy it, or nil.
func (e *editor) pointerReadBy(list []inspector.Cursor, lock *ast.CallExpr) *types.Var {
	const length = 3 // the lock, the read and the unlock
	unlock := e.unlockOf(list[0])
	if len(list) < length || !unlock.Valid() {
		return nil
	}
	var read ast.Expr
	if result, ok := list[2].Node().(*ast.ReturnStmt); ok && len(result.Results) == 1 {
		if unlock == list[1] && syntax.Is[*ast.DeferStmt](unlock.Node()) {
			read = result.Results[0]
		}
	}
	if assign, ok := list[1].Node().(*ast.AssignStmt); ok && len(assign.Rhs) == 1 && e.declared(assign.Lhs[0]) != nil {
		if unlock == list[2] && !syntax.Is[*ast.DeferStmt](unlock.Node()) {
			read = assign.Rhs[0]
		}
	}
	field, isField := read.(*ast.SelectorExpr)
	mutex, hasOwner := syntax.Receiver(lock).(*ast.SelectorExpr)
	if !isField || !hasOwner || !syntax.Is[*ast.Ident](field.X) || !sameText(field.X, mutex.X) ||
		e.variable(field) == nil {
		return nil
	}
	if _, ok := e.variable(field).Type().(*types.Pointer); !ok || !e.Definition(e.variable(field)).Valid() {
		return nil
	}
	return e.variable(field)
}

// unlockOf returns the first later statement of the same list that releases a lock or defers that.
func (e *editor) unlockOf(lock inspector.Cursor) inspector.Cursor {
	if taken := e.call(lock.Node(), rwMutex+"Lock", rwMutex+"RLock"); taken != nil && syntax.InList(lock) {
		for _, stmt := range syntax.Following(lock) {
			release := e.callOrDefer(stmt.Node(), rwMutex+"Unlock", rwMutex+"RUnlock")
			if release != nil && sameText(syntax.Receiver(release), syntax.Receiver(taken)) {
				return stmt
			}
		}
	}
	return inspector.Cursor{}
}

// isPrivateSection reports whether a writer's critical section only computes, and sets the field last, if at all.
func (e *editor) isPrivateSection(lock inspector.Cursor, field *types.Var) bool {
	unlock := e.unlockOf(lock)
	if !unlock.Valid() {
		return false
	}
	section := syntax.Following(lock)
	end := slices.Index(section, unlock)
	if syntax.Is[*ast.DeferStmt](unlock.Node()) {
		if end > 0 || lock.Parent() != syntax.Body(syntax.Function(lock)) {
			return false
		}
		section = section[1:]
	} else {
		section = section[:end]
	}
	last := len(section) - 1
	if last >= 0 && syntax.Is[*ast.ReturnStmt](section[last].Node()) && e.onlyLooks(lock, section[last].Node()) {
		section = section[:last]
	}
	private := true
	effects := e.Effects(func(c inspector.Cursor) bool {
		isEarlyStore := e.variable(c.Node()) == field && syntax.IsAssigned(c) && c.Parent() != section[len(section)-1]
		private = private && !isEarlyStore && !syntax.Is[*ast.DeferStmt](c.Node())
		return false
	}, section...)
	return private && effects.Only(prove.Writes|prove.Clock)
}

// isSetByLiteral reports whether a composite literal gives the field a value.
func (e *editor) isSetByLiteral(field *types.Var) bool {
	isKey := func(use inspector.Cursor) bool { return use.ParentEdgeKind() == edge.KeyValueExpr_Key }
	return e.IsSetByPosition(field) || slices.ContainsFunc(e.Uses(field), isKey)
}

func (e *editor) makeAtomic(use inspector.Cursor) error {
	assign, ok := use.Parent().Node().(*ast.AssignStmt)
	switch {
	case ok && syntax.IsAssigned(use) && use.Parent().ParentEdgeKind() == edge.CommClause_Comm:
		return fmt.Errorf("%s is set by the case of a select, which cannot call Store", e.describe(use.Node()))
	case ok && syntax.IsAssigned(use) && len(assign.Lhs) == 1 && assign.Tok == token.ASSIGN:
		e.replaceSpan(use.Node().End(), assign.Rhs[0].Pos(), ".Store(")
		e.insert(assign.End(), ")")
		if e.variable(assign.Rhs[0]) == e.variable(use.Node()) {
			return fmt.Errorf("%s is copied from another struct", e.describe(use.Node()))
		}
	case syntax.IsAssigned(use) || syntax.IsAddressed(use):
		return fmt.Errorf("%s is used in a way that an atomic.Pointer cannot be", e.describe(use.Node()))
	default:
		e.insert(use.Node().End(), ".Load()")
	}
	return nil
}
