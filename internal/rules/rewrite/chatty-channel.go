package rewrite

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

const batchesInFlight = 4

// batchSize is large enough to make a hand-off's cost vanish, unless the finding asks for more.
func (e *editor) batchSize() int { return min(max(e.finding.BatchSize, 128), 4096) }

var bufferChannel = rewrite{
	summary:   "buffer the channel",
	caution:   "a send no longer waits for its receiver, and items in the buffer are lost if nothing drains it",
	everyLine: true,
	at: func(e *editor, c inspector.Cursor) bool {
		f := e.flowAt(c)
		for _, made := range f.makes {
			call := made.Node().(*ast.CallExpr)
			if !e.editable(call) || f.carriesReplies() {
				continue
			}
			item := e.info.TypeOf(call).Underlying().(*types.Chan).Elem().Underlying().String()
			switch size := e.info.Types[call.Args[len(call.Args)-1]]; {
			case item == "struct{}", item == "bool" && len(call.Args) > 1:
				// It is a signal or a semaphore, whose capacity has a meaning.
			case len(call.Args) == 1:
				e.insert(call.Args[0].End(), ", %d", e.batchSize())
			case size.Value == nil && e.since("go1.21"):
				e.replace(call.Args[1], "max(%s, %d)", e.text(call.Args[1]), e.batchSize())
			case size.Value != nil && constant.Compare(size.Value, token.LEQ, constant.MakeInt64(int64(e.batchSize()/4))):
				e.replace(call.Args[1], "%d", e.batchSize())
			}
		}
		return len(e.edits) > 0
	},
}

// carriesReplies reports whether the channel travels inside a request, in which case it holds one item at a time.
func (f *flow) carriesReplies() bool {
	return slices.ContainsFunc(f.vars, func(v *types.Var) bool {
		return slices.ContainsFunc(f.uses(v), func(use inspector.Cursor) bool {
			for outer := range use.Enclosing() {
				if outer.ParentEdgeKind() == edge.SendStmt_Value {
					return is[*ast.CompositeLit](outer.Node()) || is[*ast.UnaryExpr](outer.Node()) && outer.Node().(*ast.UnaryExpr).Op == token.AND
				}
			}
			return false
		})
	})
}

var callDirectly = rewrite{
	summary:   "replace the channel by direct calls, through an iterator",
	caution:   "the producer now runs only while the consumer ranges over it",
	everyLine: true,
	at: func(e *editor, c inspector.Cursor) bool {
		f := e.flowAt(c)
		if !f.isStream() || !e.since("go1.23") || !f.hasOneConsumer() {
			return false
		}
		yields := 0
		for _, made := range f.makes {
			yields += f.makeIterator(made)
		}
		for _, t := range f.typed {
			e.replace(t, "%s.Seq[%s]", e.imported(t, "iter"), e.text(t.Value))
		}
		return yields == len(f.sends)
	},
}

// hasOneConsumer reports whether each channel is read once. An iterator would start again for a second reader.
func (f *flow) hasOneConsumer() bool {
	for _, v := range f.vars {
		readers := slices.DeleteFunc(f.uses(v), func(use inspector.Cursor) bool {
			return use.ParentEdgeKind() == edge.SendStmt_Chan || f.call(use.Parent().Node(), "close") != nil
		})
		if len(readers) != 1 {
			return false
		}
		for outer := range readers[0].Enclosing() {
			kind := outer.ParentEdgeKind()
			calledOnce := kind == edge.FuncLit_Body && outer.Parent().ParentEdgeKind() == edge.CallExpr_Fun
			repeats := kind == edge.ForStmt_Body || kind == edge.RangeStmt_Body || kind == edge.FuncLit_Body && !calledOnce
			if repeats && outer.Parent().Node().Pos() > v.Pos() {
				return false
			}
		}
	}
	return true
}

