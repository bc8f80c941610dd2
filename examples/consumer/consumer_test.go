package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/schedtax/schedtax/examples/internal/timing"
)

func TestEveryVariantPrintsTheSameResultAndKeepsToTheRate(t *testing.T) {
	const messages, rate = 1000, 4000
	results := map[string]bool{}
	for _, v := range variants {
		var stdout, stderr strings.Builder
		must(t, run(t.Context(), []string{"-variant", v.Name, "-messages", fmt.Sprint(messages), "-rate", fmt.Sprint(rate)}, &stdout, &stderr))
		results[stdout.String()] = true
		if got := strings.Count(stdout.String(), ": 1000 messages"); got != len(tasks) {
			t.Errorf("%s printed %q", v.Name, stdout.String())
		}
		figures, err := timing.Parse(stderr.String())
		must(t, err)
		if least := (messages - rate/10.0) / rate; figures[timing.Wall] < least {
			t.Errorf("%s took %v s; the limiter allows no less than %v s", v.Name, figures[timing.Wall], least)
		}
	}
	if len(results) != 1 {
		t.Errorf("results differ: %v", results)
	}
}

func TestTasks(t *testing.T) {
	for _, c := range []struct {
		do            task
		message, want string
	}{
		{fingerprint, "abc", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
		{priceWithTax, `{"country":"DE","items":[{"quantity":2,"cents":1000},{"quantity":1,"cents":50}]}`, "2440"},
		{priceWithTax, `{"country":"X\nY"}`, `rejected "no tax rate for country X\nY"`},
		{priceWithTax, "", `rejected "unexpected end of JSON input"`},
		{screenForCards, `{"note":"use 4111-1111-1111-1111."}`, "card"},
		{screenForCards, "3782 822463 10005", "card"},
		{screenForCards, "4111 1111 1111 1112", "clean"},
		{screenForCards, "call 020 7946 0000", "clean"},
	} {
		if got := string(c.do(nil, []byte(c.message))); got != c.want {
			t.Errorf("%q gave %q, want %q", c.message, got, c.want)
		}
	}
}

func TestReopenedLogLosesOnlyItsCutLine(t *testing.T) {
	for before, kept := range map[string]string{
		"":                 "",
		"0 0 cl":           "",
		"0 0 clean\n":      "0 0 clean\n",
		"0 0 clean\n0 1 c": "0 0 clean\n",
		"0 0 clean\n" + strings.Repeat("x", 9000): "0 0 clean\n",
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "screening.log")
		must(t, os.WriteFile(path, []byte(before), 0o644))
		plugins, err := openPlugins(dir)
		must(t, err)
		must(t, plugins[2].handle(&kgo.Record{Partition: 3, Offset: 7}))
		must(t, plugins[2].sync())
		must(t, closePlugins(plugins))
		if got, _ := os.ReadFile(path); string(got) != kept+"3 7 clean\n" {
			t.Errorf("after %.20q the log is %.40q", before, got)
		}
	}
}

func TestMistakesGetAClearError(t *testing.T) {
	nobody := fmt.Sprint("127.0.0.1:", freePort(t))
	for args, want := range map[string]string{
		"-variant fast":                      "choose one of naive",
		"-rate 0":                            "at least 1",
		"-topic orders":                      "-topic needs -brokers",
		"-produce":                           "-produce needs -topic",
		"-messages 10000001":                 "lower -messages",
		"-pprof 0.0.0.0:6060":                "not on loopback",
		"-pprof 6060":                        "such as 127.0.0.1:6060",
		"lean":                               "unexpected argument",
		"-brokers " + nobody:                 "no Kafka broker answers at " + nobody,
		"-topic orders -brokers " + nobody:   "no Kafka broker answers at " + nobody,
		"-brokers 127.0.0.1:x -topic orders": "-brokers takes host:port",
	} {
		err := run(t.Context(), strings.Fields(args), io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", args, err, want)
		}
	}
}

func TestPprofServesOnLoopback(t *testing.T) {
	listener, err := servePprof(":0")
	must(t, err)
	defer listener.Close()
	if !strings.HasPrefix(listener.Addr().String(), "127.0.0.1:") {
		t.Fatal("listening on ", listener.Addr())
	}
	response, err := http.Get("http://" + listener.Addr().String() + "/debug/pprof/goroutine")
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Error(response.Status)
	}
}
