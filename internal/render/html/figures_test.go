package html

// These tests check, on real captures, that one thing has one figure in every output.

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/schedtax/schedtax/internal/analyze"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/render/jsonout"
	"github.com/schedtax/schedtax/internal/render/pprofout"
	"github.com/schedtax/schedtax/internal/report"
)

// The page writes tenths of a percent, and the export rounds to steps of 10 µs.
const tolerance = 0.0005

func TestOneFigure(t *testing.T) {
	names, err := filepath.Glob("../../analyze/testdata/*.schedtax")
	if err != nil || len(names) == 0 {
		t.Fatalf("found no captures: %v", err)
	}
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			r := analyzeFile(t, name)
			checkFindings(t, r)
			checkLines(t, r)
			checkCategories(t, r)
			checkHandOvers(t, r)
		})
	}
}

func analyzeFile(t *testing.T, name string) *report.Report {
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	c, err := capture.Read(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	r, err := analyze.Analyze(t.Context(), c, analyze.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func checkShare(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > tolerance {
		t.Errorf("%s is %.2f%%, want %.2f%%", what, 100*got, 100*want)
	}
}

// checkFindings compares each finding's cost in the JSON with its card, the bill, the flame graph and the export.
func checkFindings(t *testing.T, r *report.Report) {
	var out bytes.Buffer
	if err := jsonout.Write(&out, r); err != nil {
		t.Fatal(err)
	}
	var decoded report.Report
	if err := json.Unmarshal(out.Bytes(), &decoded); err != nil {
		t.Fatal(err)
	}
	page := render(t, r)
	graph := newFlame(r)
	exported := exportedShares(t, r, "finding")

	for i, c := range cardsWithCost(&decoded) {
		want := c.Cost.Share()
		for _, id := range []string{c.Anchor(), "bill-" + c.Anchor()} {
			shown := regexp.MustCompile(`(?s)id="` + id + `".*?class="cost">(.*?)<`).FindStringSubmatch(page)
			if shown == nil || textOf(shown[1]) != tenths(want) {
				t.Errorf("#%s does not show %s", id, tenths(want))
			}
		}
		billed := decoded.Overhead.OwnCodeFindingShares[c.ID]
		for _, line := range decoded.Overhead.Lines {
			billed += line.FindingShares[c.ID]
		}
		checkShare(t, c.ID+" in the JSON's bill", billed, want)
		checkShare(t, c.ID+" in the export", exported[c.ID], want)
		checkShare(t, c.ID+" in a search", graph.Findings[i].Seconds/graph.Frames[0].Seconds, want)
		checkFrames(t, graph, c.ID, want, func(f *frame) bool { return f.Finding == c.ID })
	}
}

// checkLines compares the bill's rows at each line with that line's frames.
func checkLines(t *testing.T, r *report.Report) {
	billed := map[string]float64{}
	var unlisted float64
	for _, line := range r.Overhead.Lines {
		if line.File != "" {
			billed[position(line.Location)] += line.Share()
		} else if line.Category == "" {
			unlisted = line.Share()
		}
	}
	drawn := map[string]float64{}
	var total float64
	for _, stack := range r.Stacks {
		if stack.Category != report.Capture {
			total += stack.Seconds
		}
		for _, key := range keysOf(stack) {
			drawn[key.Place] += stack.Seconds
		}
	}
	for place, want := range billed {
		// A line may have further rows among those that the bill sums up as one.
		if got := drawn[place] / total; got < want-tolerance || got > want+unlisted+tolerance {
			t.Errorf("%s has %.2f%% in the flame graph, and %.2f%% in the bill", place, 100*got, 100*want)
		}
	}
}

func checkCategories(t *testing.T, r *report.Report) {
	graph := newFlame(r)
	exported := exportedShares(t, r, "category")
	for _, part := range r.Overhead.Parts() {
		category := string(part.Category)
		checkShare(t, category+" in the export", exported[category], part.Share)
		checkFrames(t, graph, category, part.Share, func(f *frame) bool { return f.Tone == category })
	}
}

// checkHandOvers checks that a search for a channel operation finds none of the work of the goroutine that it woke.
func checkHandOvers(t *testing.T, r *report.Report) {
	for _, stack := range r.Stacks {
		if stack.Category == report.Work && stack.Frames.Has("runtime.chansend", "runtime.selectgo", "runtime.newproc") {
			t.Fatalf("the program's own code hangs under the runtime in %v", stack.Frames)
		}
	}
}

// checkFrames adds up the outermost frames that match, as a search does.
func checkFrames(t *testing.T, graph *flame, what string, want float64, matches func(*frame) bool) {
	t.Helper()
	var seconds float64
	var path []*frame
	for _, f := range graph.Frames {
		path = path[:f.Depth]
		if matches(f) && !slices.ContainsFunc(path, matches) {
			seconds += f.Seconds
		}
		path = append(path, f)
	}
	got := seconds / graph.Frames[0].Seconds
	if graph.IsCut && got < want {
		return // The rest is in the frames that were left out.
	}
	checkShare(t, what+" in the flame graph", got, want)
}

// exportedShares returns the shares of the pprof export by the values of a label.
func exportedShares(t *testing.T, r *report.Report, label string) map[string]float64 {
	var out bytes.Buffer
	if err := pprofout.Write(&out, r); err != nil {
		t.Fatal(err)
	}
	p, err := profile.Parse(&out)
	if err != nil {
		t.Fatal(err)
	}
	shares := map[string]float64{}
	var total float64
	for _, sample := range p.Sample {
		if sample.HasLabel("category", string(report.Capture)) {
			continue
		}
		total += float64(sample.Value[0])
		for _, value := range sample.Label[label] {
			shares[value] += float64(sample.Value[0])
		}
	}
	for value := range shares {
		shares[value] /= total
	}
	return shares
}
