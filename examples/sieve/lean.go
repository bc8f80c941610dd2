package main

// About a tenth of a batch survives the first stage, so each later hand-off
// buys some 200,000 divisions.
const (
	batchSize      = 4096
	primesPerStage = 512
)

// sieveInBatches keeps the pipeline, and makes both of its units larger: a
// stage owns a block of primes, and numbers travel in slices.
func sieveInBatches(limit uint32) []uint32 {
	batches := make(chan []uint32, 1)
	go countInBatches(limit, batches)
	return stage(batches)
}

func countInBatches(limit uint32, out chan<- []uint32) {
	defer close(out)
	for n := uint32(2); n <= limit; {
		batch := make([]uint32, 0, batchSize)
		for ; n <= limit && len(batch) < batchSize; n++ {
			batch = append(batch, n)
		}
		out <- batch
	}
}

// stage keeps the first numbers that survive it, which are primes. Once it is
// full, it starts another stage for the later survivors. It returns its own
// primes, then those of the stages after it.
func stage(in <-chan []uint32) []uint32 {
	primes := make([]uint32, 0, primesPerStage)
	var next chan []uint32
	later := make(chan []uint32)
	for batch := range in {
		survivors := batch[:0] // the receiver owns a batch
		for _, n := range batch {
			switch {
			case anyDivides(primes, n):
			case len(primes) < primesPerStage:
				primes = append(primes, n)
			default:
				survivors = append(survivors, n)
			}
		}
		if len(survivors) == 0 {
			continue
		}
		if next == nil {
			next = make(chan []uint32, 1)
			go func() { later <- stage(next) }()
		}
		next <- survivors
	}
	if next == nil {
		return primes
	}
	close(next)
	return append(primes, <-later...)
}

func anyDivides(primes []uint32, n uint32) bool {
	for _, prime := range primes {
		if n%prime == 0 {
			return true
		}
	}
	return false
}
