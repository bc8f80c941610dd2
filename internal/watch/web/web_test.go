package web

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/pprof/profile"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/watch/store"
)

var target = store.Target{Program: `<script>alert(1)</script>`, PID: 7}

// addSecond stores the last ten seconds, of which one was sampled and had one core busy.
func addSecond(t *testing.T, w *store.Writer) {
	b := evidence.Builder{Segment: evidence.Segment{End: 10 * time.Second, Sampled: time.Second}}
	site := evidence.NewSite(callstack.Stack{{Func: "main.work", File: "/app/main.go", Line: 7}}, nil)
	b.AddSample(evidence.Circumstances{Site: site}, evidence.WeightOf(time.Second, 100))
	program := capture.Program{Origin: capture.FromWatch, Name: target.Program, Started: time.Now().Add(-b.End), Wall: b.End}
	if err := w.Add(target, store.Evidence{Program: program, Segments: evidence.Segments{b.Finish()}}); err != nil {
		t.Error(err)
	}
}

func newServer(t *testing.T) *Server {
	w, err := store.Create(t.TempDir(), store.Limits{Size: store.SmallestSize, Age: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	addSecond(t, w)
	return &Server{Store: w, Metrics: prometheus.NewRegistry(), Loopback: true, HasCPUToSpare: func() bool { return true }}
}

func get(s *Server, url, authorization string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, url, nil)
	request.Header.Set("Authorization", authorization)
	response := httptest.NewRecorder()
	s.Handler().ServeHTTP(response, request)
	return response
}

func TestWhoMaySeeThePages(t *testing.T) {
	s := newServer(t)
	for _, test := range []struct {
		loopback                      bool
		password, host, authorization string
		want                          int
	}{
		{true, "", "localhost:9470", "", 200},
		{true, "", "[::1]:9470", "", 200},
		{true, "", "rebound.example", "", 403},
		{false, "", "localhost", "", 403},
		{false, "secret", "node-1", "", 401},
		{true, "secret", "localhost", "Bearer wrong", 401},
		{false, "secret", "node-1", "Bearer secret", 200},
		{false, "secret", "node-1", "Basic YW55OnNlY3JldA==", 200},
	} {
		s.Loopback = test.loopback
		s.Password = test.password
		for _, path := range []string{"/", "/report", "/targets", "/debug/pprof/profile?since=1h"} {
			if got := get(s, "http://"+test.host+path, test.authorization).Code; got != test.want {
				t.Errorf("%s with %+v gave %d", path, test, got)
			}
		}
		if got := get(s, "http://"+test.host+"/metrics", "").Code; got != 200 {
			t.Errorf("/metrics with %+v gave %d", test, got)
		}
	}
}

func TestNamesStayTextAndMistakesAreExplained(t *testing.T) {
	s := newServer(t)
	for path, want := range map[string]string{
		"/": "&lt;script&gt;alert", "/report": "&lt;script&gt;alert", "/?until=1h": "Nothing is stored",
		"/?since=soon": "is not a time", "/report?target=web": `holds nothing of "web"`,
		"/debug/pprof/profile?seconds=0": "from 1 to", "/debug/pprof/profile?target=web": "no such target",
	} {
		response := get(s, "http://localhost"+path, "")
		isPage := strings.HasPrefix(response.Header().Get("Content-Type"), "text/html")
		if body := response.Body.String(); !strings.Contains(body, want) || isPage && strings.Contains(body, target.Program) {
			t.Errorf("%s gave %.300q, want %q", path, body, want)
		}
	}
}

func TestAScraperGetsEverythingOnceAndScaledToTheWholeTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		var groups []targetGroup
		if err := json.NewDecoder(get(s, "http://localhost:9470/targets", "").Body).Decode(&groups); err != nil || len(groups) != 1 {
			t.Fatalf("got %v and %v", groups, err)
		}
		go func() {
			for range 3 {
				time.Sleep(10 * time.Second)
				addSecond(t, s.Store)
			}
		}()
		url := "http://" + groups[0].Targets[0] + "/debug/pprof/profile?seconds=16&target=" + groups[0].Labels["__param_target"]
		for scrape, want := range []time.Duration{10 * time.Second, 20 * time.Second, 0} {
			p, err := profile.Parse(get(s, url, "").Body)
			if err != nil {
				t.Fatal(err)
			}
			var total time.Duration
			for _, sample := range p.Sample {
				total += time.Duration(sample.Value[0])
			}
			// Both scrapers name a profile by these types, and Parca takes it for a rate only if it has a duration.
			if total != want || p.SampleType[0].Type != "cpu" || p.PeriodType.Unit != "nanoseconds" || p.DurationNanos <= 0 || p.TimeNanos == 0 {
				t.Errorf("scrape %d gave %v, want %v:\n%s", scrape, total, want, p)
			}
		}
	})
}
