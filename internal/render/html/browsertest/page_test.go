package browsertest

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/schedtax/schedtax/internal/analyze"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/render/html/specimen"
	"github.com/schedtax/schedtax/internal/report"
)

const pinned = "../../../analyze/testdata/"

var captures = flag.String("captures", pinned+"allocation-churn.schedtax,"+pinned+"tiny-goroutines.schedtax",
	"the `files`, separated by commas, whose pages TestRealCaptures checks")

func readCapture(t *testing.T, name string) *capture.Capture {
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	c, err := capture.Read(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestLiveRunLeadsFromFindingToFrame(t *testing.T) {
	findBrowser(t)
	dir := t.TempDir()
	tool := filepath.Join(dir, "schedtax.exe")
	page := filepath.Join(dir, "report.html")
	build := exec.Command("go", "build", "-o", tool, "./cmd/schedtax")
	build.Dir = "../../../.."
	for _, cmd := range []*exec.Cmd{build, exec.Command(tool, "run", "--html", page, "./testdata/chatty")} {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
	}
	b := open(t, fileURL(page))
	b.expect(`seen($("#finding-1 .here"))`, "// <img src=x></script>")
	b.click(`#finding-1 [data-finding]`)
	b.expect(`seen($(".frame.line:focus"))`, "// <img src=x></script>")
	b.expect(`$(".frame.scheduler:not(.dim)").title`, "scheduler")
}

func TestRealCaptures(t *testing.T) {
	for name := range strings.SplitSeq(*captures, ",") {
		t.Run(filepath.Base(name), func(t *testing.T) {
			r, err := analyze.Analyze(t.Context(), readCapture(t, name), analyze.Options{})
			if err != nil {
				t.Fatal(err)
			}
			b := openReport(t, r)
			b.checkLayout()
			if len(r.Findings) == 0 {
				return
			}
			b.atEachWidth(func(b *tab) {
				cost := b.value(`$("#finding-1 .cost").textContent`)
				b.click(`#finding-1 [data-finding]`)
				b.expect(`$("#flame-matches").value`, cost+" of CPU belongs to finding 1")
				b.click(`[href="#bill-finding-1"]`)
				b.expect(`seen($("#bill-finding-1 .cost"))`, cost)
			})
		})
	}
}

func TestFindingReachesItsSourceAndItsFrameAndBack(t *testing.T) {
	openReport(t, specimen.Taxed()).atEachWidth(func(b *tab) {
		b.click(`.index [href="#finding-2"]`)
		b.expect(`seen($("#finding-2 .here"))`, "ch <- v")
		b.expect(`$("#finding-2 .remedy .try").previousElementSibling.textContent`, "measure it")
		b.click(`#finding-2 [data-finding]`)
		b.expect(`seen(document.activeElement)`, "main.go:1230")
		b.expect(`$$(".frame:not(.dim)").length === 2`, "true")
		b.press(kb.Tab + kb.Enter)
		b.expect(`seen($("#finding-2 .here"))`, "ch <- v")
	})
}

func TestMarkupIsShownAsText(t *testing.T) {
	b := openReport(t, specimen.Delayed())
	b.click(`#finding-1 [data-finding]`)
	for _, selector := range []string{
		"title", ".facts", ".here", ".try", ".setting", ".frame.line", "#flame-detail", "#bill .quote", "#bill .why",
		".wakes .quote", "#scheduler .answer", ".process", ".command", ".episode .holders",
	} {
		b.expect(`$("`+selector+`").textContent`, specimen.Markup)
	}
	b.expect(`$("img")`, "null")
}

func TestDelayIsReadWithoutHovering(t *testing.T) {
	openReport(t, specimen.Delayed()).atEachWidth(func(b *tab) {
		b.expect(`$("#delay-1").offsetTop < $("#lead-1").offsetTop`, "true")
		b.expect(`$("#delay-1 pre").scrollWidth <= $("#delay-1 pre").clientWidth`, "true")
		b.expect(`$$(".holdups + .axis span").map((tick) => tick.textContent)`, "0 s,1 s,2 s,3 s,4 s")
		b.expect(`$(".holdups .unexplained").offsetHeight > $(".holdups .cause-1").offsetHeight`, "true")
		b.expect(`$(".holdups .unexplained").offsetWidth >= 3`, "true")

		// The first episode began a quarter of the way through the watched time.
		b.expect(`($(".holdups .mark").parentElement.offsetLeft / $(".holdups").offsetWidth).toFixed(2)`, "0.25")
		b.click(`.holdups [href="#episode-1"]`)
		b.expect(`seen($("#episode-1 figcaption .file"))`, "main.go:77")
		b.expect(`seen($("#episode-1 .culprit span"))`, "main.go:77")
		b.expect(`seen($("#episode-1 .holders li"))`, "main.go:77")
		b.expect(`($(".lane .culprit").offsetWidth / $(".lane").offsetWidth).toFixed(1)`, "0.8")

		b.inEachTheme(func(b *tab) {
			b.expect(`similarColours(".holdups .cause-1", ".holdups .cause-2", ".holdups .unexplained", ".panel")`, "none")
			b.expect(`similarColours(".lane", ".lane .cause-1", ".lane .cause-2",
				".lane .request", ".lane .collector", ".lane .pause", ".lane .other")`, "none")
		})
	})
}

func TestLayout(t *testing.T) {
	for name, r := range map[string]*report.Report{"delayed": specimen.Delayed(), "log": specimen.Log()} {
		t.Run(name, func(t *testing.T) { openReport(t, r).checkLayout() })
	}
}
