package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// quiet are the effects that no other goroutine and no other process can be waiting for.
const quiet = prove.Writes | prove.Looks | prove.Ends

// callDirectly turns a goroutine that feeds one loop into an iterator.
//
//	ch := make(chan T)                   ch := func(yield func(T) bool) {
//	go func() {                              for ... {
//		defer close(ch)          =>              if !yield(v) { return }
//		for ... { ch <- v }                  }
//	}()                                  }
//	for v := range ch { ... }            for v := range ch { ... }
//
// Taking turns is one of the orders in which the scheduler could run the two, so it is safe unless one of them
// needs the other to run meanwhile. That cannot be if the producer only computes. A producer that does more
// needs a consumer that only computes, starts at once and reads to the end. The channel may be returned and
// passed on by unexported functions, as long as it is ranged over once.
var callDirectly = rewrite{
	name:    "call-directly",
	summary: "replace the channel by direct calls, through an iterator",
	note:    "the producer and the consumer now take turns on one goroutine",
	at: func(e *editor, c inspector.Cursor) error {
		s, err := e.streamAt(c)
		if err != nil {
			return err
		}
		// The whole pipeline saves the most, but one of its stages may have to stay a goroutine.
		whole := *e
		if whole.makeIterators(e.pipelineOf(s)) == nil && whole.err == nil {
			*e = whole
			return nil
		}
		return e.makeIterators(s)
	},
}

// pipelineOf joins a stream with those that its goroutines range over or send on, and so on.
func (e *editor) pipelineOf(first *stream) *stream {
	s := &stream{}
	s.join(first)
	for seen := 0; seen < len(s.sends)+len(s.ranges); {
		seen = len(s.sends) + len(s.ranges)
		for _, operation := range slices.Concat(s.sends, s.ranges) {
			stage := syntax.Function(operation)
			if stage.Parent().ParentEdgeKind() != edge.GoStmt_Call {
				continue
			}
			for _, other := range slices.Concat(syntax.Own[*ast.SendStmt](stage), syntax.Own[*ast.RangeStmt](stage)) {
				if next, err := e.streamAt(other); err == nil && !s.isOwnOperation(other) {
					s.join(next)
				}
			}
		}
	}
	return s
}

func (e *editor) makeIterators(s *stream) error {
	var producers []*producer
	sends := 0
	for _, made := range s.makes {
		p := e.producerOf(made, s)
		if p == nil {
			return errNoMatch
		}
		producers = append(producers, p)
		sends += len(p.sends)
	}
	if sends != len(s.sends) {
		return errNoMatch
	}
	spelled, err := e.spelledTypes(s)
	if err != nil {
		return err
	}
	if err := e.readOnce(s); err != nil {
		return err
	}
	for _, p := range producers {
		if err := e.canTakeTurns(p, s); err != nil {
			return err
		}
		e.makeIterator(p)
	}
	for _, t := range spelled {
		e.replace(t, "%s.Seq[%s]", e.imported(t, "iter"), e.text(t.Value))
	}
	for _, loop := range s.ranges {
		e.needs(loop.Node(), "go1.23")
	}
	return nil
}

// A producer is the one goroutine that sends on a channel and closes it.
type producer struct {
	channel                       *types.Var
	made, start, literal, closing inspector.Cursor
	// sends holds statements: sends, and selects that send unless a context has ended.
	sends []inspector.Cursor
}

