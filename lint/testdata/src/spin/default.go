package spin

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

func work() int { return 0 }

func emptyDefault(ctx context.Context, items chan int) {
	for {
		select { // want `busy-loop: this select may spin: when no channel is ready`
		case <-ctx.Done():
			return
		case n := <-items:
			println(n)
		default:
		}
	}
}

func yields(stop *atomic.Bool, items chan int) {
	for !stop.Load() {
		select { // want `may spin`
		case items <- 1:
		default:
			runtime.Gosched()
			continue
		}
		work()
	}
}

func twoSelectsOneReport(urgent, items chan int) {
	for {
		select { // want `may spin`
		case <-urgent:
			continue
		default:
		}
		select {
		case <-items:
		default:
		}
	}
}

func acceptedSpin(items chan int) {
	for {
		select { //schedtax:accept busy-loop owns a core
		case <-items:
		default:
		}
	}
}

func checksBetweenJobs(ctx context.Context, busy bool) {
	for {
		select {
		case <-ctx.Done():
			return
		default:
		}
		if busy {
			work()
		}
	}
}

func sleepsFirst(items chan int) {
	for {
		time.Sleep(1)
		select {
		case <-items:
		default:
		}
	}
}

func priority(urgent, items chan int) {
	for {
		select {
		case <-urgent:
		default:
		}
		select {
		case <-urgent:
		case <-items:
		}
	}
}

func bounded(listeners []chan int, items chan int) {
	for _, listener := range listeners {
		select {
		case listener <- 1:
		default:
		}
	}
	for i := 0; i < 10; i++ {
		select {
		case <-items:
		default:
		}
	}
	for len(items) > 0 {
		select {
		case <-items:
		default:
		}
	}
drain:
	for {
		select {
		case <-items:
		default:
			break drain
		}
	}
	for {
		select {
		case items <- work():
		default:
		}
	}
}

func dropsOldest(items chan int) {
	for {
		select {
		case items <- 1:
			return
		default:
		}
		select {
		case <-items:
		default:
		}
	}
}
