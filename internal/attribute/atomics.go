package attribute

import (
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

// An atomic write takes about 5 ns on memory that one CPU uses, and ten or more times
// that on memory that several CPUs write. No goroutine parks, so only the samples show it.
const (
	// leastAtomicShare is the least share of CPU at which a function's atomic writes are looked at.
	leastAtomicShare = 0.03
	// parallelCores is how many CPUs the goroutines must keep busy to get in each other's way.
	parallelCores = 1.25
	// contendedRatio is how many times the rest of its function an atomic write must cost. One that is
	// not contended costs about as much as the few instructions of the smallest function around it.
	contendedRatio = 3
)

var (
	atomicWriteFrame = regexp.MustCompile(`^sync/atomic\..*\b(Add|And|Or|Swap|CompareAndSwap|Store)`)
	atomicWriteText  = regexp.MustCompile(`\batomic\.(Add|And|Or|Swap|CompareAndSwap|Store)\w+\(|\.(Add\(-?\w+\)|CompareAndSwap\()`)
)

// markContendedAtomics finds the read locks and atomic writes whose cost shows that CPUs compete for their memory.
func (b *Bill) markContendedAtomics() {
	work := b.Charges.In(report.Work).Without(goruntime.Allocating | goruntime.InKernel)
	for _, function := range GroupBy(work, func(c *Charge) string { return c.At().Func }) {
		if function.Share() < leastAtomicShare {
			break
		}
		atomics := function.Where(b.isAtomicWrite)
		rest := function.Share() - atomics.Share()
		if atomics.Share() < leastAtomicShare || atomics.Share() < contendedRatio*rest || !b.runInParallel(atomics) {
			continue
		}
		for _, c := range atomics {
			c.Contended = true
		}
	}
}

// isAtomicWrite reports whether a sample was taken in an atomic write or a read lock. With no frames inside the
// runtime or package sync, the compiler inlined the operation, and only the source can show it.
func (b *Bill) isAtomicWrite(c *Charge) bool {
	inside := c.Stack[:c.Caller]
	if len(inside) == 0 {
		return !b.AtomicWriteBefore(c.At()).IsZero()
	}
	// A mutex that is contended parks its callers, which the scheduler's part of the bill shows.
	isMutex := slices.ContainsFunc(inside, func(f callstack.Frame) bool { return strings.Contains(f.Func, "(*Mutex)") })
	return !isMutex && slices.ContainsFunc(inside, func(f callstack.Frame) bool {
		return strings.HasPrefix(f.Func, "sync.(*RWMutex).R") || atomicWriteFrame.MatchString(f.Func)
	})
}

// AtomicWriteBefore returns the line of the atomic write that a sample at a frame may be the cost of, or the
// zero Frame. The compiler turns such a call into one instruction, and a sample lands on the instruction after.
func (b *Bill) AtomicWriteBefore(sampled callstack.Frame) callstack.Frame {
	lines := []int{sampled.Line, sampled.Line - 1}
	if loop := b.Source.Function(sampled).LoopAt(sampled.Line); loop != nil && loop.Line == sampled.Line {
		// A loop's first line also runs after its last statement.
		lines = append(lines, loop.Line+strings.Count(loop.Text, "\n")-1)
	}
	for _, line := range lines {
		if text, _ := b.Source.Line(sampled, line); atomicWriteText.MatchString(text) {
			sampled.Line = line
			return sampled
		}
	}
	return callstack.Frame{}
}

// runInParallel reports whether the goroutines that pay some charges keep more than one CPU busy.
func (b *Bill) runInParallel(charges Charges) bool {
	families := map[*Family]bool{}
	for _, c := range charges {
		families[c.Family] = true
	}
	theirs := b.Charges.Where(func(c *Charge) bool { return families[c.Family] && c.Pool == goruntime.NoPool })
	return theirs.Share()*b.PeakCPUs >= parallelCores
}
