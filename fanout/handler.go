package fanout

import (
	"context"
	"fmt"
	"time"
)

// A Handler is one consumer of the stream. Only Handle is required.
type Handler[T any] struct {
	// Name labels the handler in its [Progress].
	Name string

	// Handle is called for one message at a time, in the order of the stream.
	// All handlers get the same value, so none may change what it points to.
	//
	// An error or a panic fails that message for this handler alone. It is not
	// retried: it is reported, counts as done, and the next message follows.
	//
	// ctx is shared by many messages, so it is not cancelled when Handle returns.
	Handle func(ctx context.Context, msg T) error

	// OnError, if set, is called for each failed message, on the handler's
	// goroutine and before the message counts as done. A panic in Handle arrives
	// as a [*PanicError]. A panic in OnError itself ends the program, and
	// [runtime.Goexit] counts as a return.
	//
	// A panic that OnError is not told of, because it is nil or the Fanout's
	// context is cancelled, is returned by [Fanout.Close]. The handler's first
	// such panic is also written to the standard logger at once, with its stack.
	OnError func(msg T, err error)

	// Backlog is the most messages that the handler may have unfinished,
	// counting the one in hand. The default is 1024.
	Backlog int

	// WhenFull says what happens to a message that finds the backlog full.
	// The default is [Block].
	WhenFull Policy

	// Timeout, if set, cancels the context of a call to Handle that has run this
	// long: never sooner, and within 1% plus the lateness of any timer. The
	// context has no deadline; its [context.Cause] is [context.DeadlineExceeded].
	// A call that ignores its context cannot be stopped, and holds up its own
	// backlog.
	Timeout time.Duration
}

// A Policy says what [Fanout.Send] does when a handler's backlog is full.
type Policy int

const (
	// Block makes Send wait until the handler has worked off half its backlog.
	// Nothing is lost, and the whole stream slows to this handler's pace.
	Block Policy = iota

	// Drop makes this handler miss the new message, and counts it in
	// [Progress.Dropped]. The other handlers get it as usual.
	Drop
)

// Progress says how far one handler has got.
type Progress struct {
	Name    string
	Done    uint64 // every message up to this number was handled, failed or dropped
	Backlog int    // messages accepted for the handler and not yet finished
	Failed  uint64 // messages for which Handle returned an error or panicked
	Dropped uint64 // messages missed under the Drop policy
	LastErr error  // of the latest failed message
}

func (h Handler[T]) mustBeValid() {
	switch {
	case h.Handle == nil:
		panic(fmt.Sprintf("fanout: handler %q has no Handle function", h.Name))
	case h.Backlog < 0 || h.Timeout < 0:
		panic(fmt.Sprintf("fanout: handler %q has a negative Backlog or Timeout", h.Name))
	case h.WhenFull != Block && h.WhenFull != Drop:
		panic(fmt.Sprintf("fanout: handler %q: WhenFull must be Block or Drop", h.Name))
	}
}
