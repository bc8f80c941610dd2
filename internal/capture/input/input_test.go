package input

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/schedtax/schedtax/internal/capture"
)

const (
	logText   = "SCHED 0ms: gomaxprocs=1 idleprocs=0 threads=2 idlethreads=0 runqueue=0 [0]\n"
	traceText = "go 1.26 trace\x00\x00\x00events"
)

// Writes to a bytes.Buffer cannot fail, so these helpers ignore their errors.

func profileOf(sampleType string, taken int64) string {
	var b bytes.Buffer
	_ = (&profile.Profile{SampleType: []*profile.ValueType{{Type: sampleType, Unit: "count"}}, TimeNanos: taken}).WriteUncompressed(&b)
	return b.String()
}

func gzipped(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, content)
	w.Close()
	return b.String()
}

func captureOf(name string, cpu time.Duration) string {
	var b bytes.Buffer
	_ = capture.Write(&b, &capture.Capture{
		Program: capture.Program{Origin: capture.FromRun, Name: name, Usage: &capture.Usage{User: cpu}},
		Windows: []capture.Window{{Kind: capture.Trace, Name: "trace 1", Data: capture.BytesData([]byte(traceText))}},
	})
	return b.String()
}

// inFolder writes the files, and makes their folder the working one.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func mustOpen(t *testing.T, stdin string, paths ...string) *capture.Capture {
	t.Helper()
	in, err := Open(paths, strings.NewReader(stdin))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(in.Close)
	return in.Capture
}

func names(c *capture.Capture) (list []string) {
	for _, w := range c.Windows {
		list = append(list, filepath.ToSlash(w.Name))
	}
	return list
}

func TestFormatsAreToldByContent(t *testing.T) {
	lateLog := strings.Repeat("starting up\n", 10_000) + logText
	for _, c := range []struct {
		content, data string
		kind          capture.Kind
	}{
		{traceText, traceText, capture.Trace},
		{lateLog, lateLog, capture.SchedTrace},
		{"\n" + logText, "\n" + logText, capture.SchedTrace}, // a newline is also a profile's first byte
		{profileOf("cpu", 1), profileOf("cpu", 1), capture.CPUProfile},
		{profileOf("inuse_space", 1), profileOf("inuse_space", 1), capture.HeapProfile},
		{profileOf("goroutine", 1), profileOf("goroutine", 1), capture.GoroutineProfile},
		{captureOf("app", 0), traceText, capture.Trace},
	} {
		for _, content := range []string{c.content, gzipped(c.content), gzipped(gzipped(c.content))} {
			inFolder(t, map[string]string{"file.txt": content})
			for _, path := range []string{"file.txt", ".", Stdin} {
				w := mustOpen(t, content, path).Windows[0]
				for range 2 {
					if data, err := readFrom(w.Data, io.ReadAll); w.Kind != c.kind || err != nil || string(data) != c.data {
						t.Errorf("%s from %s: got %s, %d bytes, %v", c.kind, path, w.Kind, len(data), err)
					}
				}
			}
		}
	}
}

