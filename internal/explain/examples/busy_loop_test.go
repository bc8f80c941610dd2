package examples

import "runtime"

func sumBySpinning(items <-chan int, stop <-chan struct{}) (sum int) {
	for {
		select {
		case item := <-items:
			sum += item
		case <-stop:
			return sum
		default: // taken over and over while nothing is ready
			runtime.Gosched()
		}
	}
}

func sumByWaiting(items <-chan int, stop <-chan struct{}) (sum int) {
	for {
		select {
		case item := <-items:
			sum += item
		case <-stop:
			return sum
		}
	}
}
