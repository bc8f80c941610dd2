package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/schedtax/schedtax/internal/report"
)

const samplesDir = "../../../shared/samples"

// reportOn runs report with stdin, and returns both forms of its result.
func reportOn(t *testing.T, stdin []byte, paths ...string) (r report.Report, text string) {
	t.Helper()
	var stdout, stderr strings.Builder
	if code := Main(append([]string{"report", "--json", "-"}, paths...), bytes.NewReader(stdin), &stdout, &stderr); code != exitOK {
		t.Fatalf("report %s: exit %d: %s", paths, code, &stderr)
	}
	if err := json.Unmarshal([]byte(stdout.String()), &r); err != nil {
		t.Fatal(err)
	}
	return r, stderr.String()
}

func sample(t *testing.T, name string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("the samples take seconds")
	}
	path := filepath.Join(samplesDir, name)
	if _, err := os.Stat(path); err != nil {
		t.Skip("the third-party samples are absent")
	}
	return path
}

func TestReportOnALog(t *testing.T) {
	var log []byte
	for i := range 7 {
		log = fmt.Appendf(log, "SCHED %dms: gomaxprocs=2 idleprocs=0 threads=5 spinningthreads=0 idlethreads=1 runqueue=%d [0 0]\n", 1000*i, 10*i)
	}
	r, text := reportOn(t, log, "-")
	if r.SchedTrace.Records != 7 || r.Verdict != report.InsufficientEvidence || r.Tax != nil || r.CPUSeconds != nil || len(r.Next) == 0 {
		t.Errorf("got %+v", r)
	}
	for _, want := range []string{"7 records over 6 s", "more work than Ps", "queued    ▂▃▅▆▇█  0 to 60"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestReportOnAGoroutineProfile(t *testing.T) {
	var profile bytes.Buffer
	if err := pprof.Lookup("goroutine").WriteTo(&profile, 0); err != nil {
		t.Fatal(err)
	}
	if r, text := reportOn(t, profile.Bytes(), "-"); r.Verdict != report.InsufficientEvidence || !strings.Contains(text, "the most at one line of yours") {
		t.Errorf("got:\n%s", text)
	}
}

func TestReportUsage(t *testing.T) {
	expectRun(t, "report", exitUsage, "name a file")
	expectRun(t, "report - -", exitUsage, "only once")
	expectRun(t, "report absent.pprof", exitError, "cannot read absent.pprof")
}

func TestSampleProfiles(t *testing.T) {
	for name, want := range map[string]struct {
		seconds float64
		os      string
	}{
		"mtg-go1.26-linux": {29.29, "linux"}, "message-broker-darwin": {588.52, "darwin"}, "workpool-2020-darwin": {5.71, "darwin"},
		"httpclient-2022-linux": {8.56, "linux"}, "pomai-cache-windows": {38.10, "windows"}, "election-agent-go1.21-linux": {82.34, "linux"},
		"gommoserv-idle-linux": {0.25, "linux"}, "cs-cpubound-linux": {4.5, "linux"},
	} {
		r, _ := reportOn(t, nil, sample(t, "profiles/"+name+".pprof"))
		if math.Abs(r.Profile.CPUSeconds-want.seconds) > 0.005 || r.Program.OS != want.os || r.Profile.Inflated || r.Tax == nil || len(r.Next) == 0 {
			t.Errorf("%s: got %+v of %+v", name, r.Profile, r.Program)
		}
		if name == "cs-cpubound-linux" && len(r.Findings) > 0 || name == "gommoserv-idle-linux" && r.Verdict != report.InsufficientEvidence {
			t.Errorf("%s: got %s with %d findings", name, r.Verdict, len(r.Findings))
		}
	}
	expectRun(t, "report "+sample(t, "profiles/ctrace-2017-unsymbolized.pprof"), exitError, "ctrace-2017", "no symbols")
}

func TestSampleTraces(t *testing.T) {
	for name, want := range map[string][3]int64{ // events, goroutines, blocks
		"life-v1.11-windows": {65676, 653, 15156}, "staticcheck-v1.19-linux": {314475, 1304, 15285}, "fgprof-v1.21-darwin": {5528, 200, 558},
		"parallel-v1.22-linux": {5749, 31, 460}, "life-v1.23-darwin": {38944, 651, 8835}, "json-test-v1.25-darwin": {23759, 624, 945},
		"flight-v1.26-windows": {2014, 38, 193},
	} {
		r, _ := reportOn(t, nil, sample(t, "traces/"+name+".trace"))
		if [3]int64{r.Trace.Events, r.Trace.Goroutines, r.Trace.Blocks} != want || r.Tax != nil || r.Verdict != report.InsufficientEvidence {
			t.Errorf("%s: got %s, %+v", name, r.Verdict, r.Trace)
		}
	}
}

func TestCutSampleTrace(t *testing.T) {
	whole, err := os.ReadFile(sample(t, "traces/parallel-v1.22-linux.trace"))
	if err != nil {
		t.Fatal(err)
	}
	if r, text := reportOn(t, whole[:len(whole)/2], "-"); r.Trace.Events < 1000 || !strings.Contains(text, "cut short") {
		t.Errorf("got:\n%s", text)
	}
}

func TestSampleLogs(t *testing.T) {
	for name, want := range map[string][2]int{ // records, processes
		"go1.2-layout": {3, 1}, "go1.4-layout-cut-short": {15, 1}, "go1.12-layout-detail": {1, 1}, "go1.20-layout-go-run-mixed": {12, 2}, "go1.25-layout": {7, 1},
	} {
		r, _ := reportOn(t, nil, sample(t, "schedtrace/"+name+".log"))
		if [2]int{int(r.SchedTrace.Records), len(r.SchedTrace.Processes)} != want {
			t.Errorf("%s: got %+v", name, r.SchedTrace)
		}
	}
}

func TestAFatalErrorHasNoEscapes(t *testing.T) {
	var stderr strings.Builder
	if Main([]string{"report", "a\x1b[2Jb"}, nil, &stderr, &stderr); !strings.Contains(stderr.String(), "cannot read a\ufffd[2Jb") {
		t.Errorf("got %q", &stderr)
	}
}

func TestACaptureThatCannotBeSavedIsKept(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("there is no full device")
	}
	t.Setenv("TMPDIR", t.TempDir())
	log := strings.NewReader("SCHED 0ms: gomaxprocs=1 idleprocs=0 threads=2 idlethreads=0 runqueue=0 [0]")
	var out strings.Builder
	code := Main([]string{"report", "--save", "/dev/full", "-"}, log, &out, &out)
	_, kept, _ := strings.Cut(out.String(), "it is kept in ")
	if r, _ := reportOn(t, nil, strings.TrimSuffix(kept, " instead\n")); code != exitError || r.SchedTrace.Records != 1 {
		t.Errorf("exit %d: %s", code, &out)
	}
}
