// Package work holds the loads that the scripts' programs share.
package work

import (
	"fmt"
	"os"
	"time"
)

// Chat hands n items over an unbuffered channel. A million take about 0.2 CPU-s.
func Chat(n int) (sum int) {
	items := make(chan int) // handoff
	go func() {
		for i := range n {
			items <- i // handoff
		}
		close(items)
	}()
	for i := range items { // handoff
		sum += i
	}
	return sum
}

// Mix is useful work, at about a nanosecond a round.
//
//go:noinline
func Mix(x uint64, rounds int) uint64 {
	x |= 1
	for range rounds {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return x
}

// Warm works for long enough that the agent finishes some windows.
func Warm() {
	for range 4 {
		Chat(100_000)
		time.Sleep(200 * time.Millisecond)
	}
}

// Ready asks the script for its signal.
func Ready() { fmt.Println("ready", os.Getpid()) }
