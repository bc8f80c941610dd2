// Command redis counts hits with go-redis, in a Miniredis server.
package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const handlers, noDeadline = 64, -2

func main() {
	work.Main("set no deadlines, or use one P at a light load", func(fixed bool) uint64 {
		if fixed && work.Light() {
			runtime.GOMAXPROCS(1)
		}
		server := work.Must(miniredis.Run())
		options := &redis.Options{Addr: server.Addr(), PoolSize: 4, PoolTimeout: time.Minute}
		if fixed && !work.Light() {
			options.ReadTimeout, options.WriteTimeout = noDeadline, noDeadline
		}
		client := redis.NewClient(options)
		return work.Load(handlers, 120_000, func(handler int, _ uint64) uint64 {
			return uint64(work.Must(client.Incr(context.Background(), fmt.Sprint("hits:", handler)).Result())) // CULPRIT
		})
	})
}
