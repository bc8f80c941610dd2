package examples

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// quoted lists each page's functions, the fault first.
var quoted = map[string][]any{
	"chatty-channel":     {sumByChannel, sumDirectly, sumByQueue},
	"tiny-goroutines":    {scoreEachInAGoroutine, scoreInALoop, scoreInParallel, scoreByFanout},
	"timer-leak":         {lookUpAndLeak, lookUpAndCancel},
	"timer-churn":        {sumWithTimerPerItem, sumWithOneTicker, sumInBatches},
	"polling":            {drainByPolling, drainOnSignal},
	"busy-loop":          {sumBySpinning, sumByWaiting},
	"needless-yield":     {scanAndYield, scan},
	"stop-the-world":     {admitByMemStats, admitByMetrics},
	"lock-contention":    {totalUnderOneLock, totalLocally},
	"thundering-herd":    {serveByBroadcast, serveByChannel},
	"syscall-churn":      {writeEachLine, writeBuffered, writeInBatches},
	"locked-thread":      {drawOneByOne, drawByQueue},
	"stack-growth":       {walkInFreshGoroutines, walkOnGrownStacks, walkInWorkers, walkInParallel},
	"goroutine-leak":     {serveAndLeak, serveAndStop},
	"frequent-gc":        {countFields, countFieldsWithRoom},
	"allocation-churn":   {zipEachAnew, zipWithOneWriter},
	"pointer-heavy-heap": {indexByPointer, indexByValue},
	"cgo-churn":          {putOneByOne, putAllAtOnce},
	"excess-procs":       {scoreOnManyPs, scoreOnDefaultPs},
	"long-runner":        {scoreOnEveryP, scoreLeavingAP},
	"wake-burst":         {refreshAllAtOnce, refreshAFewAtATime},
	"slow-holder":        {reloadUnderLock, reloadThenSwap},
	"gc-pressure":        {sumInFreshBuffers, sumInOneBuffer},
	"cpu-throttling":     {scoreOnEveryP, scoreLeavingAP},
	"overload":           {serveAllComers, serveABoundedNumber},
}

func nameOf(f any) string {
	return filepath.Ext(runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name())[1:]
}

func TestEveryQuotedFunctionIsRun(t *testing.T) {
	pages, _ := filepath.Glob("../../rules/*.md")
	ofDelay, _ := filepath.Glob("../../delay/*.md")
	pages = append(pages, ofDelay...)
	if len(pages) != len(quoted) {
		t.Fatalf("found only the pages %v", pages)
	}
	var compiled []byte
	sources, _ := filepath.Glob("*.go")
	for _, source := range sources {
		text, err := os.ReadFile(source)
		if err != nil {
			t.Fatal(err)
		}
		compiled = append(compiled, text...)
	}
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		var onPage, run []string
		for _, match := range regexp.MustCompile("(?s)```go\r?\n(func (\\w+).*?)```").FindAllSubmatch(text, -1) {
			if onPage = append(onPage, string(match[2])); !bytes.Contains(compiled, match[1]) {
				t.Errorf("%s differs from the test's text of %s", page, match[2])
			}
		}
		for _, f := range quoted[strings.TrimSuffix(filepath.Base(page), ".md")] {
			run = append(run, nameOf(f))
		}
		if !slices.Equal(onPage, run) {
			t.Errorf("%s quotes %v, but the test runs %v", page, onPage, run)
		}
	}
}

func TestCuresGiveTheSameResult(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for rule, functions := range quoted {
		t.Run(rule, func(t *testing.T) {
			want := call(t, functions[0])
			if reflect.ValueOf(want).IsZero() {
				t.Fatalf("%s gave nothing to compare", nameOf(functions[0]))
			}
			for _, cure := range functions[1:] {
				if got := call(t, cure); !reflect.DeepEqual(got, want) {
					t.Errorf("%s gave %v, want %v", nameOf(cure), got, want)
				}
			}
		})
	}
}

// call runs f with an argument chosen for each parameter's type, and returns its
// result: what it wrote or handled if it took an output, or else its first value.
func call(t *testing.T, f any) any {
	t.Helper()
	in := &inputs{t: t, sent: make(chan struct{})}
	for i := range 1500 {
		in.items = append(in.items, i%300)
	}
	var args []reflect.Value
	for param := range reflect.TypeOf(f).Ins() {
		args = append(args, reflect.ValueOf(in.argument(param)))
	}
	results := reflect.ValueOf(f).Call(args)
	for _, result := range results {
		if err, failed := result.Interface().(error); failed {
			t.Fatalf("%s: %v", nameOf(f), err)
		}
	}
	if in.output != nil {
		return in.output()
	}
	return results[0].Interface()
}

// inputs offers the same items in each shape that an example takes.
type inputs struct {
	t      *testing.T
	items  []int
	sent   chan struct{} // closed once a channel has delivered every item
	output func() any
}

func (in *inputs) argument(param reflect.Type) any {
	switch param {
	case reflect.TypeFor[context.Context]():
		return in.t.Context()
	case reflect.TypeFor[int]():
		return len(in.items)
	case reflect.TypeFor[[]int]():
		return in.items
	case reflect.TypeFor[[][]int]():
		return slices.Collect(slices.Chunk(in.items, 200))
	case reflect.TypeFor[[]string]():
		return in.lines()
	case reflect.TypeFor[<-chan int]():
		return in.channel()
	case reflect.TypeFor[<-chan struct{}]():
		return in.sent
	case reflect.TypeFor[*inbox]():
		return in.inbox()
	case reflect.TypeFor[*os.File]():
		return in.file()
	case reflect.TypeFor[func(int)]():
		var sum atomic.Int64
		in.output = func() any { return sum.Load() }
		return func(item int) { sum.Add(int64(item)) }
	}
	in.t.Fatalf("no argument of type %v", param)
	return nil
}

func (in *inputs) lines() (lines []string) {
	for _, item := range in.items {
		lines = append(lines, strconv.Itoa(item)+"\n")
	}
	return lines
}

func (in *inputs) channel() chan int {
	c := make(chan int)
	go func() {
		for _, item := range in.items {
			c <- item
		}
		close(in.sent)
		close(c)
	}()
	return c
}

func (in *inputs) inbox() *inbox {
	box := &inbox{changed: make(chan struct{}, 1)}
	go func() {
		for _, item := range in.items {
			box.update(func() { box.items = append(box.items, item) })
		}
		box.update(func() { box.closed = true })
	}()
	return box
}

func (in *inputs) file() *os.File {
	file, err := os.Create(filepath.Join(in.t.TempDir(), "out"))
	if err != nil {
		in.t.Fatal(err)
	}
	in.output = func() any {
		file.Close()
		written, _ := os.ReadFile(file.Name())
		return string(written)
	}
	return file
}
