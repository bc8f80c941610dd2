package main

import (
	"compress/gzip"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/schedtax/schedtax/accuracy/internal/loopback"
	"github.com/schedtax/schedtax/accuracy/internal/work"
)

func init() {
	programs["reindex"], programs["archive"], programs["progress"] = reindex, archive, progress
	programs["broadcast"], programs["leases"], programs["sleepers"] = broadcast, leases, sleepers
	programs["flood"], programs["surge"], programs["busy"] = flood, surge, busy
}

// reindex feeds a standing pool, with a worker for each P.
func reindex() {
	shards := make(chan int, 1000)
	for range runtime.GOMAXPROCS(0) {
		go func() { // CULPRIT reindex
			for range shards { // CULPRIT reindex
				compute(5 * time.Millisecond) // CULPRIT reindex
			}
		}()
	}
	every(600*time.Millisecond, func() {
		for shard := range 20 * runtime.GOMAXPROCS(0) {
			shards <- shard
		}
	})
	offer(quickReply)
}

// archive is a net/http server that compresses its logs, all at once, inside the standard library.
func archive() {
	text := make([]byte, 3<<20)
	for i := range text {
		text[i] = "abcdefgh"[rand.IntN(8)]
	}
	for range runtime.GOMAXPROCS(0) {
		packer := gzip.NewWriter(io.Discard)
		every(time.Second, func() {
			work.Must(packer.Write(text)) // CULPRIT archive
		})
	}
	serveHTTP(func(http.ResponseWriter, *http.Request) { quickReply(0) })
}

// progress is a batch job whose meter is late, which harms nobody.
func progress() {
	var done atomic.Int64
	every(10*time.Millisecond, func() { done.Load() })
	var wg sync.WaitGroup
	for range 100 * runtime.GOMAXPROCS(0) {
		wg.Go(func() { compute(*length / 100); done.Add(1) })
	}
	wg.Wait()
}

// broadcast tells every subscriber of a new configuration, which each then parses.
func broadcast() {
	changed := sync.NewCond(new(sync.Mutex))
	for range 400 {
		go func() {
			for {
				changed.L.Lock()
				changed.Wait()
				changed.L.Unlock()
				compute(300 * time.Microsecond)
			}
		}()
	}
	every(500*time.Millisecond, func() {
		changed.Broadcast() // CULPRIT broadcast
	})
	serveEcho(quickReply)
}

// leases are all renewed on the half second.
func leases() {
	const period = 500 * time.Millisecond
	for range 300 {
		go func() {
			for {
				time.Sleep(time.Until(time.Now().Truncate(period).Add(period))) // CULPRIT leases
				compute(400 * time.Microsecond)
			}
		}()
	}
	serveEcho(quickReply)
}

// sleepers starts a crowd whose members do next to nothing.
func sleepers() {
	every(400*time.Millisecond, func() {
		for range 500 {
			go func() { time.Sleep(rand.N(300 * time.Millisecond)) }()
		}
	})
	offer(quickReply)
}

// perProc is the work of a request that keeps a share of the Ps busy.
func perProc(share float64) time.Duration {
	return time.Duration(share * float64(runtime.GOMAXPROCS(0)) * float64(time.Millisecond))
}

// flood is offered more than it can ever serve.
func flood() { offer(func(int) { compute(perProc(1.3)) }) }

// busy has little to spare, and keeps up.
func busy() { offer(func(int) { compute(perProc(0.4)) }) }

type checker struct {
	grpc_health_v1.UnimplementedHealthServer
}

func (checker) Check(_ context.Context, r *grpc_health_v1.HealthCheckRequest) (*grpc_health_v1.HealthCheckResponse, error) {
	if work.Must(strconv.Atoi(r.GetService()))%1000 < 150 {
		compute(perProc(1.6))
	}
	return &grpc_health_v1.HealthCheckResponse{}, nil
}

// surge is a gRPC server whose requests are costly for a part of each second.
func surge() {
	server, ln := grpc.NewServer(), loopback.Listen()
	grpc_health_v1.RegisterHealthServer(server, checker{})
	go func() { work.Check(server.Serve(ln)) }()
	offerFromOutside("grpc", ln.Addr().String())
}
