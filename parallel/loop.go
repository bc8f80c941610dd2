package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// chunkTime is how long a chunk should run: long enough to hide the lock and
	// the clock reading between chunks, short enough to end the loop evenly.
	chunkTime = 20 * time.Microsecond
	// worthSharing is the least remaining work that repays waking a thread.
	worthSharing = 50 * time.Microsecond
	// patience is the longest that the caller works alone. It matters when the
	// caller is held up in one chunk, and so cannot start helpers itself.
	patience = time.Millisecond
	// maxChunk bounds the items in a chunk, whatever the clock says.
	maxChunk = 1 << 14
	// timeEvery is how often a short loop that keeps recurring is timed anew.
	timeEvery = 16
)

// A span is the indices from lo up to, but not including, hi.
type span struct{ lo, hi int }

func (s span) len() int { return s.hi - s.lo }

// A loop is one call of For or its kin.
//
// Workers claim chunks from the unclaimed spans, and time each chunk to size
// the next. The caller is the only worker until share is called. A worker that
// finds nothing to claim raises interrupt and leaves; the others see that after
// their current item, put back the rest of their chunks, and start helpers anew.
type loop struct {
	ctx       context.Context
	body      func(int) error
	runs      uint        // how often this value has been used
	interrupt atomic.Bool // read before every item

	mu        sync.Mutex
	unclaimed []span
	left      int // items in unclaimed
	workers   int
	start     time.Duration
	limit     int         // most workers allowed; 0 until the loop is shared
	unwatch   func() bool // set when the loop is shared
	err       error       // why the loop stopped early
	panicked  *PanicError
	helpers   sync.WaitGroup
	watched   bool // the timer of checkAfter is running
	pooled    bool // goes back to the pool if it was never shared
}

// run calls body for each index below n. The user's own function, f, serves
// only to recognise a loop that has run before.
func run(ctx context.Context, n int, f any, body func(int) error) (err error) {
	if n < 0 {
		panic("parallel: n must not be negative")
	}
	if n == 0 {
		return nil
	}
	past, start := historyOf(f), now()
	l := acquire(start)
	l.begin(ctx, n, body, start, past.suggestsSharing(n))
	defer func() { err = l.finish() }() // deferred, in case body calls Goexit
	size := past.firstSize()
	l.runs++
	past.record(l.work(size, start, size >= n && l.runs%timeEvery != 1))
	return nil
}

// begin sets an idle loop going, with the caller as its only worker.
func (l *loop) begin(ctx context.Context, n int, body func(int) error, start time.Duration, shared bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ctx, l.body, l.start, l.left, l.workers = ctx, body, start, n, 1
	l.unclaimed = append(l.unclaimed, span{0, n})
	l.interrupt.Store(false)
	if shared {
		l.share()
	} else if !l.watched {
		l.checkAfter(patience)
	}
}

// work runs chunks, the first of the given size, until none is left. It
// returns its mean time per item since start, or 0 if it timed none. If sure is
// set, the first chunk should be the whole loop, and is timed only if it is not.
func (l *loop) work(size int, start time.Duration, sure bool) (perItem time.Duration) {
	returned := false
	defer func() {
		if !returned {
			l.abort(recover())
		}
	}()

	var rest span
	items, last := 0, start
	for {
		chunk, alone := l.claim(rest, size)
		if chunk.len() == 0 {
			break
		}
		rest = l.runChunk(chunk)
		if sure && rest.len() == 0 {
			continue
		}
		sure = false
		ran, end := chunk.len()-rest.len(), now()
		items += ran
		size, last = nextSize(ran, end-last), end
		if alone > 0 && end-start > chunkTime/4 && alone > itemsIn(worthSharing, items, end-start) {
			l.mu.Lock()
			l.share()
			l.mu.Unlock()
		}
	}
	returned = true
	return (last - start) / time.Duration(max(items, 1))
}

