package html

import (
	"fmt"
	stdhtml "html"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/render/html/specimen"
	"github.com/schedtax/schedtax/internal/report"
)

func render(t *testing.T, r *report.Report) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, r); err != nil {
		t.Fatal(err)
	}
	// The first is html/template's mark for a value that it refused.
	for _, flaw := range []string{"ZgotmplZ", "NaN", "+Inf", "<img"} {
		if strings.Contains(out.String(), flaw) {
			t.Errorf("the page contains %q", flaw)
		}
	}
	return out.String()
}

var tags = regexp.MustCompile(`(?s)<style.*?</style>|<script.*?</script>|<[^>]*>`)

// textOf returns a page as it is read: with no tags, and with single spaces.
func textOf(page string) string {
	return strings.Join(strings.Fields(stdhtml.UnescapeString(tags.ReplaceAllString(page, ""))), " ")
}

func healthy() *report.Report {
	top := &report.TopFunction{Location: report.Location{Func: "main.sum", Display: "main.go", Line: 4}, Share: 0.9}
	return &report.Report{
		Verdict:   report.Healthy,
		Program:   report.Program{Origin: "watch", Started: time.Date(2026, 5, 4, 3, 15, 0, 0, time.Local), WallSeconds: 60},
		Overhead:  &report.Overhead{OwnCode: 1, TopFunction: top},
		Scheduler: &report.Story{},
	}
}

func TestPageSays(t *testing.T) {
	for name, test := range map[string]struct {
		report *report.Report
		want   []string
	}{
		"taxed": {specimen.Taxed(), []string{
			"2 changes could save about 60%", "Scheduler 60% 0.9 cores", "System calls 5%", "Your code 25%",
			"captured 2026-05-04 12:00:00", "revision " + specimen.Markup, "on " + specimen.Markup,
			"40.0% of CPU now 0.6 cores", "15% to 45% of CPU", "10.0% was measured here, and 30.0% is estimated",
			"About 10% of CPU is expected to remain", "The saving is larger than the cost",
			"12 MB more memory GOGC=400", "From 1 s to 2 s after", "measure it, run " + specimen.Markup,
			"select in " + specimen.Markup + "/main.go:1230 and 3 more places finding 1", "No finding: " + specimen.Markup,
			"The largest part, 25% of CPU, is in main.produce",
			"for the 6.7 s in which wake-ups were watched, and are scaled up",
			"Accepted in the source: timer-churn", "no CPU evidence to price it", "a timer", "33 of 70", "4 ms", "stolen 60",
		}},
		"delayed": {specimen.Delayed(), []string{
			"no finding explains, up to 55 ms", "main.go:77, up to 40 ms 2", "A request waited 40 ms.",
			"30 ms at worst (inferred)", "p99 10 ms (inferred)", "up to 30 ms (inferred)", "A request waited 30 ms (inferred).",
		}},
		"healthy, watched, with an empty story": {healthy(), []string{
			"Nothing worth changing", "Your code 100%", "schedtax examined the scheduler", "(90%) in main.sum at main.go:4",
			"from 2026-05-04 03:15:00 to 03:16:00", "No goroutine waited",
		}},
		"log alone": {specimen.Log(), []string{
			"Not enough evidence to tell", "Ps in use", "/debug/pprof/profile", "/debug/pprof/trace",
		}},
		"log of one record": {&report.Report{SchedTrace: &report.SchedTrace{Processes: []report.SchedProcess{{Series: []report.SchedPoint{{}}}}}}, []string{
			"too few records to chart",
		}},
		"source not found": {&report.Report{Suspects: []report.Finding{{Location: report.Location{File: "a.go", Line: 3}}}}, []string{
			"--source DIR",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			page := textOf(render(t, test.report))
			for _, want := range test.want {
				if !strings.Contains(page, want) {
					t.Errorf("the page lacks %q", want)
				}
			}
		})
	}
}