func TestUnusableFilesAreExplained(t *testing.T) {
	var tarred, zipped bytes.Buffer
	_ = tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: "sched.log"})
	z := zip.NewWriter(&zipped)
	_, _ = z.Create("cpu.pprof")
	z.Close()
	cpu := gzipped(profileOf("cpu", 1))
	for content, want := range map[string]string{
		"":                                "it is empty",
		gzipped(""):                       "it is empty",
		" \r\n":                           "it is empty",
		"hello\n":                         "no SCHED record",
		"\x00\x01\x02\xff":                "format is unknown",
		"\x1f\x8bnot gzip at all":         "gzip data is corrupt",
		cpu[:len(cpu)/2]:                  "cut short or corrupt",
		profileOf("delay", 1):             `a profile of "delay"`,
		captureOf("app", 0)[:100]:         "cut short or corrupt",
		zipped.String():                   "unpack it",
		tarred.String() + logText:         "tar archive",
		"\x7fELF" + logText:               "it is a program",
		"\x28\xb5\x2f\xfd":                "other than gzip",
		"\xff\xfe\x1f\x00\x39\x20":        "PowerShell",
		"<!DOCTYPE html>":                 "HTML page",
		"Could not enable CPU profiling":  "server's error message",
		"goroutine 1 [running]:\nmain()":  "cut short",
		"oops\ngoroutine 1 [running]:\n":  "cut what comes before",
		"--- mutex:\ncycles/second=1\n":   "says nothing of CPU",
		"{\n \"schema\": 1, \"verdict\":": "JSON report",
	} {
		inFolder(t, map[string]string{"file": content})
		if _, err := Open([]string{"file"}, nil); err == nil || !strings.HasPrefix(err.Error(), "file: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", content, err, want)
		}
	}
	for path, want := range map[string]string{
		"absent": "cannot read absent", t.TempDir(): "holds no files",
		"http://me:hunter2@api/debug/pprof": "schedtax attach", "me:hunter2@api": "schedtax attach", "api:6060/?token=hunter2": "schedtax attach",
	} {
		if _, err := Open([]string{path}, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestAProfileInTextFormIsConverted(t *testing.T) {
	const dump = "goroutine 1 [select] {label: from Go 1.27}:\nmain.main()\n\t/app/main.go:9 +0x1d\n"
	for _, content := range []string{dump, gzipped(dump)} {
		w := mustOpen(t, content, Stdin).Windows[0]
		if p, err := readFrom(w.Data, profile.Parse); err != nil || w.Kind != capture.GoroutineProfile || len(p.Sample) != 1 {
			t.Errorf("got %s, %v, %v", w.Kind, p, err)
		}
	}
}

func TestCutGzipGivesItsWholePart(t *testing.T) {
	packed := gzipped(strings.Repeat(logText, 100_000))
	data, err := readFrom(mustOpen(t, packed[:len(packed)/2], Stdin).Windows[0].Data, io.ReadAll)
	if err != nil || len(data) < 40_000*len(logText) {
		t.Errorf("got %d bytes, %v", len(data), err)
	}
}

func TestLimits(t *testing.T) {
	small := limit{1 << 20, "a log", "shorten it"}
	data := capture.BytesData(make([]byte, small.bytes+1))
	if _, err := small.apply(data); err == nil || !strings.Contains(err.Error(), "over 1 MiB") {
		t.Errorf("a known size gave %v", err)
	}
	data.Size = 0
	data, err := small.apply(data)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := readFrom(data, io.ReadAll); err == nil || !strings.Contains(err.Error(), "shorten it") {
		t.Errorf("an unknown size gave %v", err)
	}
	if limitFor(capture.Trace, []byte("go 1.21 trace")) != oldTraceLimit || limitFor(capture.Trace, []byte("go 1.22 trace")) != traceLimit {
		t.Error("traces from Go 1.22 on, and only those, are streamed")
	}
}

func TestFolders(t *testing.T) {
	inFolder(t, map[string]string{
		"app/cpu": profileOf("cpu", 0), "app/notes.txt": "hello", "app/.hidden": "", "app/testdata/trace": traceText,
		"fleet/a/trace": traceText, "fleet/b/trace": traceText,
	})
	c := mustOpen(t, "", "app", filepath.Join("app", "cpu"))
	if !slices.Equal(names(c), []string{"app/cpu"}) || len(c.Warnings) != 2 {
		t.Errorf("got %q and warnings %q", names(c), c.Warnings)
	}
	if got := names(mustOpen(t, "", "fleet")); !slices.Equal(got, []string{"fleet/a/trace", "fleet/b/trace"}) {
		t.Errorf("got %q", got)
	}
}

func TestACopyOrAnExportDoesNotCountAgain(t *testing.T) {
	var export bytes.Buffer
	_ = (&profile.Profile{SampleType: []*profile.ValueType{{Type: "cpu"}}, Comments: []string{"schedtax: moved"}}).Write(&export)
	inFolder(t, map[string]string{"cpu": profileOf("cpu", 1), "cpu.gz": gzipped(profileOf("cpu", 1)), "tax": export.String()})
	if c := mustOpen(t, "", "."); !slices.Equal(names(c), []string{"cpu"}) || len(c.Warnings) != 2 || !c.Windows[0].Optional {
		t.Errorf("got %q and warnings %q", names(c), c.Warnings)
	}
}

func TestProfilesAreOrderedByTime(t *testing.T) {
	inFolder(t, map[string]string{"after": profileOf("goroutine", 2), "before": profileOf("goroutine", 1)})
	if got := names(mustOpen(t, "", ".")); !slices.Equal(got, []string{"before", "after"}) {
		t.Errorf("got %q", got)
	}
}

func TestCapturesAreCombined(t *testing.T) {
	inFolder(t, map[string]string{"a": captureOf("app", time.Second), "b": captureOf("app", 2*time.Second), "other": captureOf("tool", 0), "cpu": profileOf("cpu", 0)})
	c := mustOpen(t, "", "a", "b")
	if c.Program.Usage.CPU() != 3*time.Second || c.Windows[0].Replica != "a" || c.Windows[1].Replica != "b" || len(c.Warnings) > 0 {
		t.Errorf("got %+v", c)
	}
	if c := mustOpen(t, "", "a", "other"); len(c.Warnings) != 1 {
		t.Errorf("two programs gave warnings %q", c.Warnings)
	}
	if c := mustOpen(t, "", "a", "cpu"); c.Program.Usage != nil || len(c.Windows) != 2 {
		t.Errorf("a capture and a profile gave %+v", c)
	}
}

func FuzzOpen(f *testing.F) {
	for _, seed := range []string{logText, traceText, profileOf("cpu", 1), gzipped(logText), captureOf("app", 0)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		in, err := Open([]string{Stdin}, strings.NewReader(content))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "standard input: ") {
				t.Errorf("%q does not name its file", err)
			}
			return
		}
		defer in.Close()
		for _, w := range in.Capture.Windows {
			if _, err := readHead(w.Data); err != nil {
				t.Errorf("an accepted window cannot be read: %v", err)
			}
		}
	})
}
