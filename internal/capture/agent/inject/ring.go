package inject

import (
	"os"
	"sync/atomic"
	"unsafe"
)

// The layout of a shared file, in words. Package ring is the other side.
const (
	agentHeadWord    = 8
	agentTailWord    = 16
	agentSettingWord = 24
	agentHeaderWords = 1 << 15
	agentRingWords   = 1 << 20
)

// An agentRing has one writer at a time, under the agent's lock.
type agentRing [agentHeaderWords + agentRingWords]uint64

// AgentMap maps a shared file, or returns nil. No descriptor stays open.
func AgentMap(name string) unsafe.Pointer {
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	return agentMapFile(file, int(unsafe.Sizeof(agentRing{})))
}

// agentOpenRing returns nil if another process has the ring.
func agentOpenRing(name string) *agentRing {
	if r := (*agentRing)(AgentMap(name)); r != nil && atomic.CompareAndSwapUint64(&r[0], 0, 1) {
		return r
	}
	return nil
}

func (r *agentRing) countersOnly() bool { return r[agentSettingWord] != 0 }

// send drops a record that does not fit, since the agent must never hold the program up.
func (r *agentRing) send(kind uint64, record []byte) {
	head := r[agentHeadWord]
	end := head + 1 + uint64(len(record)+7)/8
	if end > atomic.LoadUint64(&r[agentTailWord])+agentRingWords {
		return
	}
	for i := head + 1; i < end; i++ {
		copy((*[8]byte)(unsafe.Pointer(&r[agentHeaderWords+i%agentRingWords]))[:], record[8*(i-head-1):])
	}
	r[agentHeadWord] = end
	atomic.StoreUint64(&r[agentHeaderWords+head%agentRingWords], uint64(len(record))<<8|kind)
}
