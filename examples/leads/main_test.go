package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestALeadFromAFileIsStoredInTheNamedDatabase(t *testing.T) {
	dir := t.TempDir()
	db, lead := filepath.Join(dir, "100% #1.db"), filepath.Join(dir, "lead.json")
	must(0, os.WriteFile(lead, []byte("\ufeff"+`{"id": 9, "radius_km": 200, "interests": [{"listing": 5, "action": "saved"}]}`+"\r\n"), 0o600))
	var stdout strings.Builder
	must(0, run(t.Context(), []string{"-db", db, "-lead", lead, "-listings", "100", "-repeat", "2"}, &stdout, io.Discard))
	if want := "lead 9: 100 listings scored\n 1. listing 5: 1.0000\n"; !strings.HasPrefix(stdout.String(), want) {
		t.Errorf("got %q, want it to start %q", stdout.String(), want)
	}
	if _, err := os.Stat(db); err != nil {
		t.Error(err)
	}
}

func TestWrongArguments(t *testing.T) {
	notes := filepath.Join(t.TempDir(), "notes.txt")
	must(0, os.WriteFile(notes, []byte(strings.Repeat("not a database\n", 100)), 0o600))
	for _, test := range []struct{ flag, value, want string }{
		{"-variant", "fast", "choose one of lean, naive"},
		{"-repeat", "0", "at least 1"},
		{"-listings", "5", "must be from 100"},
		{"-lead", notes, "notes.txt: a lead is a JSON object"},
		{"-db", notes, "as an SQLite database"},
		{"-db", "mysql://host/db", "mysql:// is not supported"},
		{"-db", "postgres:///db?host=" + filepath.ToSlash(t.TempDir()), "cannot connect to PostgreSQL"},
		{"-http", ":0", "give a loopback address"},
	} {
		err := run(t.Context(), []string{"-listings", "100", test.flag, test.value}, io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s %s: got %v, want %s", test.flag, test.value, err, test.want)
		}
	}
}

// startServer runs leads in HTTP mode until the test ends, and returns its URL.
func startServer(t *testing.T) string {
	ctx, stop := context.WithCancel(context.Background())
	logReader, logWriter := io.Pipe()
	done := make(chan error)
	go func() {
		err := run(ctx, []string{"-listings", "100", "-http", "127.0.0.1:0"}, io.Discard, logWriter)
		logWriter.CloseWithError(err)
		done <- err
	}()
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	words := strings.Fields(must(bufio.NewReader(logReader).ReadString('\n')))
	logReader.Close()
	return words[len(words)-1]
}

func TestHTTP(t *testing.T) {
	url := startServer(t)
	const lead = `{"id": 9, "radius_km": 200, "interests": [{"listing": 5, "action": "saved"}]}`
	for _, test := range []struct {
		old, replacement string
		status           int
		want             string
	}{
		{"", "", 200, `{"lead":9,"matches":100,"best":[{"listing":5,"score":1},`},
		{"5", "5000", 422, "interests[0]: no such listing: 5000"},
		{"saved", "bought", 400, "must be viewed, saved or toured"},
		{"200", "201", 400, "radius_km must be"},
		{"9", "0", 400, "id must be"},
		{"radius_km", "radius", 400, "unknown field"},
		{`{"listing": 5, "action": "saved"}`, "", 400, "interests must have"},
		{"]}", "]} {}", 400, "one lead at a time"},
		{" ", strings.Repeat(" ", maxLeadSize), 400, "too large"},
	} {
		response, err := http.Post(url, "application/json", strings.NewReader(strings.Replace(lead, test.old, test.replacement, 1)))
		if err != nil {
			t.Fatal(err)
		}
		body := string(must(io.ReadAll(response.Body)))
		response.Body.Close()
		if response.StatusCode != test.status || !strings.Contains(body, test.want) {
			t.Errorf("got %d %s, want %d %s", response.StatusCode, body, test.status, test.want)
		}
	}
}
