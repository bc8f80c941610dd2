package examples

import "sync"

func serveByBroadcast(jobs <-chan int, handle func(int)) {
	var mu sync.Mutex
	changed := sync.NewCond(&mu)
	var pending []int
	closed := false
	next := func() (job int, ok bool) {
		mu.Lock()
		defer mu.Unlock()
		for len(pending) == 0 {
			if closed {
				return 0, false
			}
			changed.Wait()
		}
		job, pending = pending[0], pending[1:]
		return job, true
	}
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			for job, ok := next(); ok; job, ok = next() {
				handle(job)
			}
		})
	}
	for job := range jobs {
		mu.Lock()
		pending = append(pending, job)
		mu.Unlock()
		changed.Broadcast() // wakes every worker for one job
	}
	mu.Lock()
	closed = true
	mu.Unlock()
	changed.Broadcast()
	wg.Wait()
}

func serveByChannel(jobs <-chan int, handle func(int)) {
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			for job := range jobs { // a job wakes one worker
				handle(job)
			}
		})
	}
	wg.Wait()
}
