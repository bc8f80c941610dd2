package profiles

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/schedtax/schedtax/internal/callstack"
)

const dumpText = `goroutine 31 [running]:
main.dump({0xc000010, 0x2}, 0x0?)
	C:/My Code/app/main.go:30 +0x1d
created by main.main in goroutine 1
	C:/My Code/app/main.go:8 +0x25

goroutine 1 gp=0xc000002380 m=nil [select, 5 minutes] {job: "a b"}:
main.main()
	C:/My Code/app/main.go:9 +0x1d fp=0xc1 sp=0xc0 pc=0x47

goroutine 7 [chan receive]:
example.com/pool.(*Pool[...]).wait(...)
	C:/My Code/pool/pool.go:12
created by example.com/pool.New[...] in goroutine 1
	C:/My Code/pool/pool.go:5 +0x25

goroutine 8 [chan receive]:
example.com/pool.(*Pool[...]).wait(...)
	C:/My Code/pool/pool.go:12
created by example.com/pool.New[...] in goroutine 1
	C:/My Code/pool/pool.go:5 +0x25
`

func at(function, file string, line int) callstack.Frame {
	return callstack.Frame{Func: function, File: "C:/My Code/" + file, Line: line}
}

var dumped = []GoroutineSample{
	{callstack.Stack{at("main.dump", "app/main.go", 30)}, 1, at("main.main", "app/main.go", 8)},
	{callstack.Stack{at("main.main", "app/main.go", 9)}, 1, callstack.Frame{}},
	{callstack.Stack{at("example.com/pool.(*Pool[...]).wait", "pool/pool.go", 12)}, 2, at("example.com/pool.New[...]", "pool/pool.go", 5)},
}

func readDumps(t *testing.T, text string) (dumps [][]GoroutineSample) {
	t.Helper()
	converted, err := FromText(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	for _, data := range converted {
		samples, _, err := new(Reader).ReadGoroutines(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		dumps = append(dumps, samples)
	}
	return dumps
}

func eachLine(text string, change func(string) string) (changed string) {
	for line := range strings.SplitSeq(text, "\n") {
		changed += change(line) + "\n"
	}
	return changed
}

func TestADumpReadsTheSameHoweverItWasSaved(t *testing.T) {
	quoted := func(line string) string {
		b, _ := json.Marshal(line)
		return string(b)
	}
	forms := asSaved(dumpText)
	forms["after a log"] = "starting\n2026/03/01 goroutine 4 [worker] is up\nSIGQUIT: quit\n\ngoroutine 0 gp=0x1 m=0 mp=0x2 [idle]:\nruntime.futex()\n\tsys.s:5 +0x2\n" + dumpText + "rax 0x0\n"
	forms["code fence"] = "It hangs:\n\n```go\n" + dumpText + "```\nSee main.go:3\n"
	forms["one message"] = "2026/03/01 10:00:00 stacks: " + dumpText
	forms["one JSON string"] = `{"level":"warn","stack":` + quoted(dumpText) + "}"
	forms["docker JSON"] = eachLine(dumpText, func(line string) string { return `{"log":` + quoted(line+"\n") + `,"stream":"stderr"}` })
	forms["stored twice"] = eachLine(dumpText, func(line string) string { return `{"a":` + quoted(line) + `,"b":` + quoted(line) + "}" })
	forms["other output"] = eachLine(dumpText, func(line string) string { return line + "\nserved /a in 3ms (cached)" })
	forms["CSV with a later column"] = eachLine(dumpText, func(line string) string {
		if strings.ContainsAny(line, `,"`) {
			line = `"` + strings.ReplaceAll(line, `"`, `""`) + `"`
		}
		return "2026-03-01 10:00:00.5," + line + ",ecs/web/1"
	})
	forms["rsyslog"] = eachLine(dumpText, func(line string) string {
		return "Mar  1 10:00:00 host app[7]: " + strings.ReplaceAll(line, "\t", "#011")
	})
	forms["after a recovered panic"] = "http: panic serving\ngoroutine 5 [running]:\nmain.h()\n\t/h.go:1 +0x1\npanic: again\n" + dumpText
	for _, prefix := range []string{"[pod/web-5d8f/app] 2026-03-01T10:00:00.5Z ", "Mar 01 10:00:00 host web[812]: ", "web-1  | ", "> ", "2026-03-01T10:00:00Z stderr F ", "1772359200,", "12-", "logs/api-1.log-12-"} {
		forms[prefix] = eachLine(dumpText, func(line string) string { return prefix + line })
	}
	for name, text := range forms {
		if got := readDumps(t, text); !reflect.DeepEqual(got, [][]GoroutineSample{dumped}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestTwoDumpsAreTwoMoments(t *testing.T) {
	for name, text := range map[string]string{
		"appended":           dumpText + dumpText,
		"by another handler": dumpText + "\n" + strings.Replace(dumpText, "goroutine 31", "goroutine 45", 1),
		"two pods":           eachLine(dumpText, func(line string) string { return "[pod/a/app] " + line + "\n[pod/b/app] " + line }),
	} {
		if got := readDumps(t, text); !reflect.DeepEqual(got, [][]GoroutineSample{dumped, dumped}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	counts := "goroutine profile: total 3\n3 @ 0x1\n#\t0x1\tmain.f+0x1\t/a/f.go:3\n"
	if got := readDumps(t, eachLine(counts+counts, func(line string) string { return "web-1 | " + line })); len(got) != 2 || got[1][0].Count != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestADumpWithItsNewestLineFirstIsRefused(t *testing.T) {
	lines := slices.Collect(strings.Lines(dumpText))
	slices.Reverse(lines)
	if _, err := FromText(strings.NewReader(strings.Join(lines, ""))); err == nil || !strings.Contains(err.Error(), "newest line first") {
		t.Errorf("got %v", err)
	}
}

func TestProfilesThatWouldFillTheMemoryAreRefused(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(make([]byte, maxBytes+1))
	w.Close()
	for _, data := range [][]byte{packed.Bytes(), bytes.Repeat([]byte("\x12\x00"), maxEntries+1)} {
		if _, _, err := Parse(bytes.NewReader(data)); !errors.Is(err, ErrTooLarge) {
			t.Errorf("got %v", err)
		}
	}
	// A few kilobytes can stand for millions of frames, as every call may have many inlined in it.
	function := &profile.Function{ID: 1, Name: "main.f"}
	location := &profile.Location{ID: 1, Line: slices.Repeat([]profile.Line{{Function: function}}, 5000)}
	var deep bytes.Buffer
	_ = (&profile.Profile{
		SampleType: []*profile.ValueType{{Type: "cpu"}}, Function: []*profile.Function{function}, Location: []*profile.Location{location},
		Sample: []*profile.Sample{{Value: []int64{1}, Location: slices.Repeat([]*profile.Location{location}, 5000)}},
	}).Write(&deep)
	var many bytes.Buffer
	_ = (&profile.Profile{
		SampleType: []*profile.ValueType{{Type: "cpu"}}, Sample: slices.Repeat([]*profile.Sample{{Value: []int64{1}}}, maxFrames/leastFrames+1),
	}).Write(&many)
	for _, data := range []*bytes.Buffer{&deep, &many} {
		if _, err := new(Reader).ReadCPU(data); !strings.Contains(fmt.Sprint(err), "million stack frames") {
			t.Errorf("got %v", err)
		}
	}
}
