package httppprof

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"path"
	"runtime/pprof"
	"runtime/trace"
	"sync"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/capture/scratch"
)

// recorded holds one real answer for each endpoint. A process can take only one
// profile at a time, so the tests' servers replay these.
var recorded = sync.OnceValue(func() map[string][]byte {
	var cpu, events, heap, goroutines bytes.Buffer
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	must(pprof.StartCPUProfile(&cpu))
	must(trace.Start(&events))
	time.Sleep(time.Millisecond)
	trace.Stop()
	pprof.StopCPUProfile()
	must(pprof.Lookup("heap").WriteTo(&heap, 0))
	must(pprof.Lookup("goroutine").WriteTo(&goroutines, 0))
	return map[string][]byte{"profile": cpu.Bytes(), "trace": events.Bytes(), "heap": heap.Bytes(), "goroutine": goroutines.Bytes()}
})

// replay answers as net/http/pprof does under root, without the wait.
func replay(root string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		dir, name := path.Split(r.URL.Path)
		if dir != root+"/" || recorded()[name] == nil {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(recorded()[name])
	}
}

// except replays all but the named endpoint, which handler answers.
func except(name string, handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) == name {
			handler(w, r)
			return
		}
		replay(standardRoot)(w, r)
	}
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func brief() Options {
	recorded()
	return Options{Duration: time.Second, MaxBytes: 64 * MB}
}

func targetsOf(t *testing.T, addresses ...string) []Target {
	t.Helper()
	if testing.Short() {
		t.Skip("a capture takes a second or more")
	}
	var targets []Target
	for _, address := range addresses {
		target, err := ParseTarget(address)
		if err != nil {
			t.Fatal(err)
		}
		targets = append(targets, target)
	}
	return targets
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func clientOf(t *testing.T, options *Options, address string) *client {
	t.Helper()
	store, err := scratch.New()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	target := targetsOf(t, address)[0]
	return &client{target: target, options: options, http: options.Access.newHTTPClient(target), store: store}
}
