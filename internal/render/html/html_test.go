package html

import (
	"fmt"
	"slices"
	"strings"
	"testing"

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

func TestPageSays(t *testing.T) {
	for name, test := range map[string]struct {
		report *report.Report
		want   []string
	}{
		"taxed": {specimen.Taxed(), []string{
			"2 changes could save about 60%", "Scheduler tax <b>60%</b>", "20% to 60% of CPU",
			`data-line="11">for {`, "data-line=\"12\">\tch &lt;- v", "Accepted in the source: timer-churn", "no CPU evidence to price it",
			"a timer", "33 <small>of 70</small>", "4 ms", "stolen 60", "<td>2</td><td>7%</td>",
		}},
		"healthy, with an empty story": {&report.Report{Verdict: report.Healthy, Tax: &report.Tax{WorkShare: 1}, Scheduler: &report.Story{}}, []string{
			"Nothing worth changing", "Useful work <b>100%</b>", "No goroutine waited",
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
			page := render(t, test.report)
			for _, want := range test.want {
				if !strings.Contains(page, want) {
					t.Errorf("the page lacks %q", want)
				}
			}
		})
	}
}

func TestFlameHangsTheSchedulerUnderItsLine(t *testing.T) {
	var got []string
	for _, f := range newFlame(specimen.Taxed()) {
		name := strings.ReplaceAll(f.Name, specimen.Markup, "")
		got = append(got, fmt.Sprintf("%s%s: %gs %s %d", strings.Repeat(" ", f.Depth), name, f.Seconds, f.Tone, f.Finding))
	}
	want := []string{
		"all CPU: 10s work 0",
		" main.main: 10s work 0",
		"  main.produce: 8s work 0",
		"   main.go:12  ch <- v // : 4s line 1",
		"    runtime.chansend: 3s estimated 1",
		"    runtime.chansend: 1s measured 1",
		"   main.parse: 3s work 0",
		"   runtime.gcAssistAlloc: 1s gc 0",
		"  main.count: 2s work 0",
		"   main.go:30  ch <- v // : 2s line 2",
		"    sync.(*Mutex).Lock: 2s measured 2",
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
	for _, f := range newFlame(r) {
		if f.Depth > len(path) {
			t.Fatalf("%s has lost its parent", f.Name)
		}
		if path = append(path[:f.Depth], &frame{Seconds: f.Seconds}); f.Depth > 0 {
			if path[f.Depth-1].Seconds -= f.Seconds; path[f.Depth-1].Seconds < -1e-6 {
				t.Fatalf("%s does not fit in its parent", f.Name)
			}
		}
	}
}

func TestSliversAreNotDrawnOnlyToBeLeftOut(t *testing.T) {
	r := &report.Report{}
	for i := range 3 * maxFrames {
		frames := append(slices.Repeat(callstack.Stack{{Func: fmt.Sprint("main.f", i)}}, 20), callstack.Frame{Func: "main.main"})
		r.Stacks = append(r.Stacks, report.Stack{Frames: frames, Seconds: 1, Category: report.Work})
	}
	if frames := newFlame(r); len(frames) != 2 || frames[1].Seconds != 3*maxFrames {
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
