package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/schedtax/schedtax/examples/tablescan/internal/ratings"
)

func tablescan(t *testing.T, args ...string) (string, error) {
	var stdout strings.Builder
	err := run(t.Context(), args, &stdout, io.Discard)
	return stdout.String(), err
}

func writeTemp(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "ratings.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSummary(t *testing.T) {
	got, err := tablescan(t, writeTemp(t, "1,10,5,86400\n2,10,4,0\n2,20,1.5,172800\n"))
	for _, want := range []string{
		"3 ratings of 2 movies, from 1970-01-01 to 1970-01-03\nmean 3.5000,",
		"1. movie 10: 4.500 from 2 ratings\n2. movie 20: 1.500 from 1 ratings\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, %v; want it to hold %q", got, err, want)
		}
	}
}

func TestEveryVariantPrintsTheSame(t *testing.T) {
	for _, records := range []string{"0", "1", "20011"} {
		want, err := tablescan(t, "-records", records)
		if err != nil || !strings.HasPrefix(want, records+" ratings") {
			t.Fatalf("got %q, %v", want, err)
		}
		for _, v := range variants() {
			if got, err := tablescan(t, "-records", records, "-variant", v.Name); err != nil || got != want {
				t.Errorf("%s: got %q, %v; want %q", v.Name, got, err, want)
			}
		}
	}
}

// The bubble fails the test if a producer is left blocked.
func TestEveryVariantReportsTheTablesError(t *testing.T) {
	broken := errors.New("broken")
	table := func(yield func(ratings.Record, error) bool) {
		ratings.Generate(1234)(yield)
		yield(ratings.Record{}, broken)
	}
	for _, v := range variants() {
		synctest.Test(t, func(t *testing.T) {
			visited := 0
			err := v.Run(t.Context(), table, func(ratings.Record) { visited++ })
			if !errors.Is(err, broken) || visited != 1234 {
				t.Errorf("%s: visited %d records, error %v", v.Name, visited, err)
			}
		})
	}
}

func TestCancellingStopsEveryVariant(t *testing.T) {
	const records = 250_000 // more than any variant reads ahead
	path := filepath.Join(t.TempDir(), "ratings.bin")
	if err := save(t.Context(), path, ratings.Generate(records)); err != nil {
		t.Fatal(err)
	}
	for _, v := range variants() {
		ctx, cancel := context.WithCancel(t.Context())
		if err := v.Run(ctx, load(ctx, path), func(ratings.Record) { cancel() }); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", v.Name, err)
		}
	}
}

func TestConversionKeepsTheTable(t *testing.T) {
	want, _ := tablescan(t, "-records", "500")
	dir := t.TempDir()
	source := []string{"-records", "500"}
	for _, name := range []string{"a.CSV", "b.bin", "c.csv"} {
		path := filepath.Join(dir, name)
		if _, err := tablescan(t, append([]string{"-convert", path}, source...)...); err != nil {
			t.Fatal(err)
		}
		if got, err := tablescan(t, "-variant", "csv", path); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
		source = []string{path}
	}
}

func TestFailedConversionLosesAndLeavesNothing(t *testing.T) {
	const text = "1,2,3,4\n1,2,x,4\n"
	source := writeTemp(t, text)
	if _, err := tablescan(t, "-convert", source, source); err == nil || !strings.Contains(err.Error(), "exists") {
		t.Errorf("converting onto the source: got %v", err)
	}
	if _, err := tablescan(t, "-convert", source+".bin", source); err == nil || !strings.Contains(err.Error(), "ratings.csv: line 2") {
		t.Errorf("converting a bad row: got %v", err)
	}
	left, _ := os.ReadDir(filepath.Dir(source))
	if kept, _ := os.ReadFile(source); len(left) != 1 || string(kept) != text {
		t.Errorf("the folder holds %v and the source %q", left, kept)
	}
}

func TestWrongArguments(t *testing.T) {
	for args, want := range map[string]string{
		"-variant fast":        "choose one of lean, naive",
		"-records -1":          "must not be negative",
		"a.csv -variant naive": "give the flags first",
		"missing.csv":          "missing.csv",
	} {
		if _, err := tablescan(t, strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", args, err, want)
		}
	}
}
