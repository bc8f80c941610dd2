package work

import (
	"flag"
	"time"
)

var light = flag.Bool("light", false, "send 1,000 requests a second, in place of as many as are answered")

// Light reports whether the load is paced.
func Light() bool { return *light }

// Load shares n requests among some clients, and adds up the answers. A light load is five seconds' worth.
func Load(clients, n int, request func(client int, i uint64) uint64) uint64 {
	if Light() {
		n = 5000
	}
	start := time.Now()
	return Sum(clients, func(client uint64) (sum uint64) {
		for i := client; i < uint64(n); i += uint64(clients) {
			if Light() {
				time.Sleep(time.Until(start.Add(time.Duration(i) * time.Millisecond)))
			}
			sum += request(int(client), i)
		}
		return sum
	})
}
