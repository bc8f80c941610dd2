package main

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/panjf2000/ants/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/schedtax/schedtax/procs"
)

const (
	limiterTimeout = 5 * time.Second
	fetchTimeout   = time.Second
)

// perMessage is the consumer as it is often first written: two timeouts and
// three goroutines for every message. Its zero value is naive, and each field
// is one attempted cure.
type perMessage struct {
	pool       bool // run the plugins on a goroutine pool
	cancel     bool // cancel the timeouts after success too
	halveProcs bool
	followLoad bool // let package procs choose GOMAXPROCS
}

func (v perMessage) consume(ctx context.Context, m *member) error {
	if v.halveProcs {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0)/2, 1)))
	}
	if v.followLoad {
		defer followLoad(ctx)()
	}
	var pool *ants.Pool
	if v.pool {
		var err error
		if pool, err = ants.NewPool(100, ants.WithPanicHandler(crash)); err != nil {
			return err
		}
		defer pool.Release()
	}
	for {
		records, err := v.next(ctx, m)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, context.DeadlineExceeded):
			continue // the topic is quiet
		case err != nil:
			return err
		}
		if err := runPlugins(m.plugins, records, pool); err != nil {
			return err
		}
		m.finish(records...)
	}
}

// followLoad lowers GOMAXPROCS while the load is light, until stop is called. A program
// with one way to run would only import github.com/schedtax/schedtax/procs/auto.
func followLoad(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		// It fails only where it should stand aside, as when GOMAXPROCS is set in the environment.
		_ = procs.Follow(ctx, procs.Options{})
	})
	return func() {
		cancel()
		following.Wait()
	}
}

// next waits for the limiter, then for one message.
func (v perMessage) next(ctx context.Context, m *member) ([]*kgo.Record, error) {
	limiterCtx, cancelLimiter := context.WithTimeout(ctx, limiterTimeout)
	err := m.limiter.Wait(limiterCtx)
	v.release(cancelLimiter, err)
	if err != nil {
		return nil, err
	}
	fetchCtx, cancelFetch := context.WithTimeout(ctx, fetchTimeout)
	records, err := m.poll(fetchCtx, 1)
	v.release(cancelFetch, err)
	return records, err
}

// release holds the mistake. A timeout that is not cancelled stays in a timer
// heap until it fires, and then starts a goroutine that nobody is waiting for.
func (v perMessage) release(cancel context.CancelFunc, err error) {
	if err != nil || v.cancel {
		cancel()
	}
}

func runPlugins(plugins []*plugin, records []*kgo.Record, pool *ants.Pool) error {
	var running sync.WaitGroup
	errs := make([]error, len(plugins))
	for i, p := range plugins {
		running.Add(1)
		work := func() {
			errs[i] = p.handle(records...)
			running.Done() // not deferred: a plugin that panics has not finished
		}
		if pool == nil {
			go work()
		} else if err := pool.Submit(work); err != nil {
			errs[i] = err
			running.Done()
		}
	}
	running.Wait()
	return errors.Join(errs...)
}

// crash stops the pool from swallowing a plugin's panic, as it does by default.
func crash(value any) { panic(value) }
