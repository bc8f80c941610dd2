//go:build go1.21

// Package procs makes GOMAXPROCS follow the load. It lowers the value while the
// program needs few CPUs, and restores it as soon as work arrives.
//
// A lightly loaded server spends much of its CPU on waking threads that find
// nothing to do, because the runtime wakes one whenever a goroutine becomes
// ready and a P is idle. With fewer Ps that happens less. A fixed low value
// would give up the capacity for a burst, and this package does not.
//
// Most programs need only a blank import:
//
//	import _ "github.com/schedtax/schedtax/procs/auto"
//
// Call [Follow] instead to set a floor, to log the changes, or to stop.
//
// Code that sizes a pool or a table of shards from runtime.GOMAXPROCS(0) sees
// the lowered value. Nothing is lowered in the first second, so such code is
// safe if it runs at start-up. If it runs later, give it runtime.NumCPU or a
// value that was read at start-up, or set [Options.Min].
package procs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
)

// Options adjusts Follow. The zero value suits most programs.
type Options struct {
	// Min is the lowest value to use. Zero means one. It never raises GOMAXPROCS above the default.
	Min int

	// OnChange, if not nil, is told of each change, and when Follow stands aside.
	// It must return quickly, since the load is not watched until it does.
	OnChange func(Change)
}

// A Change is one change of GOMAXPROCS.
type Change struct {
	// From and To are equal when Follow only stands aside for other code that has set the value.
	From, To int

	// Reason is a few words for a log, such as "goroutines are waiting". Its wording may change.
	Reason string
}

// String returns a line for a log.
func (c Change) String() string {
	if c.From == c.To {
		return fmt.Sprintf("GOMAXPROCS stays at %d: %s", c.To, c.Reason)
	}
	return fmt.Sprintf("GOMAXPROCS %d -> %d: %s", c.From, c.To, c.Reason)
}

// following keeps two calls from fighting over the one value.
var following atomic.Bool

// Follow adjusts GOMAXPROCS until ctx ends. It then restores the default, and
// returns nil. Run it in a goroutine of its own.
//
// It never goes above the runtime's default, which follows a container's limit
// from Go 1.25 on. If other code sets GOMAXPROCS, before or during the call,
// Follow leaves that value alone, even when ctx ends.
//
// It returns an error at once, and changes nothing, if GOMAXPROCS is set in the
// environment, if another call is running, or if the system does not tell a
// process how much CPU it has used.
func Follow(ctx context.Context, options Options) error {
	// The runtime ignores any other value of the variable.
	if n, err := strconv.ParseInt(os.Getenv("GOMAXPROCS"), 10, 32); err == nil && n > 0 {
		return errors.New("procs: GOMAXPROCS is set in the environment; unset it to let it follow the load")
	}
	if _, ok := processCPU(); !ok {
		return fmt.Errorf("procs: the CPU time of a process cannot be read on %s", runtime.GOOS)
	}
	if !following.CompareAndSwap(false, true) {
		return errors.New("procs: Follow is already running; call it once, and do not also import procs/auto")
	}
	defer following.Store(false)

	c := newController(goRuntime{}, options)
	defer c.stop()
	m := newMeter()
	defer m.stop()
	for {
		r, ok := m.next(ctx, c.interval())
		if !ok {
			return nil
		}
		c.step(r)
	}
}
