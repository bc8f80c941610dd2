// Package rules turns a bill into findings. Each rule has a file, and is a pure
// function of the bill.
//
// Rules run from the most specific to the most general. A rule that makes a
// finding claims its entries and the CPU that its remedy would remove, so one
// cause gives one finding and no two savings overlap.
package rules

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/report"
)

// The rules' names.
const (
	ChattyChannel  = "chatty-channel"
	TinyGoroutines = "tiny-goroutines"
	TimerLeak      = "timer-leak"
	TimerChurn     = "timer-churn"
	Polling        = "polling"
	BusyLoop       = "busy-loop"
	LockContention = "lock-contention"
	ThunderingHerd = "thundering-herd"
	SyscallChurn   = "syscall-churn"
	LockedThread   = "locked-thread"
	StackGrowth    = "stack-growth"
	GoroutineLeak  = "goroutine-leak"
	ExcessProcs    = "excess-procs"
)

var inOrder = []func(*ledger){
	findOversubscription,
	findGoroutineLeaks,
	findTimerLeaks,
	findLockedThreads,
	findHerds,
	findPolling,
	findPoolTasks,
	findTimerChurn,
	findBusyLoops,
	findStackGrowth,
	findTinyGoroutines,
	findChattyChannels,
	findLockContention,
	findSyscallChurn,
	findIdleProcs,
}

// A Finding is one cause of waste. Its words are final; its places are still frames.
type Finding struct {
	report.Finding
	// Site is the line to change. It is zero for a cause in the whole process.
	Site bill.Site
	// Others are the cause's other lines.
	Others []Other
	// Charges are the scheduler time that is the cause's.
	Charges []*bill.Charge
	// Borderline is set when sampling or the model could put the saving under the threshold.
	Borderline bool
}

// Other is a line that is part of a cause, and its part in it.
type Other struct {
	Frame callstack.Frame
	What  string
}

// Source returns the text of a frame's line, or "" if it is not at hand.
type Source func(callstack.Frame) string

// Diagnose returns the findings, ranked by saving.
func Diagnose(b *bill.Bill, source Source) []*Finding {
	l := newLedger(b, source)
	for _, rule := range inOrder {
		rule(l)
	}
	slices.SortStableFunc(l.findings, func(x, y *Finding) int { return cmp.Compare(y.Saving.Share, x.Saving.Share) })
	return l.findings
}