func TestFlameHangsEachCategoryUnderItsLine(t *testing.T) {
	var got []string
	for _, f := range newFlame(specimen.Taxed()).Frames {
		name := strings.ReplaceAll(f.Name, specimen.Markup, "")
		figures := strings.Fields(fmt.Sprintf("%gs %s %s %s", f.Seconds, f.Tone, f.Evidence, f.Finding))
		got = append(got, strings.Repeat(" ", f.Depth)+name+": "+strings.Join(figures, " "))
	}
	want := []string{
		"all CPU: 10s work",
		" main.main: 10s work",
		"  main.produce: 7.5s work",
		"   main.go:12  ch <- v // : 4s line chatty-channel",
		"    runtime.chansend: 3s scheduler estimated chatty-channel",
		"    runtime.chansend: 1s scheduler chatty-channel",
		"   example.com/csv/v4.Parse: 2.5s work",
		"   main.go:12  ch <- v // : 1s line",
		"    runtime.gcAssistAlloc: 1s gc",
		"  main.count: 2.5s work",
		"   main.go:1230  ch <- v // : 2s line lock-contention",
		"    sync.(*Mutex).Lock: 2s scheduler lock-contention",
		"   main.go:1230  ch <- v // : 0.5s line",
		"    syscall.write: 0.5s syscall",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestHugeProfileMakesASmallPageWithNoOrphans(t *testing.T) {
	r := specimen.Huge()
	if size := len(render(t, r)); size > 3e6 {
		t.Errorf("the page has %d bytes", size)
	}
	var path []*frame
	for _, f := range newFlame(r).Frames {
		if f.Depth > len(path) {
			t.Fatalf("%s has lost its parent", f.Name)
		}
		path = append(path[:f.Depth], &frame{Seconds: f.Seconds})
		if f.Depth == 0 {
			continue
		}
		parent := path[f.Depth-1]
		parent.Seconds -= f.Seconds
		if parent.Seconds < -1e-6 {
			t.Fatalf("%s does not fit in its parent", f.Name)
		}
	}
}

func TestSliversAreNotDrawnOnlyToBeLeftOut(t *testing.T) {
	r := &report.Report{}
	for i := range 3 * maxFrames {
		frames := append(slices.Repeat(callstack.Stack{{Func: fmt.Sprint("main.f", i)}}, 20), callstack.Frame{Func: "main.main"})
		r.Stacks = append(r.Stacks, report.Stack{Frames: frames, Seconds: 1, Category: report.Work})
	}
	graph := newFlame(r)
	if frames := graph.Frames; !graph.IsCut || len(frames) != 2 || frames[1].Seconds != 3*maxFrames {
		t.Errorf("got %d frames, want only the root and main.main", len(frames))
	}
}

func TestWakeDiagramJoinsEndsAndWeighsByCount(t *testing.T) {
	a, b := report.Location{Func: "a"}, report.Location{Func: "b"}
	d := newWakeDiagram([]report.Wake{{From: a, To: b, Count: 1000}, {To: b, Cause: "timer", Count: 500}, {From: b, To: a, Count: 1}})
	if d.Priced || len(d.Wakers) != 2 || len(d.Woken) != 1 || len(d.Edges) != 2 {
		t.Fatalf("diagram = %+v", d)
	}
	if e := d.Edges[1]; e.Thickness != "12.0" || e.Out != "M0 75.0C50 75.0 50 50.0 100 50.0" {
		t.Errorf("second edge = %+v", e)
	}
}

func TestChartDrawsNothingBetweenTraces(t *testing.T) {
	line := timeline[float64]{points: []float64{1, 2, 4}, spans: []span{{0, 2}, {2, 4}, {6, 10}}}
	c := line.chart("", series[float64]{look: area, value: func(v float64) float64 { return v }})
	if want := "M0.0 100V75.0H200.0V50.0H400.0V100M600.0 100V0.0H1000.0V100"; c.Layers[0].Path != want {
		t.Errorf("path = %s, want %s", c.Layers[0].Path, want)
	}
}

func TestSentenceLeavesNamesAlone(t *testing.T) {
	for text, want := range map[string]string{"do less": "Do less", "if, then": "If, then", "sched.log is cut": "sched.log is cut", "schedtax ran": "schedtax ran", "": ""} {
		if got := sentence(text); got != want {
			t.Errorf("sentence(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestAFindingsTotalIncludesTheOwnCodeThatItOwns(t *testing.T) {
	r := specimen.Taxed()
	r.Overhead.OwnCodeFindingShares = map[string]float64{"lock-contention": 0.01}
	const want = "lock-contention This includes 1.0% in your own code. 21.0%"
	if !strings.Contains(textOf(render(t, r)), want) {
		t.Errorf("the page lacks %q", want)
	}
}

func TestTimeTicksAreRoundAndFew(t *testing.T) {
	for seconds, want := range map[float64]string{
		4:      "0 s, 1 s, 2 s, 3 s, 4 s",
		10.3:   "0 s, 5 s, 10 s",
		0.067:  "0 s, 20 ms, 40 ms, 60 ms",
		0.0009: "0 s, 200 µs, 400 µs, 600 µs, 800 µs",
	} {
		var labels []string
		for _, tick := range timeTicks(0, seconds) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, ", "); got != want {
			t.Errorf("%v s got the ticks %s, want %s", seconds, got, want)
		}
	}
}
