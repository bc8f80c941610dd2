package input

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"maps"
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
	cpu := gzipped(profileOf("cpu", 1))
	for content, want := range map[string]string{
		"":                        "it is empty",
		gzipped(""):               "it is empty",
		" \r\n":                   "it is empty",
		"hello\n":                 "no SCHED record",
		"\x00\x01\x02\xff":        "format is unknown",
		"\x1f\x8bnot gzip at all": "gzip data is corrupt",
		cpu[:len(cpu)/2]:          "cut short or corrupt",
		profileOf("delay", 1):     `a profile of "delay"`,
		captureOf("app", 0)[:100]: "cut short or corrupt",
		"Type: cpu\nShowing nodes accounting for 1s, 99% of 1s total\n":                  "bring the profile that pprof was given",
		"File: a\n-----------+-------------------------------------------------------\n": "go tool pprof printed",
		"runtime.mcall 2\nmain.main;main.work;runtime.chansend 17\n":                     "folded stacks",
		"main.main;main.(*T).work 17\r\nmain.main 2\r\n":                                 "folded stacks",
		"Total: 1s\nROUTINE ======================== main.f in /f.go\n":                  "go tool pprof printed",
		"PeriodType: cpu nanoseconds\nPeriod: 10000000\n":                                "go tool pprof printed",
		"\x7fELF" + logText:               "it is a program",
		"\x28\xb5\x2f\xfd":                "other than gzip",
		"\xff\xfe\x1f\x00\x39\x20":        "PowerShell",
		"<!DOCTYPE html>":                 "HTML page",
		"Could not enable CPU profiling":  "server's error message",
		"goroutine 1 [running]:\nmain()":  "cut short",
		"oops\ngoroutine 1 [running]:\n":  "cut short",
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
	if !errors.Is(err, io.ErrUnexpectedEOF) || len(data) < 40_000*len(logText) {
		t.Errorf("got %d bytes, %v", len(data), err)
	}
}

func archives(files map[string]string) (zipped, tarred string) {
	var zipBytes, tarBytes bytes.Buffer
	z, tw := zip.NewWriter(&zipBytes), tar.NewWriter(&tarBytes)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		w, _ := z.Create(name)
		_ = tw.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name]))})
		_, _ = io.WriteString(io.MultiWriter(w, tw), files[name])
	}
	z.Close()
	tw.Close()
	return zipBytes.String(), tarBytes.String()
}

func TestAnArchiveIsReadLikeAFolder(t *testing.T) {
	zipped, tarred := archives(map[string]string{
		"./debug/cpu": gzipped(profileOf("cpu", 1)), "debug/mutex": profileOf("delay", 1), "sched.log": logText, "__MACOSX/cpu": "", "debug/._cpu": "",
	})
	for _, content := range []string{zipped, tarred, gzipped(tarred)} {
		inFolder(t, map[string]string{"b": content, "cut": content[:len(content)/2+3]})
		c := mustOpen(t, "", "b")
		if !slices.Equal(names(c), []string{"b/sched.log", "b/./debug/cpu"}) || len(c.Warnings) != 1 || len(mustOpen(t, content, Stdin).Windows) != 2 {
			t.Fatalf("got %q and warnings %q", names(c), c.Warnings)
		}
		if data, err := readFrom(c.Windows[1].Data, io.ReadAll); string(data) != profileOf("cpu", 1) {
			t.Errorf("got %q, %v", data, err)
		}
		if _, err := Open([]string{"cut"}, nil); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("a cut archive gave %v", err)
		}
	}
}

func TestAnArchivePastTheLimitIsRefusedUnread(t *testing.T) {
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	_, _ = z.CreateRaw(&zip.FileHeader{Name: "log", UncompressedSize64: maxUnpacked + 1})
	z.Close()
	if _, err := Open([]string{Stdin}, &b); err == nil || !strings.Contains(err.Error(), "over 1 GiB") {
		t.Errorf("got %v", err)
	}
}

func TestANamedFileThatCannotBeUsedIsAWarning(t *testing.T) {
	inFolder(t, map[string]string{"cpu": profileOf("cpu", 1), "mutex": profileOf("delay", 1), "notes": "hello"})
	if c := mustOpen(t, "", "cpu", "mutex"); len(c.Windows) != 1 || len(c.Warnings) != 1 || !strings.HasPrefix(c.Warnings[0], "skipped mutex: ") {
		t.Errorf("got %q and warnings %q", names(c), c.Warnings)
	}
	for want, paths := range map[string][]string{"notes: it is text": {"mutex", "notes"}, "cannot read typo": {"cpu", "typo"}} {
		if _, err := Open(paths, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", paths, err)
		}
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
	if c := mustOpen(t, "", "."); !slices.Equal(names(c), []string{"cpu"}) || len(c.Warnings) != 2 {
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
			if !strings.Contains(err.Error(), "standard input") {
				t.Errorf("%q does not name its file", err)
			}
			return
		}
		defer in.Close()
		for _, w := range in.Capture.Windows {
			if _, err := w.Data.Open(); err != nil {
				t.Errorf("an accepted window cannot be read: %v", err)
			}
		}
	})
}
