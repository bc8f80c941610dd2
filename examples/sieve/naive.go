package main

// sievePerPrime is the classic concurrent sieve. Every division costs a channel
// hand-off, which takes far longer than the division.
func sievePerPrime(limit uint32) []uint32 {
	numbers := make(chan uint32)
	go count(limit, numbers)

	var primes []uint32
	for {
		prime, ok := <-numbers
		if !ok {
			return primes
		}
		primes = append(primes, prime)
		survivors := make(chan uint32)
		go dropMultiples(prime, numbers, survivors)
		numbers = survivors
	}
}

func count(limit uint32, out chan<- uint32) {
	defer close(out)
	for n := uint32(2); n <= limit; n++ {
		out <- n
	}
}

func dropMultiples(prime uint32, in <-chan uint32, out chan<- uint32) {
	defer close(out)
	for n := range in {
		if n%prime != 0 {
			out <- n
		}
	}
}
