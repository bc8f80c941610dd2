package httppprof

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
)

func mustCapture(t *testing.T, options Options, addresses ...string) *capture.Capture {
	t.Helper()
	result, err := Capture(t.Context(), targetsOf(t, addresses...), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(result.Close)
	return result.Capture
}

func count(c *capture.Capture, kind capture.Kind) (n int) {
	for _, w := range c.Windows {
		if w.Kind == kind {
			n++
		}
	}
	return n
}

// together runs cases that mostly wait, more at once than t.Parallel allows.
func together[C any](t *testing.T, cases map[string]C, test func(*testing.T, C)) {
	t.Parallel()
	var wg sync.WaitGroup
	for name, c := range cases {
		wg.Go(func() { t.Run(name, func(t *testing.T) { test(t, c) }) })
	}
	wg.Wait()
}

func TestParseTarget(t *testing.T) {
	for address, want := range map[string][]string{ // the name, then the roots
		"localhost:6060": {"localhost:6060", "/debug/pprof"},
		":6060":          {"localhost:6060", "/debug/pprof"},
		"6060":           {"localhost:6060", "/debug/pprof"},
		"[::1]:6060/":    {"[::1]:6060", "/debug/pprof"},
		"http://me:p@ss@api:80/debug/pprof/profile?seconds=30&token=a@b": {"api:80", "/debug/pprof"},
		"HTTPS://api/admin/debug/pprof/":                                 {"https://api/admin", "/admin/debug/pprof"},
		"api:80/admin":                                                   {"api:80/admin", "/admin/debug/pprof", "/admin"},
		"api:80/pprof/profile":                                           {"api:80/pprof", "/pprof/debug/pprof", "/pprof"},
	} {
		target, err := ParseTarget(address)
		if got := append([]string{target.Name}, target.roots...); err != nil || !slices.Equal(got, want) || target.query.Has("seconds") {
			t.Errorf("%s: got %q, %v; want %q", address, got, err, want)
		}
	}
	for _, address := range []string{"", "ftp://api", "api:port", "me:hunter2/x@api", "me:12/hunter2@api", "me:12?hunter2@api", "me:12#hunter2@api"} {
		if _, err := ParseTarget(address); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", address, err)
		}
	}
}

func TestRealHandlers(t *testing.T) {
	t.Parallel()
	options := brief()
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	c := mustCapture(t, options, serve(t, http.StripPrefix("/admin", mux).ServeHTTP)+"/admin")
	for kind, least := range map[capture.Kind]int{capture.CPUProfile: 1, capture.Trace: 1, capture.HeapProfile: 2, capture.GoroutineProfile: 2, capture.Creators: 1} {
		if count(c, kind) < least {
			t.Errorf("got %d windows of kind %s; warnings: %q", count(c, kind), kind, c.Warnings)
		}
	}
	for i := 1; i < len(c.Windows); i++ {
		if c.Windows[i].Start < c.Windows[i-1].End {
			t.Errorf("%s overlaps %s", c.Windows[i].Name, c.Windows[i-1].Name)
		}
	}
}

func TestHandlersAtTheirOwnPath(t *testing.T) {
	together(t, map[string]int{"400": 400, "401": 401, "404": 404, "502": 502}, func(t *testing.T, status int) {
		if c := mustCapture(t, brief(), serve(t, mounted(replay("/ops"), status))+"/ops/"); len(c.Warnings) > 0 {
			t.Errorf("got warnings %q", c.Warnings)
		}
	})
}

func TestA401AtEitherPathIsTheAdvice(t *testing.T) {
	together(t, map[string]http.HandlerFunc{
		"first":  mounted(answer(400, ""), 401),
		"second": mounted(answer(401, ""), 404),
	}, func(t *testing.T, handler http.HandlerFunc) {
		if _, err := Capture(t.Context(), targetsOf(t, serve(t, handler)+"/ops"), brief()); err == nil || !strings.Contains(err.Error(), "--user") {
			t.Errorf("got %v", err)
		}
	})
}

// mounted gives status under the standard root, and leaves other paths to handler.
func mounted(handler http.HandlerFunc, status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, standardRoot) {
			w.WriteHeader(status)
			return
		}
		handler(w, r)
	}
}

func halfOf(w http.ResponseWriter, r *http.Request) {
	whole := recorded()[path.Base(r.URL.Path)]
	_, _ = w.Write(whole[:len(whole)/2])
}

func TestAdviceWhenNothingIsCaptured(t *testing.T) {
	type testCase struct {
		handler http.HandlerFunc
		want    string
	}
	together(t, map[string]testCase{
		"401":   {answer(401, ""), "--user name:password"},
		"403":   {answer(403, ""), "is denied"},
		"404":   {http.NotFound, `/debug/pprof/profile is not served (404 Not Found); import _ "net/http/pprof"`},
		"502":   {answer(502, ""), "502 Bad Gateway"},
		"HTML":  {answer(200, "<!DOCTYPE html><title>Log in</title>"), "an HTML page"},
		"JSON":  {answer(200, "{}"), "did not give pprof data"},
		"empty": {answer(200, ""), "cut short"},
		"bad redirect": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "http://[bad")
			w.WriteHeader(http.StatusFound)
		}, "cannot be parsed"},
		"cut": {halfOf, "cut short"},
		"dropped": {func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("seconds") != "" {
				panic(http.ErrAbortHandler)
			}
			replay(standardRoot)(w, r)
		}, "WriteTimeout"},
	}, func(t *testing.T, c testCase) {
		_, err := Capture(t.Context(), targetsOf(t, serve(t, c.handler)), brief())
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	})
}

