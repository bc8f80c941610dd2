package examples

import (
	"runtime"
	"runtime/metrics"
)

const heapLimit = 1 << 30

func admitByMemStats(items []int) (admitted int) {
	var stats runtime.MemStats
	for range items {
		runtime.ReadMemStats(&stats) // stops every goroutine
		if stats.HeapAlloc < heapLimit {
			admitted++
		}
	}
	return admitted
}

func admitByMetrics(items []int) (admitted int) {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range items {
		metrics.Read(heap)
		if heap[0].Value.Uint64() < heapLimit {
			admitted++
		}
	}
	return admitted
}
