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

const (
	// A batch of minBatch items makes the cost of a hand-off vanish. A finding may ask for up to maxBatch.
	minBatch, maxBatch = 128, 4096
	// batchesInFlight replaces a larger capacity, which counted items and would now count batches.
	batchesInFlight = 4
)

func (e *editor) batchSize() int { return min(max(e.finding.BatchSize, minBatch), maxBatch) }

// bufferChannel lets a sender run ahead of its receivers.
//
//	ch := make(chan T)    =>    ch := make(chan T, 128)
//
// It is safe when canRunAhead holds.
var bufferChannel = rewrite{
	name:     "buffer-channel",
	summary:  "buffer the channel",
	tradeOff: "the sender runs ahead of its receivers, so more items are in memory at once",
	at: func(e *editor, c inspector.Cursor) error {
		s, err := e.streamAt(c)
		if err != nil {
			return err
		}
		if _, err := e.canRunAhead(s, prove.Input); err != nil {
			return err
		}
		made := s.makes[0].Node().(*ast.CallExpr)
		if len(made.Args) == 1 {
			e.insert(made.Args[0].End(), ", %d", e.batchSize())
			return nil
		}
		const leastGain = 4 // a buffer that grows less than this changes nothing that can be measured
		if size, ok := e.integer(made.Args[1]); !ok || size*leastGain > int64(e.batchSize()) {
			return errors.New("the channel already has a buffer, and a larger one would change nothing")
		}
		e.replace(made.Args[1], "%d", e.batchSize())
		return nil
	},
}

// sendBatches sends slices of items.
//
//	for ... { ch <- v }                  batch := make([]T, 0, 128)
//	close(ch)                    =>      for ... { append v to batch; when it is full, send it and make another }
//	                                     if len(batch) > 0 { ch <- batch }
//	                                     close(ch)
//	for v := range ch { ... }            for received := range ch { for _, v := range received { ... } }
//
// It is safe when canRunAhead holds, and the sender's loop never waits and has one end. No item is then held
// back for longer than it takes to compute a batch. That wait can be seen only if a receiver writes output,
// which makes the change a trade-off. The channel may be a variable or an unexported field.
var sendBatches = rewrite{
	name:    "send-batches",
	summary: "send the items in batches",
	note:    "a batch goes to one receiver, so few or slow items spread less evenly, and more are in memory at once",
	at: func(e *editor, c inspector.Cursor) error {
		s, err := e.streamAt(c)
		if err != nil {
			return err
		}
		loop, err := e.canRunAhead(s, 0)
		if err != nil {
			return err
		}
		if len(syntax.Exits(loop)) > 0 {
			return errors.New("the sender may leave its loop early, which would strand a batch")
		}
		if endless, ok := loop.Node().(*ast.ForStmt); ok && endless.Cond == nil && len(syntax.EarlyExits(loop)) == 0 {
			return errors.New("the sender's loop never ends, so a batch that does not fill would never be sent")
		}
		if e.recovers(loop) || slices.ContainsFunc(s.ranges, e.recovers) {
			return errors.New("the program goes on after a panic in the sender or a receiver, which would lose a batch")
		}
		spelled, err := e.spelledTypes(s)
		if err != nil {
			return err
		}
		made := s.makes[0].Node().(*ast.CallExpr)
		for _, t := range append(spelled, made.Args[0].(*ast.ChanType)) {
			e.insert(t.Value.Pos(), "[]")
		}
		if len(made.Args) > 1 {
			size, ok := e.integer(made.Args[1])
			if !ok {
				return errors.New("the channel's capacity is worked out at run time, and would now count batches")
			}
			if size > batchesInFlight {
				e.replace(made.Args[1], "%d", batchesInFlight)
			}
		}
		for _, receiver := range s.ranges {
			if e.Effects(s.isOwnOperation, receiver).Has(prove.Output) {
				e.change.TradeOff = "an item's output appears only once its batch is full"
			}
			e.unbatch(receiver)
		}
		return e.batchSend(s.sends[0], loop)
	},
}