func TestAdviceWhenNobodyAnswers(t *testing.T) {
	t.Parallel()
	options := brief()
	closed := httptest.NewServer(nil)
	closed.Close()
	if _, err := Capture(t.Context(), targetsOf(t, closed.URL), options); err == nil || !strings.Contains(err.Error(), "cannot connect") {
		t.Errorf("refused: got %v", err)
	}
	options.Patience = 50 * time.Millisecond
	hangs := serve(t, hang)
	if _, err := Capture(t.Context(), targetsOf(t, hangs), options); err == nil || !strings.Contains(err.Error(), "timed out") {
		t.Errorf("hang: got %v", err)
	}
}

func TestAdviceWhenThePortOnlyCloses(t *testing.T) {
	together(t, map[string]string{"plain": "http://", "TLS": "https://"}, func(t *testing.T, scheme string) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				conn.Close()
			}
		}()
		if _, err := Capture(t.Context(), targetsOf(t, scheme+listener.Addr().String()), brief()); err == nil || !strings.Contains(err.Error(), "nothing behind it") {
			t.Errorf("got %v", err)
		}
	})
}

func TestOneEndpointFailingIsAWarning(t *testing.T) {
	type testCase struct {
		handler http.HandlerFunc
		want    string
	}
	together(t, map[string]testCase{
		"profiler busy": {except("profile", answer(500, "Could not enable CPU profiling: in use")), "a CPU profiler is already running"},
		"tracer busy":   {except("trace", answer(500, "Could not enable tracing: enabled")), "stop a flight recorder"},
		"WriteTimeout":  {except("profile", answer(400, "profile duration exceeds server's WriteTimeout")), "WriteTimeout is too short"},
		"cut trace":     {except("trace", halfOf), "cut short"},
		"endless heap": {except("heap", func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(recorded()["heap"])
			}
		}), "gave no heap profile"},
		"no heap":      {except("heap", http.NotFound), "gave no heap profile"},
		"401 on trace": {except("trace", answer(401, "")), "gave no trace: the server wants valid credentials"},
		"403 on trace": {except("trace", answer(403, "")), "gave no trace: access"},
		"401 on heap":  {except("heap", answer(401, "")), "gave no heap profile"},
	}, func(t *testing.T, c testCase) {
		if got := mustCapture(t, brief(), serve(t, c.handler)).Warnings; len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	})
}

func TestOneEndpointHangingIsAWarning(t *testing.T) {
	kinds := map[string]capture.Kind{"heap": capture.HeapProfile, "goroutine": capture.GoroutineProfile, "trace": capture.Trace, "profile": capture.CPUProfile}
	together(t, kinds, func(t *testing.T, kind capture.Kind) {
		options := brief()
		options.Patience = 3 * time.Second
		c := mustCapture(t, options, serve(t, except(path.Base(endpoints[kind].path), hang)))
		if len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], "gave no "+endpoints[kind].noun+": timed out") {
			t.Errorf("got warnings %q", c.Warnings)
		}
	})
}

func TestPatienceIsShortUntilAHangIsFollowedByAnAnswer(t *testing.T) {
	t.Parallel()
	options := brief()
	c := clientOf(t, &options, serve(t, except("heap", hang)))
	options.Patience = time.Millisecond
	_, _ = c.fetch(t.Context(), capture.HeapProfile, 0)
	options.Patience = time.Minute
	if c.patience() >= time.Minute {
		t.Errorf("after a hang, it would wait for %s", c.patience())
	}
	if _, p := c.fetch(t.Context(), capture.Trace, 0); p != nil || c.patience() != time.Minute {
		t.Errorf("got %v, and then a patience of %s", p, c.patience())
	}
}

func TestDownloadsAreCapped(t *testing.T) {
	t.Parallel()
	options := brief()
	options.MaxBytes = MB
	endless := except("trace", func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(recorded()["trace"])
		}
	})
	c := mustCapture(t, options, serve(t, endless))
	if count(c, capture.CPUProfile) == 0 || count(c, capture.Trace) > 0 || !strings.Contains(strings.Join(c.Warnings, "\n"), "--max-mb") {
		t.Errorf("got %d windows and warnings %q", len(c.Windows), c.Warnings)
	}
}

