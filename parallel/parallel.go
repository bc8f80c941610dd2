// Package parallel runs the iterations of a CPU-bound loop on all cores,
// without a goroutine or a channel operation for each item.
//
// A loop starts on the calling goroutine and stays there if it is short. Once
// it proves long enough, up to GOMAXPROCS goroutines share it in chunks sized
// from the measured cost of the items. A chunk that turns out slow is split
// when another goroutine runs out of work, as soon as its current item ends.
// There is nothing to tune. A slow first item delays the sharing by about a
// millisecond at most, and not at all if the same function was slow last time.
//
// These rules hold for every function in the package:
//
//   - Blocking: it returns only after every call to f has returned.
//   - Order: f is called at most once for each item, in no set order, perhaps
//     concurrently and perhaps not. Calls must not wait for one another. They
//     may run parallel loops of their own.
//   - Errors: the result is nil only if f returned nil for every item. The first
//     error, in time, is returned as it is, and stops further calls.
//   - Cancellation: soon after ctx is cancelled no further calls start, and the
//     result is context.Cause(ctx) if that left any item out.
//   - Panics: a panic in f stops the loop and is raised again in the caller, as
//     a [*PanicError] that holds the original value and stack. [runtime.Goexit]
//     is passed on to the caller likewise.
//
// For work that mostly waits, such as network calls, use one goroutine for each
// item with a limit of your choosing: GOMAXPROCS is the wrong limit there.
package parallel

import "context"

// For calls f(i) for each i from 0 to n-1. It panics if n is negative.
func For(ctx context.Context, n int, f func(i int) error) error {
	return run(ctx, n, f, f)
}

// ForEach calls f for each element of items.
func ForEach[T any](ctx context.Context, items []T, f func(item T) error) error {
	return run(ctx, len(items), f, func(i int) error { return f(items[i]) })
}

// Map calls f for each element of items, and returns the results in the order
// of items. On an error it returns no results.
func Map[T, R any](ctx context.Context, items []T, f func(item T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	err := run(ctx, len(items), f, func(i int) (err error) {
		results[i], err = f(items[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// MapN calls f(i) for each i from 0 to n-1, and returns the results in that
// order. On an error it returns no results. It panics if n is negative.
func MapN[R any](ctx context.Context, n int, f func(i int) (R, error)) ([]R, error) {
	results := make([]R, max(n, 0))
	err := run(ctx, n, f, func(i int) (err error) {
		results[i], err = f(i)
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}
