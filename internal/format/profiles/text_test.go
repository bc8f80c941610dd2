package profiles

import (
	"bytes"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/schedtax/schedtax/internal/callstack"
)

const here = "github.com/schedtax/schedtax/internal/format/profiles."

func written(tb testing.TB, name string, debug int) string {
	tb.Helper()
	var out strings.Builder
	if err := pprof.Lookup(name).WriteTo(&out, debug); err != nil {
		tb.Fatal(err)
	}
	return out.String()
}

// asSaved gives text as editors and shells leave it.
func asSaved(text string) map[string]string {
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	return map[string]string{
		"plain": text, "Notepad": "\ufeff" + windows, "PowerShell": wide,
		"pasted": "\n  " + strings.NewReplacer("\n", "\n  ", "\t", "    ").Replace(text),
	}
}

func converted(t *testing.T, text string) *bytes.Reader {
	t.Helper()
	data, err := FromText(strings.NewReader(text))
	if err != nil || len(data) != 1 {
		t.Fatalf("%.60q is not read as a profile: %v", text, err)
	}
	return bytes.NewReader(data[0])
}

type parked[T any] struct{ started sync.WaitGroup }

func (p *parked[T]) wait(until chan T) {
	p.started.Done()
	<-until
}

func parkedIn(samples []GoroutineSample) (count int64) {
	for _, s := range samples {
		if slices.ContainsFunc(s.Stack, func(f callstack.Frame) bool {
			return f.Func == here+"(*parked[...]).wait" && strings.HasSuffix(f.File, "/text_test.go") && f.Line > 0
		}) {
			count += s.Count
		}
	}
	return count
}

func TestGoroutinesInTextForm(t *testing.T) {
	const want = 30
	p, until := new(parked[int]), make(chan int)
	var ended sync.WaitGroup
	defer ended.Wait()
	defer close(until)
	p.started.Add(want)
	for range want {
		ended.Go(func() { p.wait(until) })
	}
	p.started.Wait()
	for _, debug := range []int{1, 2} {
		for how, text := range asSaved(written(t, "goroutine", debug)) {
			samples, _, err := new(Reader).ReadGoroutines(converted(t, text))
			if got := parkedIn(samples); err != nil || got != want {
				t.Errorf("debug=%d, %s: %d goroutines, %v; want %d", debug, how, got, err, want)
			}
		}
	}
	whole := written(t, "goroutine", 1)
	if _, err := FromText(strings.NewReader(whole[:strings.LastIndex(whole, " @ ")])); err == nil {
		t.Error("a cut profile gave its counts")
	}
}

var kept [][]byte

//go:noinline
func keep() {
	for range 20_000 {
		kept = append(kept, make([]byte, 1000))
	}
}

func TestAHeapInTextFormIsScaledAsTheBinaryIs(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection would change the profile
	keep()
	runtime.GC()
	sum := func(samples []HeapSample, err error) (bytes int64) {
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range samples {
			if s.Stack.Has(here + "keep") {
				bytes += s.LiveBytes + s.Bytes
			}
		}
		return bytes
	}
	want := sum(new(Reader).ReadHeap(strings.NewReader(written(t, "heap", 0))))
	whole := written(t, "heap", 1)
	if _, err := FromText(strings.NewReader(whole[:strings.Index(whole, "\n")])); err == nil {
		t.Error("a cut profile was read")
	}
	for how, text := range asSaved(whole) {
		if got := sum(new(Reader).ReadHeap(converted(t, text))); want == 0 || math.Abs(float64(got-want)) > 100 {
			t.Errorf("%s: %d bytes, want %d", how, got, want)
		}
	}
}

func FuzzFromText(f *testing.F) {
	f.Add(written(f, "goroutine", 1))
	f.Add(written(f, "goroutine", 2))
	f.Add("heap profile: 1: 8 [2: 16] @ heap/1048576\n1: 8 [2: 16] @ 0x1\n#\t0x1\tmain.f+0x1\t/a/f.go:3\n")
	f.Fuzz(func(t *testing.T, text string) {
		data, err := FromText(strings.NewReader(text))
		if err != nil {
			return
		}
		if _, err := new(Reader).ReadHeap(bytes.NewReader(data[0])); err != nil {
			t.Errorf("the converted profile cannot be read: %v", err)
		}
	})
}