func TestInterruptKeepsFinishedWindows(t *testing.T) {
	t.Parallel()
	options := brief()
	options.Duration = time.Hour
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var profiles atomic.Int32
	address := serve(t, except("profile", func(w http.ResponseWriter, r *http.Request) {
		if profiles.Add(1) == 2 {
			interrupt()
			<-r.Context().Done()
		}
		replay(standardRoot)(w, r)
	}))
	result, err := Capture(ctx, targetsOf(t, address), options)
	if err != nil {
		t.Fatal(err)
	}
	defer result.Close()
	if c := result.Capture; count(c, capture.CPUProfile) != 1 || len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], "interrupted") {
		t.Errorf("got %d profiles and warnings %q", count(c, capture.CPUProfile), c.Warnings)
	}
}

func TestReplicasAreBoundedAndFailuresNamed(t *testing.T) {
	t.Parallel()
	broken := serve(t, answer(401, ""))
	addresses := []string{broken}
	for range AtOnce + 1 {
		addresses = append(addresses, serve(t, replay(standardRoot)))
	}
	c := mustCapture(t, brief(), addresses...)
	if failed := c.Program.FailedReplicas; len(failed) != 1 || "http://"+failed[0].Name != broken {
		t.Errorf("got failed replicas %v", failed)
	}
	starts, ends := map[string]time.Duration{}, map[string]time.Duration{}
	for _, w := range c.Windows {
		if _, ok := starts[w.Replica]; !ok {
			starts[w.Replica] = w.Start
		}
		ends[w.Replica] = w.End
	}
	lastStart, firstEnd := time.Duration(0), c.Program.Wall
	for name := range starts {
		lastStart, firstEnd = max(lastStart, starts[name]), min(firstEnd, ends[name])
	}
	if len(starts) != AtOnce+1 || lastStart < firstEnd {
		t.Errorf("got starts %v and ends %v", starts, ends)
	}
}

func TestCredentialsReachOnlyTheirHost(t *testing.T) {
	t.Parallel()
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect to another host was followed") })
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter1" || r.Header.Get("X-Key") != "hunter2" || r.FormValue("token") != "hunter3" {
			t.Errorf("%s lacks a credential", r.URL.Path)
		}
		switch path.Base(r.URL.Path) {
		case "heap":
			http.Redirect(w, r, other+r.URL.RequestURI(), http.StatusFound)
		case "goroutine":
			http.Error(w, "bad key "+r.Header.Get("X-Key"), http.StatusInternalServerError)
		case "trace":
			panic(http.ErrAbortHandler)
		default:
			replay(standardRoot)(w, r)
		}
	})
	options := brief()
	if err := options.Access.AddHeader("X-Key: hunter2"); err != nil {
		t.Fatal(err)
	}
	c := mustCapture(t, options, strings.Replace(address, "//", "//me:hunter1@", 1)+"/?token=hunter3")
	if manifest, _ := json.Marshal(c); len(c.Warnings) != 3 || strings.Contains(string(manifest), "hunter") {
		t.Errorf("got %s", manifest)
	}
	if err := options.Access.AddHeader("Bearer hunter2"); err == nil || strings.Contains(err.Error(), "hunter") {
		t.Errorf("a bad header gave %v", err)
	}
}

func TestACopiedAcceptEncodingIsHarmless(t *testing.T) {
	t.Parallel()
	options := brief()
	if err := options.Access.AddHeader("accept-encoding: gzip, deflate, br"); err != nil {
		t.Fatal(err)
	}
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		defer packer.Close()
		_, _ = packer.Write(recorded()[path.Base(r.URL.Path)])
	})
	if c := mustCapture(t, options, address); len(c.Warnings) > 0 {
		t.Errorf("got warnings %q", c.Warnings)
	}
}

func TestPrivateCA(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(replay(standardRoot))
	defer server.Close()
	options := brief()
	for address, want := range map[string]string{server.URL: "--ca FILE", server.Listener.Addr().String(): "https://"} {
		if _, err := Capture(t.Context(), targetsOf(t, address), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := options.Access.TrustCA(file); err != nil {
		t.Fatal(err)
	}
	mustCapture(t, options, server.URL)
}

func TestTraceBudget(t *testing.T) {
	// simulate returns what a minute of rounds writes, and the last trace's length.
	simulate := func(bytesPerSecond float64, cpu time.Duration) (total int64, last time.Duration) {
		var b traceBudget
		for range 60 {
			if length := b.next(64 * MB); length > 0 {
				bytes := int64(length.Seconds()*bytesPerSecond) + 5000
				b.spend(length, bytes)
				total, last = total+bytes, length
			}
			b.earn(cpu, time.Second)
		}
		return total, last
	}
	for _, rate := range []float64{10 * MB, 40 * MB, 1000 * MB} {
		if total, _ := simulate(rate, time.Second); total > 60*bytesPerCPUSecond*11/10 || total < 60*bytesPerCPUSecond/2 {
			t.Errorf("at %.0f bytes a second, 60 CPU-seconds wrote %d", rate, total)
		}
	}
	if _, last := simulate(10_000, 0); last != longestTrace {
		t.Errorf("an idle process is traced for %s", last)
	}
}
