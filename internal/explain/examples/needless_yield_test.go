package examples

import "runtime"

func scanAndYield(items []int) (total int) {
	for _, item := range items {
		total += score(item)
		runtime.Gosched() // once for each item
	}
	return total
}

func scan(items []int) (total int) {
	for _, item := range items {
		total += score(item)
	}
	return total
}
