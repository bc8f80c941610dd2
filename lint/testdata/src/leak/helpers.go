package leak

import "context"

type source interface{ next(context.Context) error }

func consume(ctx context.Context, s source) {
	for s.next(ctx) == nil {
		go func() { handle(ctx) }()
		deferring(ctx)
		returning(ctx)
		returningByName(ctx)
		releasedByHelpers(ctx)
	}
}

type broker struct{}

func (broker) next(parent context.Context) error {
	ctx, cancel := context.WithTimeout(parent, 1) // want `not called on every path round the loop that calls next`
	err := use(ctx)
	cancelOnError(cancel, err)
	return err
}

func cancelOnError(cancel context.CancelFunc, err error) {
	if err != nil {
		cancel()
	}
}

func handle(ctx context.Context) { route(ctx) }

func route(parent context.Context) {
	ctx, cancel := context.WithTimeout(parent, 1) // want `the loop that calls route`
	_ = cancel
	use(ctx)
}

func calledOnce(parent context.Context) {
	ctx, cancel := context.WithTimeout(parent, 1)
	_ = cancel
	use(ctx)
}

func deferring(parent context.Context) {
	ctx, cancel := context.WithTimeout(parent, 1)
	defer cancel()
	cancelOnError(cancel, use(ctx))
}

func returning(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithTimeout(parent, 1)
	return ctx, cancel
}

func returningByName(parent context.Context) (ctx context.Context, cancel func()) {
	ctx, cancel = context.WithTimeout(parent, 1)
	return
}

func releasedByHelpers(parent context.Context) {
	a, cancelA := context.WithTimeout(parent, 1)
	cancelUnlessNil(cancelA)
	b, cancelB := context.WithTimeout(a, 1)
	cancelLater(cancelB)
	c, cancelC := context.WithTimeout(b, 1)
	cancelUnlessEnded(c, cancelC)
}

func cancelUnlessNil(cancel func()) {
	if cancel != nil {
		cancel()
	}
}

func cancelLater(cancel func()) { go func() { cancel() }() }

func cancelUnlessEnded(ctx context.Context, cancel func()) {
	if ctx.Err() == nil {
		cancel()
	}
}
