package inject

import (
	"sync/atomic"
	"unsafe"
)

// The layout of a shared file's header, in words. Package ring is the other side.
const (
	agentOwnerWord   = 0
	agentLostWord    = 1
	agentSizeWord    = 2
	agentHeadWord    = 8
	agentTailWord    = 16
	agentSettingWord = 24
	agentHeaderWords = 1 << 15
)

// An agentRing has one writer at a time, under the agent's lock.
type agentRing struct {
	header *[agentHeaderWords]uint64
	data   []uint64
}

// agentOpenRing returns nil if another process has the ring.
func agentOpenRing(name string) *agentRing {
	memory := AgentMap(name)
	header := (*[agentHeaderWords]uint64)(memory)
	if header == nil || !atomic.CompareAndSwapUint64(&header[agentOwnerWord], 0, 1) {
		return nil
	}
	words := unsafe.Slice((*uint64)(memory), agentHeaderWords+header[agentSizeWord])
	return &agentRing{header: header, data: words[agentHeaderWords:]}
}

func (r *agentRing) countersOnly() bool { return r.header[agentSettingWord] != 0 }

// send drops and counts a record that does not fit, since the agent must never hold the program up.
func (r *agentRing) send(kind uint64, record []byte) {
	size := uint64(len(r.data))
	head := r.header[agentHeadWord]
	end := head + 1 + uint64(len(record)+7)/8
	if end > atomic.LoadUint64(&r.header[agentTailWord])+size {
		atomic.AddUint64(&r.header[agentLostWord], 1)
		return
	}
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&r.data[0])), 8*size)
	beforeEnd := copy(bytes[8*((head+1)%size):], record)
	copy(bytes, record[beforeEnd:])
	atomic.StoreUint64(&r.header[agentHeadWord], end)
	atomic.StoreUint64(&r.data[head%size], uint64(len(record))<<8|kind)
}
