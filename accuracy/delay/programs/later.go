package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httputil"
	"net/url"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/schedtax/schedtax/accuracy/internal/loopback"
	"github.com/schedtax/schedtax/accuracy/internal/work"
)

// These programs were written after the rules.
func init() {
	programs["reports"], programs["backup"], programs["polite"] = reports, backup, polite
	programs["reload"], programs["chat"], programs["debugpage"] = reload, chat, debugpage
	programs["sweeper"], programs["decoder"] = sweeper, decoder
	programs["misses"], programs["rebuild"], programs["logsink"], programs["gate"], programs["once"] = misses, rebuild, logsink, gate, once
	programs["shutdown"], programs["proxy"], programs["commits"] = shutdown, proxy, commits
}

func number(r *http.Request) int { return work.Must(strconv.Atoi(r.URL.Path[1:])) }

// reports is a net/http server at which a few requests, which come together, each sort a large table.
func reports() {
	table := rand.Perm(1 << 20)
	serveHTTP(func(_ http.ResponseWriter, r *http.Request) {
		if n := number(r) % 900; n >= 300 && n < 300+2*runtime.GOMAXPROCS(0) {
			slices.Sort(slices.Clone(table)) // CULPRIT reports
		}
		quickReply(0)
	})
}

// backup hashes its files through an errgroup that is as wide as the machine.
func backup() {
	file := make([]byte, 32<<20)
	every(700*time.Millisecond, func() {
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for range 5 * runtime.GOMAXPROCS(0) {
			group.Go(func() error { // CULPRIT backup
				sha256.Sum256(file) // CULPRIT backup
				return nil
			})
		}
		work.Check(group.Wait())
	})
	serveEcho(quickReply)
}

// polite computes in the background of a net/http server, and leaves a P free.
func polite() {
	for range runtime.GOMAXPROCS(0) - 1 {
		every(300*time.Millisecond, func() { compute(150 * time.Millisecond) })
	}
	serveHTTP(func(http.ResponseWriter, *http.Request) { quickReply(0) })
}

// reload cancels a context on which every watcher waits.
func reload() {
	every(600*time.Millisecond, func() {
		ctx, cancel := context.WithCancel(context.Background())
		for range 1000 {
			go func() {
				<-ctx.Done()
				compute(150 * time.Microsecond)
			}()
		}
		time.Sleep(200 * time.Millisecond)
		cancel() // CULPRIT reload
	})
	serveHTTP(func(http.ResponseWriter, *http.Request) { quickReply(0) })
}

// chat has a rare request that writes to every member's channel.
func chat() {
	members := make([]chan int, 1500)
	for i := range members {
		members[i] = make(chan int, 1)
		go func() {
			for range members[i] {
				compute(100 * time.Microsecond)
			}
		}()
	}
	serveHTTP(func(_ http.ResponseWriter, r *http.Request) {
		if n := number(r); n%600 == 300 {
			for _, member := range members {
				member <- n // CULPRIT chat
			}
		}
	})
}

func deep(depth int) {
	if depth == 0 {
		select {}
	}
	deep(depth - 1)
}

// debugpage has a rare request that dumps every stack.
func debugpage() {
	for range 3000 {
		go deep(10)
	}
	page := make([]byte, 16<<20)
	serveHTTP(func(_ http.ResponseWriter, r *http.Request) {
		if number(r)%800 == 400 {
			runtime.Stack(page, true) // CULPRIT debugpage
		}
	})
}

type session struct {
	Name string
	Tags []string
}

func sessions(n int) map[string]*session {
	all := map[string]*session{}
	for i := range n {
		name := strconv.Itoa(i)
		all[name] = &session{name, []string{name + "a", name + "b"}}
	}
	return all
}

// sweeper forces a collection of a large table from a timer's callback.
func sweeper() {
	live := sessions(1_000_000)
	var sweep func()
	sweep = func() {
		runtime.GC() // CULPRIT sweeper
		time.AfterFunc(500*time.Millisecond, sweep)
	}
	time.AfterFunc(time.Second, sweep)
	serveEcho(func(int) { tree(10) })
	runtime.KeepAlive(live)
}

// decoder's requests each make a large buffer, beside a large table.
func decoder() {
	live := sessions(1_000_000)
	serveHTTP(func(_ http.ResponseWriter, r *http.Request) {
		page := bytes.NewBuffer(make([]byte, 0, 256<<10)) // CULPRIT decoder
		work.Check(json.NewEncoder(page).Encode(live[r.URL.Path[1:]]))
	})
}

