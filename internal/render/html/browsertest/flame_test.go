package browsertest

import (
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/schedtax/schedtax/internal/render/html/specimen"
)

func TestFlameGraph(t *testing.T) {
	const searchResult = `$("#flame-matches").value`
	openReport(t, specimen.Taxed()).atEachWidth(func(b *tab) {
		// A search ignores case and surrounding spaces, and gives the bill's figures.
		for query, want := range map[string]string{
			" CHANSEND ":     "40.0% of CPU",
			"main.go:12":     "50.0% of CPU",
			"chatty-channel": "40.0% of CPU belongs to finding 1",
			"csv.Parse":      "25.0% of CPU",
			"nowhere":        "No match",
		} {
			b.typeInto("#flame-search", query)
			b.expect(searchResult, want)
		}

		// It steps through its matches, from the widest, and then starts again.
		b.typeInto("#flame-search", "chansend")
		b.press(kb.Enter)
		b.expect(`$("#flame-detail").textContent`, "30.0% of CPU · scheduler · estimated")
		b.click("#flame-next")
		b.expect(searchResult, "match 2 of 2")
		b.click("#flame-next")
		b.expect(searchResult, "match 1 of 2")
		b.click("#flame-previous")
		b.expect(`seen($(".frame.current"))`, "chansend")
		b.expect(searchResult, "match 2 of 2")
		b.press(kb.Escape)
		b.expect(`$(".frame.match")`, "null")

		// Back undoes one zoom at a time.
		b.press(kb.Tab + kb.Tab + kb.Tab + kb.ArrowDown + kb.ArrowDown + kb.Enter)
		b.expect(`zoomedFrame()`, "produce")
		b.click(`.frame[title^="example.com/csv/v4"]`)
		b.expect(`zoomedFrame() === "csv.Parse"`, "true")
		b.expect(`goBack().then(zoomedFrame)`, "produce")
		b.expect(`goBack().then(zoomedFrame)`, "main.main")
	})
}

func TestSearchReachesADeepFrameAndResetReturnsToTheTop(t *testing.T) {
	openReport(t, specimen.Huge()).atEachWidth(func(b *tab) {
		b.typeInto("#flame-search", "big.f60_3x")
		b.press(kb.Enter)
		b.expect(`$("#flame-matches").value`, "at least")
		b.expect(`seen($(".frame.current"))`, "f60_3x")
		b.expect(`$("#flame-window").scrollTop > 0`, "true")
		b.click("#flame-reset")
		b.expect(`$("#flame-window").scrollTop === 0`, "true")
		b.expect(`zoomedFrame()`, "all CPU")
	})
}