// runChunk calls the body for at least one index of s, and returns those that
// an error or an interrupt kept it from.
func (l *loop) runChunk(s span) span {
	body := l.body
	for i := s.lo; i < s.hi; i++ {
		if err := body(i); err != nil {
			l.stop(err)
			return span{i + 1, s.hi}
		}
		if l.interrupt.Load() {
			return span{i + 1, s.hi}
		}
	}
	return span{}
}

// claim puts back the unfinished rest of a worker's chunk and returns its next
// chunk, of at most size items. An empty chunk dismisses the worker. If the
// loop is not yet shared, alone is the number of items still unclaimed.
func (l *loop) claim(rest span, size int) (chunk span, alone int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if rest.len() > 0 {
		l.unclaimed = append(l.unclaimed, rest)
		l.left += rest.len()
		size = 1 // what follows may be much slower than the chunk's mean
	}
	if l.left > 0 && l.err == nil && l.ctx.Err() != nil {
		l.err = context.Cause(l.ctx)
	}
	if l.left == 0 || l.err != nil {
		l.workers--
		l.interrupt.Store(true)
		return span{}, 0
	}
	if l.limit == 0 {
		chunk = l.take(size)
		return chunk, l.left
	}
	// Chunks shrink toward the end, so that the workers finish together.
	chunk = l.take(min(size, max(1, l.left/(2*l.limit))))
	l.recruit()
	return chunk, 0
}

// take removes up to size items from the unclaimed spans.
func (l *loop) take(size int) span {
	top := &l.unclaimed[len(l.unclaimed)-1]
	chunk := span{top.lo, top.lo + min(size, top.len())}
	top.lo = chunk.hi
	if top.len() == 0 {
		l.unclaimed = l.unclaimed[:len(l.unclaimed)-1]
	}
	l.left -= chunk.len()
	return chunk
}

// checkAfter looks at the loop after d, and shares it if the caller has worked
// alone for too long. By then l may be idle, or running a later loop.
func (l *loop) checkAfter(d time.Duration) {
	l.watched = true
	time.AfterFunc(d, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.watched = false
		if l.workers == 0 || l.limit > 0 {
			return
		}
		if wait := patience - (now() - l.start); wait > 0 {
			l.checkAfter(wait)
		} else {
			l.share()
		}
	})
}

// share lets helpers join the loop.
func (l *loop) share() {
	if l.limit > 0 {
		return
	}
	l.limit = runtime.GOMAXPROCS(0)
	if l.ctx.Done() != nil {
		l.unwatch = context.AfterFunc(l.ctx, l.raiseInterrupt)
	}
	l.recruit()
	if l.workers < l.limit {
		l.interrupt.Store(true) // the caller's chunk may hold work for more
	}
}

// recruit starts as many helpers as the limit and the unclaimed items allow.
func (l *loop) recruit() {
	if l.err != nil {
		return
	}
	for range min(l.limit-l.workers, l.left) {
		l.workers++
		l.helpers.Go(func() { l.work(1, now(), false) })
	}
	if l.workers == l.limit && l.interrupt.Load() && l.ctx.Err() == nil {
		l.interrupt.Store(false)
	}
}

func (l *loop) raiseInterrupt() {
	l.mu.Lock() // or recruit might lower it again, unaware of the cancellation
	defer l.mu.Unlock()
	l.interrupt.Store(true)
}

// stop ends the loop with err, unless it has already ended.
func (l *loop) stop(err error) {
	l.interrupt.Store(true) // at once: the lock may take a while
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.err = err
	}
	l.interrupt.Store(true)
}

// nextSize returns the size of the chunk to follow one that ran so many items
// in the given time. Growth is capped because a coarse clock may read zero.
func nextSize(ran int, took time.Duration) int {
	const maxGrowth = 256
	return max(1, min(itemsIn(chunkTime, ran, took), ran*maxGrowth, maxChunk))
}

// itemsIn returns how many items fit in d, at the rate of ran items per took.
func itemsIn(d time.Duration, ran int, took time.Duration) int {
	return int(int64(d) * int64(ran) / int64(max(took, 1)))
}

var epoch = time.Now()

// now reads only the monotonic clock, which is half the cost of time.Now.
func now() time.Duration { return time.Since(epoch) }