// makeIterator turns "ch := make(...); go func() {...}()" into "ch := func(yield) {...}".
// It returns how many sends it replaced.
func (f *flow) makeIterator(made inspector.Cursor) (yields int) {
	assign, ok := made.Parent().Node().(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != 1 {
		return 0
	}
	v := f.variable(assign.Lhs[0])
	i := slices.IndexFunc(f.closes, func(c inspector.Cursor) bool {
		closing := f.call(c.Node(), "close")
		return closing != nil && f.variable(closing.Args[0]) == v
	})
	if i < 0 {
		return 0
	}
	producer := function(f.closes[i])
	lit, ok := producer.Node().(*ast.FuncLit)
	start := producer.Parent().Parent()
	if !ok || !is[*ast.GoStmt](start.Node()) || start.Parent() != made.Parent().Parent() || lit.Type.Params.NumFields() > 0 || f.uses(v)[0].Node().Pos() < lit.Pos() {
		return 0
	}
	yield := f.fresh(producer, "yield")
	f.remove(assign)
	f.remove(f.closes[i].Node())
	f.replaceSpan(start.Node().Pos(), lit.Body.Lbrace, "%s := func(%s func(%s) bool) ", v.Name(), yield, f.text(made.Node().(*ast.CallExpr).Args[0].(*ast.ChanType).Value))
	f.replaceSpan(lit.End(), start.Node().End(), "")
	for _, c := range f.sends {
		if send := c.Node().(*ast.SendStmt); f.variable(send.Chan) == v && function(c) == producer {
			stmt, giveUp := f.sending(c)
			call := fmt.Sprintf("if !%s(%s) {\nreturn\n}", yield, f.text(send.Value))
			if giveUp != nil {
				call = fmt.Sprintf("select {\n%s\ndefault:\n}\n%s", f.text(giveUp), call)
			}
			f.replace(stmt.Node(), "%s", call)
			yields++
		}
	}
	return yields
}

var sendBatches = rewrite{
	summary:   "send the items in batches",
	caution:   "an item waits until its batch is full or its producer is done",
	everyLine: true,
	at: func(e *editor, c inspector.Cursor) bool {
		f := e.flowAt(c)
		if !f.isStream() {
			return false
		}
		for _, t := range f.typed {
			e.insert(t.Value.Pos(), "[]")
		}
		for _, made := range f.makes {
			args := made.Node().(*ast.CallExpr).Args
			e.insert(args[0].(*ast.ChanType).Value.Pos(), "[]")
			// A buffer that counted items would now hold as many batches.
			if size, ok := args[len(args)-1].(*ast.BasicLit); ok && constant.Compare(e.info.Types[size].Value, token.GTR, constant.MakeInt64(batchesInFlight)) {
				e.replace(size, "%d", batchesInFlight)
			}
		}
		return !slices.ContainsFunc(f.sends, func(send inspector.Cursor) bool { return !f.batchSend(send) }) &&
			!slices.ContainsFunc(f.ranges, func(loop inspector.Cursor) bool { return !f.unbatch(loop) })
	},
}

// batchSend gathers a loop's items, and sends what is left wherever the loop ends.
func (f *flow) batchSend(c inspector.Cursor) bool {
	send := c.Node().(*ast.SendStmt)
	stmt, _ := f.sending(c)
	// Two batches on one channel would change the order of its items.
	rival := func(other inspector.Cursor) bool {
		return other != c && function(other) == function(c) && f.variable(other.Node().(*ast.SendStmt).Chan) == f.variable(send.Chan)
	}
	around := slices.DeleteFunc(loops(c), func(loop inspector.Cursor) bool { return loop.Node().Pos() < f.variable(send.Chan).Pos() })
	if len(around) == 0 || slices.ContainsFunc(f.sends, rival) {
		return false
	}
	loop, batch := around[len(around)-1], f.fresh(c, "batch")
	if slices.ContainsFunc(f.closes, loop.Contains) {
		return false
	}
	empty := fmt.Sprintf("make([]%s, 0, %d)", f.elementType(send.Chan), f.batchSize())
	deliver := f.span(stmt.Node().Pos(), send.Value.Pos()) + batch + f.span(send.Value.End(), stmt.Node().End())
	flush := fmt.Sprintf("if len(%s) > 0 {\n%s\n}", batch, deliver)
	f.insert(unlabelled(loop), "%s := %s\n", batch, empty)
	f.replace(stmt.Node(), "if %s = append(%[1]s, %s); len(%[1]s) == cap(%[1]s) {\n%[3]s\n%[1]s = %[4]s\n}", batch, f.text(send.Value), deliver, empty)
	for _, exit := range own[*ast.ReturnStmt](loop) {
		if !stmt.Contains(exit) {
			f.insert(exit.Node().Pos(), "%s\n", flush)
		}
	}
	if endless, ok := loop.Node().(*ast.ForStmt); !ok || endless.Cond != nil || len(own[*ast.BranchStmt](loop)) > 0 {
		f.insertAfter(loop.Node(), "%s", flush)
	}
	return true
}

// elementType returns the type of a channel's items, as its variable's declaration spells it.
func (f *flow) elementType(channel ast.Expr) (spelled string) {
	declared := f.declaration(f.variable(channel))
	contains(cmp.Or[ast.Node](assigned(declared), declared.Parent().Node()), func(t *ast.ChanType) bool {
		spelled = f.text(t.Value)
		return true
	})
	return spelled
}

// unbatch puts a loop over each batch inside a loop over the channel.
func (f *flow) unbatch(c inspector.Cursor) bool {
	loop, items := c.Node().(*ast.RangeStmt), f.fresh(c, "received")
	label := ""
	for _, jump := range own[*ast.BranchStmt](c) {
		branch := jump.Node().(*ast.BranchStmt)
		if c.ParentEdgeKind() == edge.LabeledStmt_Stmt {
			return false
		}
		// A break must now leave both loops.
		for target := range jump.Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil), (*ast.SwitchStmt)(nil), (*ast.TypeSwitchStmt)(nil), (*ast.SelectStmt)(nil)) {
			if target == c && branch.Tok == token.BREAK && branch.Label == nil {
				if label == "" {
					label = f.fresh(c, "receive")
					f.insert(loop.Pos(), "%s:\n", label)
				}
				f.insert(branch.End(), " %s", label)
			}
			break
		}
	}
	inner := "range " + items
	if loop.Key != nil {
		inner = fmt.Sprintf("_, %s %s %s", f.text(loop.Key), loop.Tok, inner)
	}
	f.replaceSpan(loop.Pos(), loop.X.Pos(), "for %s := range ", items)
	f.insert(loop.Body.Lbrace, "{\nfor %s ", inner)
	f.insert(loop.Body.Rbrace, "}\n")
	return true
}
