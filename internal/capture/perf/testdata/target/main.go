// Command target does one kind of work until its input ends. For each line of
// input it prints how many items it has done and its CPU time, or obeys the line.
package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

var done atomic.Int64

func mix(x uint64, rounds int) uint64 {
	for range rounds {
		x = x*6364136223846793005 + 1442695040888963407
	}
	return x
}

func check(ok bool) {
	if !ok {
		panic("a wrong result")
	}
}

func send(items chan<- int, i int) { items <- i } // handoff

func tidy() {
	_, cancel := context.WithTimeout(context.Background(), 20*time.Millisecond)
	cancel()
}

var loads = map[string]func(){
	"work": func() { check(mix(1, 1_000_000) != 0) },
	"chat": func() {
		items, sum := make(chan int), 0
		go func() {
			for i := range 1000 {
				send(items, i)
			}
			close(items)
		}()
		for i := range items { // handoff
			sum += i
		}
		check(sum == 499500)
	},
	"spawn": func() {
		var jobs sync.WaitGroup
		var sum atomic.Int64
		for i := range 1000 {
			jobs.Add(1)
			go func() { // start
				sum.Add(int64(i))
				jobs.Done()
			}()
		}
		jobs.Wait()
		check(sum.Load() == 499500)
	},
	"leak": func() {
		for range 1000 {
			_, cancel := context.WithTimeout(context.Background(), 20*time.Millisecond) // leak
			_ = cancel
			tidy()
		}
	},
	"poll": func() {
		for range 3000 {
			go func() {
				for range time.Tick(10 * time.Millisecond) { // poll
					check(done.Load() == 0)
				}
			}()
		}
		select {}
	},
	// Each goroutine ends while it is locked, and takes its thread with it.
	"threads": func() {
		result := make(chan uint64)
		go func() {
			runtime.LockOSThread()
			result <- mix(1, 100_000_000)
		}()
		check(<-result != 0)
	},
	"pipe": func() {
		ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
		check(err == nil)
		var both sync.WaitGroup
		for _, end := range ends {
			both.Add(1)
			go func() {
				defer both.Done()
				defer syscall.Close(end)
				b := []byte{1}
				for i := range 200 {
					transfer := syscall.Read
					if (i%2 == 0) == (end == ends[0]) {
						transfer = syscall.Write
					}
					_, err := transfer(end, b)
					check(err == nil)
				}
			}()
		}
		both.Wait()
	},
}

func main() {
	go func() {
		for load := loads[os.Args[1]]; ; done.Add(1) {
			load()
		}
	}()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if lines.Text() == "exec" {
			panic(syscall.Exec("/bin/cat", []string{"cat"}, nil))
		}
		var usage syscall.Rusage
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil)
		fmt.Println(done.Load(), usage.Utime.Nano()+usage.Stime.Nano())
	}
}
