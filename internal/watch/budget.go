package watch

import (
	"sync"
	"time"
)

const (
	// The watcher may save up this many seconds' worth of its budget, and owe as many.
	savedSeconds = 20
	// It aims a little under the budget, since the work that it starts may cost more than is left.
	aim = 0.9
)

// A priority says how much of the savings must be left for a kind of work to be done.
// When CPU is short, the work with the highest figure stops first.
type priority float64

const (
	// essential work takes samples and stores them.
	essential priority = 0
	// useful work finds new processes, keeps the metrics up to date and merges old evidence.
	useful priority = 0.25
	// extra work gathers the events that tie the scheduler's time to lines.
	extra priority = 0.5
)

// A budget holds the watcher to a share of one CPU. It is safe for concurrent use.
type budget struct {
	share float64
	// clock returns the time, and the CPU time that the process has used.
	clock func() (time.Time, time.Duration)

	mu sync.Mutex
	// saved is the CPU time that may still be spent, in seconds. at and used are the
	// clock's two readings when saved was last brought up to date.
	saved float64
	at    time.Time
	used  time.Duration
}

func newBudget(share float64, clock func() (time.Time, time.Duration)) *budget {
	b := &budget{share: share, clock: clock, saved: share * savedSeconds}
	b.at, b.used = clock()
	return b
}

// level returns the savings as a part of the most that can be saved. It is negative in debt, and -1 at worst.
func (b *budget) level() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, used := b.clock()
	most := b.share * savedSeconds
	b.saved += aim*b.share*now.Sub(b.at).Seconds() - (used - b.used).Seconds()
	// A debt is limited, so that a page that somebody asks for does not stop the watching for long.
	b.saved = min(max(b.saved, -most), most)
	b.at = now
	b.used = used
	return b.saved / most
}

func (b *budget) allows(p priority) bool { return b.level() > float64(p) }