// canRunAhead checks that nothing can tell how far the receivers have got from how far the sender has, and
// that they take every item. It returns the sender's loop, which may have the given effects besides computing.
//
// There is one sender, which shares no memory with the receivers, and never writes to memory that an item may
// refer to. The receivers read until the channel is closed, and never wait for each other. After its loop the
// sender closes the channel, and then either ends unseen or waits for the receivers.
func (e *editor) canRunAhead(s *stream, allowed prove.Effect) (inspector.Cursor, error) {
	send := s.sends[0]
	loops := syntax.Loops(send)
	if len(s.makes) > 1 || len(s.sends) > 1 || len(loops) == 0 || !syntax.InList(send) {
		return send, errors.New("the items are not all sent by one plain send in a loop, so some could be held back")
	}
	loop := loops[len(loops)-1]
	channel := send.Node().(*ast.SendStmt).Chan
	if e.variable(channel) == nil || !e.Stable(channel) || e.declaresIn(loop.Node(), channel) ||
		e.assignsIn(loop, channel) {
		return loop, errors.New("the sender's loop may send on several channels")
	}
	sender := e.Effects(s.isOwnOperation, loop)
	const held = "the sender may wait or be seen from outside while items are held back"
	if err := e.only(sender, prove.Writes|prove.Observes|allowed, held); err != nil {
		return loop, err
	}
	if sender.Changes(e.Info.TypeOf(channel).Underlying().(*types.Chan).Elem()) {
		return loop, errors.New("an item may share memory that the sender reuses")
	}
	for _, receiver := range s.ranges {
		if exits := syntax.EarlyExits(receiver); len(exits) > 0 {
			return loop, fmt.Errorf("a receiver may stop early and strand items: see %s", e.describe(exits[0].Node()))
		}
		work := e.Effects(s.isOwnOperation, receiver)
		const waits = "a receiver may wait for something, or calls code that cannot be followed"
		if err := e.only(work, ^(prove.Waits | prove.Input | prove.Unknown), waits); err != nil {
			return loop, err
		}
		feedsBack := sender.Has(prove.Observes) && work.Has(prove.Signals) ||
			sender.Has(prove.Input) && work.Has(prove.Output)
		if feedsBack || sender.Conflicts(work) {
			return loop, errors.New("the sender and a receiver share state, which each send keeps in step")
		}
		// A crash hides what the receivers have computed, but not what they have written.
		if sender.Panic() != nil && (work.Has(prove.Output) || e.mayRecoverUnseen(loop)) {
			const reason = "a panic in the sender would lose the items that are held back: see %s"
			return loop, fmt.Errorf(reason, e.describe(sender.Panic()))
		}
	}
	if !sameText(e.callOrDefer(s.closes[0].Node(), "close").Args[0], channel) ||
		!e.endsUnseen(s, loop) && !e.awaitsReceivers(s, loop) {
		return loop, errors.New("the sender goes on after its loop without waiting for the receivers")
	}
	return loop, nil
}

// assignsIn reports whether the loop assigns to any variable or field that x mentions.
func (e *editor) assignsIn(loop inspector.Cursor, x ast.Node) bool {
	return syntax.Contains(x, func(id *ast.Ident) bool {
		v := e.variable(id)
		return v != nil && slices.ContainsFunc(e.Uses(v), func(use inspector.Cursor) bool {
			return holds(loop, use) && syntax.IsAssigned(use)
		})
	})
}

// endsUnseen reports whether the sender is a goroutine that only closes the channel after its loop.
func (e *editor) endsUnseen(s *stream, loop inspector.Cursor) bool {
	fn := syntax.Function(loop)
	calls, complete := e.Callers(fn)
	isStart := func(call inspector.Cursor) bool { return call.ParentEdgeKind() == edge.GoStmt_Call }
	isClose := func(stmt inspector.Cursor) bool { return stmt == s.closes[0] }
	return complete && syntax.All(calls, isStart) && closesLast(s.closes[0], fn) &&
		labelled(loop).Parent() == syntax.Body(fn) &&
		syntax.All(syntax.Following(labelled(loop)), isClose) && syntax.All(syntax.Own[*ast.DeferStmt](fn), isClose)
}

