package main

import (
	"context"
	"errors"
	"os"
	"runtime/trace"
	"strconv"
	"sync"
	"time"
)

// generate traces a mix of channel hand-offs, short goroutines, locks and
// timers until the file has so many megabytes.
func generate(path, megabytes string) error {
	size, err := strconv.ParseInt(megabytes, 10, 64)
	if err != nil {
		return err
	}
	file, err := os.Create(path + ".part")
	if err != nil {
		return err
	}
	if err := trace.Start(file); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	for _, work := range []func(){handOff, fanOut, func() { time.Sleep(time.Millisecond) }} {
		wg.Go(func() {
			for ctx.Err() == nil {
				work()
			}
		})
	}
	err = awaitSize(file, size*1e6)
	stop()
	wg.Wait()
	trace.Stop()
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func awaitSize(file *os.File, size int64) error {
	for {
		if info, err := file.Stat(); err != nil || info.Size() >= size {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func handOff() {
	items := make(chan int)
	go func() {
		defer close(items)
		for i := range 1000 {
			items <- i
		}
	}()
	for range items {
	}
}

func fanOut() {
	var wg sync.WaitGroup
	var mu sync.Mutex
	total := 0
	for i := range 100 {
		wg.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			total += i
		})
	}
	wg.Wait()
}