// misses fetches under its cache's lock, so the holder is a request like any other.
func misses() {
	var cache sync.Mutex
	serveHTTP(func(_ http.ResponseWriter, r *http.Request) {
		cache.Lock()         // CULPRIT misses
		defer cache.Unlock() // CULPRIT misses
		if number(r)%500 == 250 {
			time.Sleep(35 * time.Millisecond) // CULPRIT misses
		}
	})
}

type index struct {
	grpc_health_v1.UnimplementedHealthServer
	mu sync.RWMutex
}

func (x *index) Check(context.Context, *grpc_health_v1.HealthCheckRequest) (*grpc_health_v1.HealthCheckResponse, error) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return &grpc_health_v1.HealthCheckResponse{}, nil
}

func (x *index) update(change func()) {
	x.mu.Lock()         // CULPRIT rebuild
	defer x.mu.Unlock() // CULPRIT rebuild
	change()
}

// rebuild is a gRPC server that computes under its write lock.
func rebuild() {
	x, server, ln := new(index), grpc.NewServer(), loopback.Listen()
	every(800*time.Millisecond, func() {
		x.update(func() { compute(60 * time.Millisecond) }) // CULPRIT rebuild
	})
	grpc_health_v1.RegisterHealthServer(server, x)
	go func() { work.Check(server.Serve(ln)) }()
	offerFromOutside("grpc", ln.Addr().String())
}

type disk struct{ writes int }

func (d *disk) Write(line []byte) (int, error) {
	if d.writes++; d.writes%700 == 0 {
		time.Sleep(45 * time.Millisecond) // CULPRIT logsink
	}
	return len(line), nil
}

// logsink logs to a disk that stalls, under a lock of the standard library's.
func logsink() {
	logger := log.New(new(disk), "", 0)
	serveHTTP(func(_ http.ResponseWriter, r *http.Request) {
		logger.Print(r.URL) // CULPRIT logsink
	})
}

// gate admits four at a time through a channel, and its exports take all four.
func gate() {
	slots := make(chan struct{}, 4)
	for range cap(slots) {
		every(700*time.Millisecond, func() {
			slots <- struct{}{}               // CULPRIT gate
			time.Sleep(50 * time.Millisecond) // CULPRIT gate
			<-slots                           // CULPRIT gate
		})
	}
	serveEcho(func(i int) {
		slots <- struct{}{}
		quickReply(i)
		<-slots
	})
}

// once keeps its lock for 100 ms a single time, however long it runs.
func once() {
	var keys sync.Mutex
	time.AfterFunc(*length*2/3, func() {
		keys.Lock()                        // CULPRIT once
		time.Sleep(100 * time.Millisecond) // CULPRIT once
		keys.Unlock()                      // CULPRIT once
	})
	serveHTTP(func(http.ResponseWriter, *http.Request) {
		keys.Lock()
		defer keys.Unlock()
		quickReply(0)
	})
}

// shutdown cancels very many timeouts as it ends. Those that fire meanwhile wait for their parent's lock, and serve nobody.
func shutdown() {
	ctx, stop := context.WithCancel(context.Background())
	offer(func(int) {
		for range 40 {
			_, cancel := context.WithTimeout(ctx, *length*3/4)
			_ = cancel
		}
	})
	stop()
	time.Sleep(100 * time.Millisecond)
}

// proxy waits long for its backend, which is no hold-up of this process's making.
func proxy() {
	backend := loopback.Serve(&http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(rand.N(60 * time.Millisecond))
		work.Must(io.WriteString(w, "ok"))
	})})
	forward := httputil.NewSingleHostReverseProxy(work.Must(url.Parse(backend)))
	forward.Transport = &http.Transport{MaxIdleConnsPerHost: connections}
	serveHTTP(forward.ServeHTTP)
}

// commits answers each request at the next flush, by design.
func commits() {
	var mu sync.Mutex
	flushed := make(chan struct{})
	every(25*time.Millisecond, func() {
		mu.Lock()
		defer mu.Unlock()
		close(flushed)
		flushed = make(chan struct{})
	})
	serveHTTP(func(http.ResponseWriter, *http.Request) {
		mu.Lock()
		next := flushed
		mu.Unlock()
		<-next
	})
}
