package exectrace

import (
	"math/bits"
	"time"
)

// Four buckets to a doubling put a quantile within 12% of the truth.
const (
	bucketsPerDoubling = 4
	smallestDoubling   = 5 // 32 ns
	doublings          = 30
	numBuckets         = doublings * bucketsPerDoubling
)

// A Histogram is a distribution of durations from 32 ns to half a minute.
type Histogram struct {
	Count int64
	Total time.Duration
	// buckets is nil up to the second duration, since many never see one.
	buckets *[numBuckets]int64
}

// Add records one duration.
func (h *Histogram) Add(d time.Duration) {
	if h.Count > 0 {
		h.spread()
		h.buckets[bucketOf(d)]++
	}
	h.Count++
	h.Total += d
}

// AddN records a duration that stands for n.
func (h *Histogram) AddN(d time.Duration, n int64) {
	h.spread()
	h.buckets[bucketOf(d)] += n
	h.Count += n
	h.Total += d * time.Duration(n)
}

// spread makes sure of the buckets, and moves a lone duration into them.
func (h *Histogram) spread() {
	if h.buckets == nil {
		h.buckets = new([numBuckets]int64)
		h.buckets[bucketOf(h.Total)] = h.Count
	}
}

func bucketOf(d time.Duration) int {
	n := uint64(max(d, 1<<smallestDoubling))
	doubling := bits.Len64(n) - 1
	step := int(n>>(doubling-2)) % bucketsPerDoubling
	return min((doubling-smallestDoubling)*bucketsPerDoubling+step, numBuckets-1)
}

// Merge adds other's durations to h.
func (h *Histogram) Merge(other *Histogram) {
	if other.buckets == nil {
		if other.Count > 0 {
			h.Add(other.Total)
		}
		return
	}
	h.spread()
	h.Count += other.Count
	h.Total += other.Total
	for i, n := range other.buckets {
		h.buckets[i] += n
	}
}

// Quantile returns the duration that a fraction q of them lie below, or zero if there are none.
func (h *Histogram) Quantile(q float64) time.Duration {
	if h.Count == 0 {
		return 0
	}
	if h.buckets == nil {
		return bucketMiddle(bucketOf(h.Total))
	}
	var seen int64
	for i, n := range h.buckets {
		if seen += n; n > 0 && float64(seen) >= q*float64(h.Count) {
			return bucketMiddle(i)
		}
	}
	return 0
}

// Median returns the middle duration.
func (h *Histogram) Median() time.Duration { return h.Quantile(0.5) }

// Mean returns the mean duration, or zero if there are none.
func (h *Histogram) Mean() time.Duration { return h.Total / time.Duration(max(h.Count, 1)) }

func bucketMiddle(i int) time.Duration {
	low := time.Duration(1) << (smallestDoubling + i/bucketsPerDoubling)
	return low + low*time.Duration(2*(i%bucketsPerDoubling)+1)/(2*bucketsPerDoubling)
}
