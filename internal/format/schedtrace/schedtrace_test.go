package schedtrace

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/schedtax/schedtax/internal/report"
)

func summarize(log string) (*report.SchedTrace, []string, error) {
	var logs Logs
	err := logs.Read("sched.log", strings.NewReader(log))
	summary, warnings := logs.Summary()
	return summary, warnings, err
}

func mustSummarize(t *testing.T, log string) *report.SchedTrace {
	t.Helper()
	summary, _, err := summarize(log)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func line(ms, procs, idle, threads, spinning, queued int) string {
	return fmt.Sprintf("SCHED %dms: gomaxprocs=%d idleprocs=%d threads=%d spinningthreads=%d needspinning=0 idlethreads=1 runqueue=%d [ %s] schedticks=[ %[7]s]\n",
		ms, procs, idle, threads, spinning, queued, strings.Repeat("1 ", procs))
}

func cleanLog() string {
	var log strings.Builder
	for i := range 9 {
		log.WriteString(line(i*1003, 4, i%3, 7+i/4, i%2, i*11))
	}
	return log.String()
}

func TestLayouts(t *testing.T) {
	const head = "SCHED 1004ms: gomaxprocs=2 idleprocs=1 threads=9 "
	for name, log := range map[string]string{
		"1.2":    head + "idlethreads=4 runqueue=8 [3 4]",
		"1.4":    head + "spinningthreads=0 idlethreads=4 runqueue=8 [3 4]",
		"1.20":   head + "spinningthreads=0 needspinning=1 idlethreads=4 runqueue=8 [3 4]",
		"1.25":   head + "spinningthreads=0 needspinning=1 idlethreads=4 runqueue=8 [ 3 4 ] schedticks=[ 38 39 ]",
		"future": head + "spinningthreads=0 newcount=77 idlethreads=4 runqueue=8 [ 3 4 ]",
		"1.2 detail": head + "idlethreads=4 runqueue=8 gcwaiting=0 nmidlelocked=0 nmspinning=0 stopwait=0 sysmonwait=0\n" +
			"  P0: status=1 schedtick=2 syscalltick=0 m=3 runqsize=3/128 gfreecnt=0\n  P1: status=0 schedtick=2 syscalltick=0 m=-1 runqsize=4/128 gfreecnt=0\n",
		"1.26 detail": detailLog,
	} {
		t.Run(name, func(t *testing.T) {
			got := mustSummarize(t, log)
			want := []report.SchedPoint{{GOMAXPROCS: 2, IdleProcs: 1, Threads: 9, GlobalQueue: 8, LocalQueues: 7}}
			if got.Records != 1 || !slices.Equal(got.Processes[0].Series, want) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

const detailLog = `SCHED 1004ms: gomaxprocs=2 idleprocs=1 threads=9 spinningthreads=0 needspinning=0 idlethreads=4 runqueue=8 gcwaiting=false nmidlelocked=0 stopwait=0 sysmonwait=false
  P0: status=1 schedtick=2 syscalltick=0 m=3 runqsize=3 gfreecnt=0 timerslen=0
  P1: status=0 schedtick=2 syscalltick=0 m=nil runqsize=4 gfreecnt=0 timerslen=1
  M3: p=0 curg=1 mallocing=0 throwing=0 preemptoff=write heap dump locks=0 dying=0 spinning=false blocked=false lockedg=nil
  G1: status=2() m=3 lockedm=nil
  G2: status=4(select (no cases)) m=nil lockedm=nil
  G3: status=4100(select (no cases)) m=nil lockedm=nil
  G4: status=3() m=2 lockedm=nil
  G5: status=6() m=nil lockedm=nil
`

func TestSentences(t *testing.T) {
	repeated := func(idle, threads, spinning, queued int) (log string) {
		for i := 1; i <= 6; i++ {
			log += line(i*1000, 2, idle, threads, spinning, queued)
		}
		return log
	}
	for _, c := range []struct{ log, want string }{
		{detailLog, `Goroutines numbered 4 at most, with 2 waiting on "select (no cases)", 1 in system calls.`},
		{detailLog, "too few to show a pattern"},
		{cleanLog(), "1.1 were idle on average; every P was busy in 2 of 8 readings"},
		{cleanLog(), "the queues grew from about 20 to 86"},
		{repeated(0, 5, 0, 50), "more work than Ps"},
		{repeated(1, 5, 1, 0), "Frequent spinning"},
		{repeated(2, 5, 0, 0), "nearly idle"},
		{repeated(1, 90, 0, 0), "90 threads, far more than Ps"},
	} {
		if got := strings.Join(mustSummarize(t, c.log).Processes[0].Summary, "\n"); !strings.Contains(got, c.want) {
			t.Errorf("want %q in:\n%s", c.want, got)
		}
	}
}

func perLine(change func(i int, line string) string) func(string) string {
	return func(log string) string {
		lines := strings.Split(strings.TrimSuffix(log, "\n"), "\n")
		for i := range lines {
			lines[i] = change(i, lines[i])
		}
		return strings.Join(lines, "\n") + "\n"
	}
}

func prefixed(format string) func(string) string {
	return perLine(func(i int, line string) string { return fmt.Sprintf(format, i) + line })
}

func quoted(text string) string {
	b, _ := json.Marshal(text)
	return string(b)
}

func asUTF16(log string, bigEndian bool) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(log, "\n", "\r\n"))) {
		pair := []byte{byte(unit), byte(unit >> 8)}
		if bigEndian {
			slices.Reverse(pair)
		}
		out = append(out, pair...)
	}
	return string(out)
}

var messyForms = map[string]func(string) string{
	"CRLF":                strings.NewReplacer("\n", "\r\n").Replace,
	"CR":                  strings.NewReplacer("\n", "\r").Replace,
	"BOM":                 func(log string) string { return "\ufeff" + log },
	"UTF-16 LE":           func(log string) string { return asUTF16(log, false) },
	"UTF-16 BE":           func(log string) string { return asUTF16(log, true) },
	"colour":              strings.NewReplacer("SCHED", "\x1b[1;31mSCHED\x1b[0m", "=", "\x1b[2m=\x1b[0m").Replace,
	"tabs":                strings.NewReplacer(" ", "\t").Replace,
	"no-break":            strings.NewReplacer(" ", "\u00a0").Replace,
	"two spaces":          strings.NewReplacer(" ", "  ").Replace,
	"indented":            perLine(func(_ int, line string) string { return "    " + line }),
	"compose":             prefixed("web-1  | 2026-03-01T10:00:%02d.000000001Z "),
	"kubectl":             prefixed("[pod/web-5d8f/app] 2026-03-01T10:00:%02dZ "),
	"stern":               prefixed("web-5d8f app 2026-03-01T10:00:%02dZ "),
	"stern, with no time": perLine(func(_ int, line string) string { return "web-5d8f app " + line }),
	"CRI":                 prefixed("2026-03-01T10:00:%02d.5Z stderr F "),
	"journald":            prefixed("Mar 01 10:00:%02d host web[812]: "),
	"docker JSON": perLine(func(_ int, line string) string {
		return `{"log":` + quoted(line+"\n") + `,"stream":"stderr","time":"2026-03-01T10:00:00Z"}`
	}),
	"JSON in JSON": perLine(func(_ int, line string) string {
		return `{"log":` + quoted(`{"msg":`+strings.ReplaceAll(quoted(line), "=", `\u003d`)+`}`) + `}`
	}),
	"one JSON string": func(log string) string { return `{"output":` + quoted(log) + `}` },
	"program output": perLine(func(i int, line string) string {
		return fmt.Sprintf("%d jobs SCHED soon, threads=3\nworking...%s", i, line)
	}),
	"long line": func(log string) string { return strings.Repeat("x", 1<<20+1000) + log },
	"PowerShell": perLine(func(_ int, line string) string {
		return strings.Replace(line, " idlethreads", " \nidlethreads", 1) + "\n + CategoryInfo : NotSpecified: (SCHED 0ms: goma...0 0]:String) [], RemoteException"
	}),
}

func TestMessyLogsReadLikeCleanOnes(t *testing.T) {
	for _, log := range []string{cleanLog(), detailLog} {
		want := mustSummarize(t, log)
		for name, change := range messyForms {
			got, warnings, err := summarize(change(log))
			if err != nil || len(warnings) > 0 || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, %q, %v\nwant %+v", name, got, warnings, err, want)
			}
		}
	}
}

func TestExportsReadLikeCleanLogs(t *testing.T) {
	lines := slices.Collect(strings.Lines(cleanLog()))
	slices.Reverse(lines)
	twice := perLine(func(_ int, line string) string {
		return `{"message":` + quoted(line) + `,"original":` + quoted(line) + `}`
	})
	for name, log := range map[string]string{"newest first": strings.Join(lines, ""), "stored twice": twice(cleanLog())} {
		if got := mustSummarize(t, log); !reflect.DeepEqual(got, mustSummarize(t, cleanLog())) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestOutputBetweenAnyTwoPieces(t *testing.T) {
	pieces := regexp.MustCompile(`\d+|\D+`).FindAllString(cleanLog(), -1)
	others := []string{"2026/03/01 10:00:00 served 17 requests\n", "level=info n=5\n", `{"msg":"hello","n":5}` + "\n", "[GIN] 200 | ok\n"}
	want := mustSummarize(t, cleanLog())
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var log strings.Builder
		for _, piece := range pieces {
			log.WriteString(piece)
			if random.IntN(8) == 0 {
				log.WriteString(others[random.IntN(len(others))])
			}
		}
		if got := mustSummarize(t, log.String()); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %+v from\n%s", seed, got, &log)
		}
	}
}

func TestCutLastLineIsCountedButNotUsed(t *testing.T) {
	want := mustSummarize(t, cleanLog())
	last := line(9027, 4, 0, 9, 0, 4871)
	for end := strings.Index(last, "=") + 1; end <= strings.Index(last, "]"); end++ {
		got, warnings, err := summarize(cleanLog() + last[:end])
		if err != nil || got.Records != want.Records+1 || len(warnings) != 1 || !reflect.DeepEqual(got.Processes, want.Processes) {
			t.Fatalf("cut at %q: got %+v, %q, %v", last[:end], got, warnings, err)
		}
	}
}

func TestProcessesAreToldApart(t *testing.T) {
	for name, c := range map[string]struct {
		tick func(i int) string
		want []float64 // each process's mean of idle Ps
	}{
		"go run": {func(i int) string { return line(i*1003, 4, 4, 20, 0, 0) + line(i*1003+min(i, 2), 4, 1, 6, 0, 0) }, []float64{1, 4}},
		"offset": {func(i int) string { return line(3000+i*1001, 2, 2, 5, 0, 0) + line(90500+i*1001, 8, 1, 12, 0, 0) }, []float64{1, 2}},
		"prefixed twins": {func(i int) string {
			a, b := "a-1 | "+line(i*1000, 4, 3, 6, 0, 0), "b-1 | "+line(i*1000, 4, 0, 6, 0, 0)
			return []string{a + b, b + a}[i%2]
		}, []float64{0, 3}},
		"restart":            {func(i int) string { return line(i%5*1000, 4, 1+i/5, 6, 0, 0) }, []float64{1, 2}},
		"hole":               {func(i int) string { return line(i*1000+i/5*3_600_000, 4, 1, 6, 0, 0) }, []float64{1}},
		"GOMAXPROCS changes": {func(i int) string { return line(i*1000, 2+i, 1, 6+i, 0, 0) }, []float64{1}},
		"compilers":          {func(i int) string { return line(i*1000, 4, 1, 9, 0, 0) + line(0, 4, 3, 3, 0, 0) }, []float64{1}},
	} {
		var log strings.Builder
		for i := range 10 {
			log.WriteString(c.tick(i))
		}
		var got []float64
		for _, p := range mustSummarize(t, log.String()).Processes {
			got = append(got, p.MeanIdleProcs)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestLongSeriesIsAveraged(t *testing.T) {
	var log strings.Builder
	for i := range 3 * report.MaxSchedPoints {
		log.WriteString(line(100+i*100, 2, i%3, 5, 0, 0))
	}
	points := mustSummarize(t, log.String()).Processes[0].Series
	if len(points) != report.MaxSchedPoints || points[7].IdleProcs != 1 {
		t.Errorf("got %d points, the eighth %+v", len(points), points[7])
	}
}

func TestNoWholeRecordIsAnError(t *testing.T) {
	for _, log := range []string{"", "SCHED 0ms: means the time since the start", "SCHED 0ms: gomaxprocs=4 idle", line(0, 2, 3, 5, 0, 0)} {
		if _, _, err := summarize(log); err == nil || !strings.Contains(err.Error(), "no whole SCHED record") {
			t.Errorf("%q: got %v", log, err)
		}
	}
}

func FuzzSummarize(f *testing.F) {
	f.Add(cleanLog())
	f.Add(detailLog)
	for _, name := range []string{"docker JSON", "compose", "colour", "PowerShell"} {
		f.Add(messyForms[name](detailLog))
	}
	f.Fuzz(func(t *testing.T, log string) {
		summary, _, err := summarize(log)
		if err != nil {
			return
		}
		if _, err := json.Marshal(summary); err != nil {
			t.Error(err)
		}
		for _, p := range summary.Processes {
			if p.Seconds < 0 || p.Records > summary.Records || p.MeanQueued < 0 || len(p.Summary) == 0 {
				t.Errorf("impossible process %+v", p)
			}
		}
	})
}
