package examples

import "sync"

func totalUnderOneLock(parts [][]int) (total int) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, part := range parts {
		wg.Go(func() {
			for _, item := range part {
				mu.Lock() // once for each item
				total += score(item)
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	return total
}

func totalLocally(parts [][]int) (total int) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, part := range parts {
		wg.Go(func() {
			subtotal := 0
			for _, item := range part {
				subtotal += score(item)
			}
			mu.Lock() // once for each part
			total += subtotal
			mu.Unlock()
		})
	}
	wg.Wait()
	return total
}
