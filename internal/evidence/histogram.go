package evidence

import (
	"math/bits"
	"slices"
	"time"
)

const (
	// Four buckets to a doubling put a quantile within 12% of the truth.
	bucketsPerDoubling = 4
	smallestDoubling   = 5 // 32 ns
	doublings          = 30
	numBuckets         = doublings * bucketsPerDoubling
)

// A Histogram is a distribution of durations from 32 ns to half a minute.
type Histogram struct {
	Count int64
	Total time.Duration
	// Buckets holds only the range that is in use, which begins at bucket number First.
	First   int
	Buckets []int64
}

// Add records one duration.
func (h *Histogram) Add(d time.Duration) { h.AddN(d, 1) }

// AddN records a duration that stands for n.
func (h *Histogram) AddN(d time.Duration, n int64) {
	*h.bucket(bucketOf(d)) += n
	h.Count += n
	h.Total += d * time.Duration(n)
}

// bucket returns the counter of a bucket, and widens the range if need be.
func (h *Histogram) bucket(number int) *int64 {
	if len(h.Buckets) == 0 {
		h.First = number
	}
	if number < h.First {
		h.Buckets = slices.Concat(make([]int64, h.First-number), h.Buckets)
		h.First = number
	}
	for number-h.First >= len(h.Buckets) {
		h.Buckets = append(h.Buckets, 0)
	}
	return &h.Buckets[number-h.First]
}

func bucketOf(d time.Duration) int {
	n := uint64(max(d, 1<<smallestDoubling))
	doubling := bits.Len64(n) - 1
	step := int(n>>(doubling-2)) % bucketsPerDoubling
	return min((doubling-smallestDoubling)*bucketsPerDoubling+step, numBuckets-1)
}

// numberOf returns the number of the bucket at an index. It stays in range even if the histogram came from a corrupt file.
func (h *Histogram) numberOf(index int) int { return min(max(h.First+index, 0), numBuckets-1) }

// Merge adds other's durations to h.
func (h *Histogram) Merge(other *Histogram) {
	h.Count += other.Count
	h.Total += other.Total
	for i, n := range other.Buckets {
		*h.bucket(other.numberOf(i)) += n
	}
}

// Quantile returns the duration that a fraction q of them lie below, or zero if there are none.
func (h *Histogram) Quantile(q float64) time.Duration {
	var seen int64
	for i, n := range h.Buckets {
		seen += n
		if n > 0 && float64(seen) >= q*float64(h.Count) {
			return bucketMiddle(h.numberOf(i))
		}
	}
	return 0
}

// Median returns the middle duration.
func (h *Histogram) Median() time.Duration { return h.Quantile(0.5) }

// Mean returns the mean duration, or zero if there are none.
func (h *Histogram) Mean() time.Duration { return h.Total / time.Duration(max(h.Count, 1)) }

func bucketMiddle(number int) time.Duration {
	low := time.Duration(1) << (smallestDoubling + number/bucketsPerDoubling)
	return low + low*time.Duration(2*(number%bucketsPerDoubling)+1)/(2*bucketsPerDoubling)
}
