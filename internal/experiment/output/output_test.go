package output

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func read(t *testing.T, reader *Reader, options Options, texts ...string) Baseline {
	t.Helper()
	var runs Baseline
	for _, text := range texts {
		path := filepath.Join(t.TempDir(), "output")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		summary, err := reader.Read(path, options)
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, summary)
	}
	return runs
}

func twice(text string) []string { return []string{text, text} }

func TestDifference(t *testing.T) {
	oneProc := Leeway{Settings: []string{"GOMAXPROCS=1"}, Procs: 8}
	load := Leeway{Measurements: true}
	report := func(total, fastest string, code int) string {
		return fmt.Sprintf("Total: %s secs\nFastest: %s secs\n  99%% in %[2]s secs\n[%d] 500 responses\n", total, fastest, code)
	}
	reports := []string{report("1.31", "0.0002", 200), report("1.28", "0.0002", 200)}
	long := strings.Repeat("a line\n", 100_000)
	cases := []struct {
		name     string
		original []string
		changed  string
		leeway   Leeway
		want     string
	}{
		{"order", twice("a\nb\n"), "b\na\n", Leeway{}, "another order"},
		{"order that varies", []string{"a\nb\nc\n", "b\na\nc\n"}, "c\nb\na\n", Leeway{}, ""},
		{"a map's order", []string{"[t1 t2 t3]\n", "[t2 t1 t3]\n"}, "[t3 t1 t2]\n", Leeway{}, ""},
		{"a map beside a time", []string{"at 1s\n[t1 t2 t3]\n", "at 2s\n[t2 t1 t3]\n"}, "at 3s\n[t3 t1 t2]\n", Leeway{}, ""},
		{"a map of names", []string{"[a b]\n[c d]\n", "[b a]\n[c d]\n"}, "[a b]\n[d c]\n", Leeway{}, ""},
		{"a map with another value", []string{"[t1 t2 t3]\n", "[t2 t1 t3]\n"}, "[t2 t1 t4]\n", Leeway{}, "t4"},
		{"a lost line", []string{"a\nb\n", "b\na\n"}, "b\n", Leeway{}, `lacks the line "a"`},
		{"a new line", twice("listening\n"), "listening\nno cache\n", Leeway{}, `adds the line "no cache"`},
		{"metres are not minutes", twice("length: 8017495.8 m\n"), "length: 91.2 m\n", Leeway{}, "91.2 m"},
		{"a time that varies", []string{"12:00:01 sum 7\n", "12:00:02 sum 7\n"}, "12:00:09 sum 7\n", Leeway{}, ""},
		{"a sum beside it", []string{"12:00:01 sum 7\n", "12:00:02 sum 7\n"}, "12:00:09 sum 8\n", Leeway{}, "sum 8"},
		{"a sum beside a name", []string{"ann got 7\n", "bob got 7\n"}, "cy got 8\n", Leeway{}, `word "7"`},
		{"a name that varies", []string{"ann got 7\n", "bob got 7\n"}, "cy got 7\n", Leeway{}, ""},
		{"JSON", []string{`{"ts":1.5,"n":3}`, `{"ts":2.5,"n":3}`}, `{"ts":3.5,"n":4}`, Leeway{}, `:4`},
		{"values that swap rows", twice("1 2\n3 4\n"), "1 4\n3 2\n", Leeway{}, "other content"},
		{"the end of a long output", twice(long + "sum 7\n"), long + "sum 8\n", Leeway{}, "sum 8"},
		{"binary data", twice("\x00\x01"), "\x00\x02", Leeway{}, "other content"},
		{"a log's line numbers", twice("main.go:12: ready\n"), "main.go:14: ready\n", Leeway{}, ""},
		{"the run's own length", twice("took 3s\n"), "took 1s\n", Leeway{Wall: 3 * time.Second}, ""},
		{"another duration", twice("billed 90s\n"), "billed 10s\n", Leeway{Wall: 3 * time.Second}, "10s"},
		{"an echo", twice("maxprocs: Leaving GOMAXPROCS=8\n"), "maxprocs: Honoring GOMAXPROCS=\"1\"\n", oneProc, ""},
		{"an echo with no name", twice("using 8 workers\n"), "using 1 workers\n", oneProc, ""},
		{"a count that is no echo", twice("0 errors\n"), "1 errors\n", oneProc, "1 errors"},
		{"a sum beside an echo", twice("GOMAXPROCS=8 sum=77\n"), "GOMAXPROCS=1 sum=78\n", oneProc, "sum=78"},
		{"a faster server", reports, report("0.70", "0.0001", 200), load, ""},
		{"a failing server", reports, report("0.70", "0.0001", 500), load, "[500]"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			reader := new(Reader)
			options := Options{Measurements: c.leeway.Measurements}
			got := read(t, reader, options, c.original...).Difference(read(t, reader, options, c.changed)[0], c.leeway)
			if !strings.Contains(got, c.want) || c.want == "" && got != "" {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestIgnoredTextIsLeftOut(t *testing.T) {
	reader := &Reader{Ignore: []*regexp.Regexp{regexp.MustCompile(`^debug.*`), regexp.MustCompile(`batches=\d+`)}}
	original := read(t, reader, Options{}, twice("batches=9 sum=7\n")...)
	for text, same := range map[string]bool{"debug: on\nbatches=2 sum=7\n": true, "batches=2 sum=8\n": false} {
		if got := original.Difference(read(t, reader, Options{}, text)[0], Leeway{}); (got == "") != same {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestWeight(t *testing.T) {
	cases := []struct {
		runs []string
		want Weight
	}{
		{twice("2026/01/02 listening on 127.0.0.1:8080\n"), Nothing},
		{[]string{"took 1.51 s\n", "took 1.62 s\n"}, Nothing},
		{twice("wrote 1500000 records\n"), Slight},
		{[]string{"9f86d081 in 1.5s\n", "9f86d081 in 1.6s\n"}, Substantial},
		{twice(strings.Repeat("a row\n", 500)), Substantial},
	}
	for _, c := range cases {
		if got := read(t, new(Reader), Options{}, c.runs...).Weight(); got != c.want {
			t.Errorf("%.40q weighs %d, want %d", c.runs[0], got, c.want)
		}
	}
}