// producerOf matches "ch := make(...)" and a later "go func() { ...; close(ch) }()" in the same block.
func (e *editor) producerOf(made inspector.Cursor, s *stream) *producer {
	assign, ok := made.Parent().Node().(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != 1 || e.declared(assign.Lhs[0]) == nil || !syntax.InList(made.Parent()) {
		return nil
	}
	p := &producer{channel: e.declared(assign.Lhs[0]), made: made}
	first := e.Uses(p.channel)[0]
	p.literal = syntax.Function(first)
	literal, ok := p.literal.Node().(*ast.FuncLit)
	if !ok || p.literal.Parent().ParentEdgeKind() != edge.GoStmt_Call || literal.Type.Params.NumFields() > 0 {
		return nil
	}
	p.start = p.literal.Parent().Parent()
	if p.start.Parent() != made.Parent().Parent() || literal.Type.Results != nil {
		return nil
	}
	for _, use := range e.Uses(p.channel) {
		switch {
		case !holds(p.literal, use):
		case syntax.Function(use) != p.literal:
			return nil
		case slices.Contains(s.closes, use.Parent().Parent()):
			p.closing = use.Parent().Parent()
		case use.ParentEdgeKind() == edge.SendStmt_Chan && e.sending(use.Parent()).Valid():
			p.sends = append(p.sends, e.sending(use.Parent()))
		default:
			return nil
		}
	}
	if !p.closing.Valid() || !closesLast(p.closing, p.literal) {
		return nil
	}
	for _, size := range made.Node().(*ast.CallExpr).Args[1:] {
		if !e.onlyLooks(made, size) || e.usesLocals(size) {
			return nil
		}
	}
	return p
}

// closesLast reports whether a statement closes a channel on every path, as the last thing that fn does.
func closesLast(closing, fn inspector.Cursor) bool {
	if closing.Parent() != syntax.Body(fn) {
		return false
	}
	defers := syntax.Own[*ast.DeferStmt](fn)
	returns := syntax.Own[*ast.ReturnStmt](fn)
	if syntax.Is[*ast.DeferStmt](closing.Node()) {
		return defers[0] == closing && (len(returns) == 0 || returns[0].Node().Pos() > closing.Node().Pos())
	}
	return len(syntax.Following(closing))+len(defers)+len(returns) == 0
}

// sending returns the statement that makes a send: itself, or a select whose only other case returns
// once a context has ended. Otherwise the result is not valid.
func (e *editor) sending(send inspector.Cursor) inspector.Cursor {
	if syntax.InList(send) {
		return send
	}
	if at, sel := selectAt(send.Parent()); sel != nil && len(sel.Body.List) == 2 && syntax.InList(at) {
		if len(send.Parent().Node().(*ast.CommClause).Body) == 0 && e.givingUp(sel) != nil {
			return at
		}
	}
	return inspector.Cursor{}
}

// givingUp returns the select's "case <-ctx.Done(): return", or nil.
func (e *editor) givingUp(sel *ast.SelectStmt) *ast.CommClause {
	comms, _ := syntax.Cases(sel)
	for _, clause := range comms {
		done := syntax.ReceivedFrom(clause.Comm)
		if done != nil && syntax.ContextOf(e.Info, done, "Done") != nil && e.Stable(done) {
			if len(clause.Body) == 1 && syntax.Is[*ast.ReturnStmt](clause.Body[0]) {
				return clause
			}
		}
	}
	return nil
}

// readOnce checks that each channel is ranged over once at most. An iterator would start again for a second reader.
func (e *editor) readOnce(s *stream) error {
	for _, holder := range s.Holders {
		v := e.variable(holder.Node())
		readers := slices.DeleteFunc(slices.Clone(e.Uses(v)), func(use inspector.Cursor) bool {
			return slices.Contains(s.sends, use.Parent()) || slices.Contains(s.closes, use.Parent().Parent())
		})
		_, isChannel := v.Type().(*types.Chan)
		if !isChannel || !prove.IsLocal(v) || len(readers) != 1 || mayRepeat(readers[0], v) || e.isReassigned(v) {
			return fmt.Errorf("%s may have several readers", e.describe(holder.Node()))
		}
	}
	return nil
}

func (e *editor) canTakeTurns(p *producer, s *stream) error {
	for _, loop := range s.ranges {
		if e.recovers(loop) {
			return errors.New("the consumer recovers from panics, and would now hide the producer's")
		}
		isCleanup := func(deferral inspector.Cursor) bool { return deferral != p.closing }
		if len(syntax.EarlyExits(loop)) > 0 && slices.ContainsFunc(syntax.Own[*ast.DeferStmt](p.literal), isCleanup) {
			return errors.New("the consumer may stop early, which would now run the producer's deferred calls")
		}
	}
	work := e.Effects(func(c inspector.Cursor) bool {
		return s.isOwnOperation(c) || slices.Contains(p.sends, c)
	}, p.literal)
	for _, loop := range s.ranges {
		if err := e.panicStaysFatal(work, loop); err != nil {
			return err
		}
	}
	if work.Only(quiet) {
		return nil
	}
	const problem = "the producer does more than compute, and the consumer may depend on its running meanwhile"
	loop := s.ranges[0]
	if len(s.ranges) > 1 || loop.Parent() != p.start.Parent() || len(syntax.EarlyExits(loop)) > 0 {
		return e.only(work, quiet, problem)
	}
	following := syntax.Following(p.start)
	before := following[:max(0, slices.Index(following, loop))]
	if len(syntax.Exits(before...)) > 0 || !e.Effects(s.isOwnOperation, append(before, loop)...).Only(prove.Writes) {
		return e.only(work, quiet, problem)
	}
	return e.only(work, ^prove.Unknown, "the producer calls code that cannot be followed")
}

func (e *editor) makeIterator(p *producer) {
	literal := p.literal.Node().(*ast.FuncLit)
	item := p.made.Node().(*ast.CallExpr).Args[0].(*ast.ChanType).Value
	yield := e.local(p.literal, "yield")
	e.needs(literal, "go1.23", "bool")
	if !e.namesType(e.text(item), e.Info.TypeOf(item), p.start.Node().Pos()) {
		e.err = fmt.Errorf("the producer cannot name the type %s", e.text(item))
	}
	e.remove(p.made.Parent().Node())
	e.remove(p.closing.Node())
	const header = "%s := func(%s func(%s) bool) "
	e.replaceSpan(p.start.Node().Pos(), literal.Body.Lbrace, header, p.channel.Name(), yield, e.text(item))
	e.replaceSpan(literal.End(), p.start.Node().End(), "")
	for _, stmt := range p.sends {
		send := syntax.Own[*ast.SendStmt](stmt)[0].Node().(*ast.SendStmt)
		call := fmt.Sprintf("if !%s(%s) {\nreturn\n}", yield, e.text(send.Value))
		if sel, ok := stmt.Node().(*ast.SelectStmt); ok {
			call = fmt.Sprintf("select {\n%s\ndefault:\n}\n%s", e.text(e.givingUp(sel)), call)
		}
		e.replace(stmt.Node(), "%s", call)
	}
}