// awaitsReceivers matches "close(ch); wg.Wait()" right after the sender's loop, where wg counts each receiver.
func (e *editor) awaitsReceivers(s *stream, loop inspector.Cursor) bool {
	next := syntax.Following(labelled(loop))
	if len(next) < 2 || next[0] != s.closes[0] || e.call(next[0].Node(), "close") == nil ||
		len(syntax.Exits(loop)) > 0 {
		return false
	}
	wait := e.call(next[1].Node(), "(*sync.WaitGroup).Wait")
	if wait == nil || e.variable(syntax.Receiver(wait)) == nil {
		return false
	}
	return syntax.All(s.ranges, func(receiver inspector.Cursor) bool {
		return e.isCountedBy(receiver, e.variable(syntax.Receiver(wait)), 0)
	})
}

// isCountedBy reports whether the code at c always runs in a goroutine that the WaitGroup waits for.
func (e *editor) isCountedBy(c inspector.Cursor, group *types.Var, depth int) bool {
	const maxDepth = 3
	fn := syntax.Function(c)
	if !fn.Valid() || depth == maxDepth {
		return false
	}
	isOwn := func(call *ast.CallExpr) bool { return call != nil && e.variable(syntax.Receiver(call)) == group }
	if isOwn(e.call(fn.Parent().Node(), "(*sync.WaitGroup).Go")) {
		return true
	}
	// A receiver that counts itself may not have done so when the sender waits. Only a send that blocks ensures that.
	isAdd := func(call *ast.CallExpr) bool { return isOwn(e.call(call, waitGroup+"Add")) }
	if syntax.Contains(fn.Node(), isAdd) {
		return false
	}
	for stmt := range syntax.Body(fn).Children() {
		isLater := syntax.Is[*ast.DeferStmt](stmt.Node()) || stmt.Node().Pos() > c.Node().Pos()
		if isLater && isOwn(e.callOrDefer(stmt.Node(), "(*sync.WaitGroup).Done")) {
			return true
		}
	}
	calls, complete := e.Callers(fn)
	return complete && syntax.All(calls, func(call inspector.Cursor) bool {
		return syntax.RunsNow(call) && e.isCountedBy(call, group, depth+1)
	})
}

func (e *editor) batchSend(c, loop inspector.Cursor) error {
	send := c.Node().(*ast.SendStmt)
	home := e.fileAt(send.Pos())
	if home == nil {
		return e.err
	}
	channel := e.Info.TypeOf(send.Chan).Underlying().(*types.Chan)
	item := types.TypeString(channel.Elem(), func(pkg *types.Package) string {
		if pkg == home.pkg.Types {
			return ""
		}
		return e.imported(loop.Node(), pkg.Path())
	})
	if !e.namesType(item, channel.Elem(), loop.Node().Pos()) {
		return fmt.Errorf("the sender cannot name the type %s", item)
	}
	batch := e.local(c, "batch")
	empty := fmt.Sprintf("make([]%s, 0, %d)", item, e.batchSize())
	e.needs(send, "go1", "append", "len", "cap", "make")
	// The loop may give a variable the name of the type, as in "for _, job := range jobs".
	if !e.namesType(item, channel.Elem(), send.Pos()) {
		maker := e.local(c, "newBatch")
		e.insertBefore(loop, "%s := func() []%s { return %s }", maker, item, empty)
		empty = maker + "()"
	}
	e.insertBefore(loop, "%s := %s", batch, empty)
	const gather = "%s = append(%[1]s, %s)\nif len(%[1]s) == cap(%[1]s) {\n%[3]s <- %[1]s\n%[1]s = %[4]s\n}"
	e.replace(send, gather, batch, e.text(send.Value), e.text(send.Chan), empty)
	e.insertAfter(loop.Node(), "if len(%s) > 0 {\n%s <- %[1]s\n}", batch, e.text(send.Chan))
	return nil
}

// unbatch puts a loop over each batch inside a loop over the channel. A label moves to the inner loop.
func (e *editor) unbatch(c inspector.Cursor) {
	loop := c.Node().(*ast.RangeStmt)
	items := e.local(c, "received")
	e.insert(labelled(c).Node().Pos(), "for %s := range %s {\n", items, e.text(loop.X))
	if loop.Tok != token.ILLEGAL {
		e.insert(loop.Key.Pos(), "_, ")
	}
	e.replace(loop.X, "%s", items)
	e.insertAfter(loop, "}")
}
