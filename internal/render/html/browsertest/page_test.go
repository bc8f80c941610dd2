package browsertest

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/schedtax/schedtax/internal/render/html/specimen"
	"github.com/schedtax/schedtax/internal/report"
)

const fillsGraph = `document.activeElement.offsetWidth === $("#flame-graph").offsetWidth`

func TestLiveRunLeadsFromFindingToFrame(t *testing.T) {
	findBrowser(t)
	dir := t.TempDir()
	tool, page := filepath.Join(dir, "schedtax.exe"), filepath.Join(dir, "report.html")
	build := exec.Command("go", "build", "-o", tool, "./cmd/schedtax")
	build.Dir = "../../../.."
	for _, cmd := range []*exec.Cmd{build, exec.Command(tool, "run", "--html", page, "./testdata/chatty")} {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
	}
	b := open(t, page)
	b.expect(`seen($("#finding-1 .here"))`, "// <img src=x></script>")
	b.click(`[data-finding="1"]`)
	b.expect(`seen($(".frame.line:focus"))`, "// <img src=x></script>")
	b.expect(`$(".frame.measured:not(.dim)").title`, "measured")
}

func TestFindingReachesItsSourceAndItsFrameAndBack(t *testing.T) {
	b := openReport(t, specimen.Taxed())
	b.expect(`seen($("#finding-2 .here"))`, "off screen")
	b.click(`.index [href="#finding-2"]`)
	b.expect(`seen($("#finding-2 .here"))`, "ch <- v")
	b.click(`[data-finding="2"]`)
	b.expect(`seen(document.activeElement)`, "main.go:30")
	b.expect(`[...document.querySelectorAll(".frame:not(.dim)")].length === 2`, "true")
	b.press(kb.Tab)
	b.press(kb.Enter)
	b.expect(`seen($("#finding-2 .here"))`, "ch <- v")
}

func TestMarkupIsShownAsText(t *testing.T) {
	b := openReport(t, specimen.Taxed())
	b.click(`[data-finding="1"]`)
	for _, selector := range []string{"title", ".here", ".frame.line", "#flame-detail", "#bill .quote", ".wakes .quote", ".answer", ".process", ".command"} {
		b.expect(`$("`+selector+`").textContent`, specimen.Markup)
	}
	b.expect(`$("img")`, "null")
}

func TestFlameGraphByKeyboard(t *testing.T) {
	b := openReport(t, specimen.Taxed())
	b.do(chromedp.SendKeys(chromedp.CSS("#flame-search"), "CHANSEND"))
	b.expect(`$("#flame-matches").value`, "40.0% of CPU")
	b.expect(`$(".frame.match").textContent`, "runtime.chansend")
	b.press(kb.Tab + kb.Tab + kb.ArrowDown + kb.ArrowDown + kb.ArrowRight)
	b.expect(`$("#flame-detail").textContent`, "main.count20.0% of CPU")
	b.expect(fillsGraph, "false")
	b.press(kb.Enter)
	b.expect(fillsGraph, "true")
	b.press(kb.Escape)
	b.expect(`document.activeElement.textContent`, "all CPU")
	b.expect(`$(".frame.match")`, "null")
}

func TestDelayIsDrawnWideAndNarrow(t *testing.T) {
	b := openReport(t, specimen.Delayed())
	for _, width := range []int64{1280, 360} {
		b.do(chromedp.EmulateViewport(width, 740))
		b.expect(`$("#delay-1").offsetTop < $("#lead-1").offsetTop`, "true")
		b.expect(`$("#delay-1 .here").textContent`, "(end)")
		b.expect(`$("#delay-1 .here").scrollWidth <= $("#delay-1 pre").clientWidth`, "true")
		b.expect(`$(".holdups .culprit").offsetHeight > 5 * $(".holdups .other").offsetHeight`, "true")
		b.expect(`Math.round(10 * $(".lane .culprit").offsetWidth / $(".lane").offsetWidth) === 8`, "true")
		b.expect(`$(".lane .culprit").textContent`, specimen.Markup)
		b.expect(`document.documentElement.scrollWidth <= innerWidth`, "true")
	}
}

func TestPagesFitAPhoneInTheDark(t *testing.T) {
	for name, r := range map[string]*report.Report{"taxed": specimen.Taxed(), "log": specimen.Log(), "huge": specimen.Huge()} {
		t.Run(name, func(t *testing.T) {
			const background = `getComputedStyle(document.body).backgroundColor`
			b := openReport(t, r)
			b.expect(background, "rgb(246, 246, 243)")
			dark := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}
			if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, dark); err != nil {
				t.Fatal(err)
			}
			b.do(chromedp.EmulateViewport(360, 740))
			b.expect(background, "rgb(17, 20, 24)")
			b.expect(`document.documentElement.scrollWidth <= innerWidth`, "true")
		})
	}
}
