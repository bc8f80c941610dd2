package churn

import (
	"context"
	"time"
)

func perItem(items chan int) {
	for {
		select {
		case <-items:
		case <-time.After(time.Second): // want `timer-churn: time.After may make a timer for every item`
			return
		}
	}
}

func onlySleeps(ctx context.Context, stop chan int) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-stop:
			return
		case <-time.After(time.Second):
		}
	}
}

func oneDeadline(items chan int) {
	deadline := time.After(time.Second)
	for {
		select {
		case <-items:
		case <-deadline:
			return
		}
	}
}
