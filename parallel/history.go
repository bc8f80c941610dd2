package parallel

import (
	"reflect"
	"sync/atomic"
	"time"
)

// A history holds the time per item of a loop body's latest run. Without it, a
// loop of a few slow items would run its first item alone every time.
//
// It is only a hint: bodies may share a slot, and a wrong value costs one
// needless wake-up or one late start.
type history struct{ perItem atomic.Int64 }

var histories [251]history // a prime, because code addresses are aligned

func historyOf(f any) *history {
	return &histories[reflect.ValueOf(f).Pointer()%uintptr(len(histories))]
}

func (h *history) suggestsSharing(n int) bool {
	perItem := h.perItem.Load()
	return perItem > 0 && int64(n-1) > int64(worthSharing)/perItem
}

func (h *history) firstSize() int {
	perItem := h.perItem.Load()
	if perItem == 0 {
		return 1
	}
	return max(1, min(itemsIn(chunkTime, 1, time.Duration(perItem)), maxChunk))
}

// record writes only a marked change, so that loops running on many cores do
// not fight over the slot's cache line.
func (h *history) record(perItem time.Duration) {
	if old, latest := h.perItem.Load(), int64(perItem); latest > 0 && (latest > 2*old || latest < old/2) {
		h.perItem.Store(latest)
	}
}
