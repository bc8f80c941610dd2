package browsertest

import (
	"bytes"
	"context"
	_ "embed"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/schedtax/schedtax/internal/render/html"
	"github.com/schedtax/schedtax/internal/report"
)

var screenshots = flag.String("screenshots", "", "save pictures of the pages in this `folder`")

// helpers holds the JavaScript functions that the tests' expressions may call.
//
//go:embed testdata/helpers.js
var helpers string

// A tab has one page open. Its test fails on any console message or exception, and if a page loads anything.
type tab struct {
	*testing.T
	ctx context.Context
}

// findBrowser skips the test if there is none, unless CHROMIUM names one.
func findBrowser(t *testing.T) string {
	if path := os.Getenv("CHROMIUM"); path != "" {
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("no Chromium on PATH; install it, or set CHROMIUM")
	return ""
}

func openReport(t *testing.T, r *report.Report) *tab {
	t.Helper()
	var page bytes.Buffer
	if err := html.Write(&page, r); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, page.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return open(t, fileURL(path))
}

func fileURL(path string) string {
	u := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	return u.String()
}

func open(t *testing.T, address string) *tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findBrowser(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopClock := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(stopClock)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(failOnNoise(t)))
	t.Cleanup(closeTab)
	b := &tab{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(address))
	return b
}

// failOnNoise returns a listener whose complaints are reported as the test ends.
func failOnNoise(t *testing.T) func(event any) {
	var mu sync.Mutex
	var noise []string
	var requests []string
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		if len(noise) > 0 || len(requests) > 0 {
			t.Errorf("console: %q; requests: %q; want silence, and no request but for a page", noise, requests)
		}
	})
	return func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			noise = append(noise, e.ExceptionDetails.Exception.Description)
		case *runtime.EventConsoleAPICalled:
			noise = append(noise, string(e.Type))
		case *log.EventEntryAdded:
			noise = append(noise, e.Entry.Text)
		case *network.EventRequestWillBeSent:
			if e.Type != network.ResourceTypeDocument && !strings.HasPrefix(e.Request.URL, "data:") {
				requests = append(requests, e.Request.URL)
			}
		}
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func (b *tab) click(selector string) {
	b.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *tab) press(keys string) {
	b.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// typeInto replaces the text of an input.
func (b *tab) typeInto(selector, text string) {
	b.Helper()
	b.value(fmt.Sprintf("$(%q).value = ''", selector))
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// follow clicks on something that opens another page, and waits for that page.
func (b *tab) follow(selector string) {
	b.Helper()
	if _, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS(selector))); err != nil {
		b.Fatal(err)
	}
}

// value returns the value of a JavaScript expression as a string. It waits for a promise.
func (b *tab) value(expression string) string {
	b.Helper()
	script := "{" + helpers + "Promise.resolve(" + expression + ").then(String)}"
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return got
}

// expect checks that the value of a JavaScript expression contains want.
func (b *tab) expect(expression, want string) {
	b.Helper()
	if got := b.value(expression); !strings.Contains(got, want) {
		b.Errorf("%s = %q, want it to contain %q", expression, got, want)
	}
}

// atEachWidth runs a subtest on a laptop's screen and on a phone's.
func (b *tab) atEachWidth(test func(b *tab)) {
	for _, width := range []int64{1280, 360} {
		b.Run(fmt.Sprint(width), func(t *testing.T) {
			sized := &tab{t, b.ctx}
			sized.do(chromedp.EmulateViewport(width, 800))
			sized.value("redrawn()")
			test(sized)
		})
	}
}

// inEachTheme runs a subtest in the light theme and in the dark one.
func (b *tab) inEachTheme(test func(b *tab)) {
	for _, theme := range []string{"light", "dark"} {
		b.Run(theme, func(t *testing.T) {
			features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
			if err != nil {
				t.Fatal(err)
			}
			test(&tab{t, b.ctx})
		})
	}
}

// checkLayout checks, at each width, that the page needs no sideways scrolling and that its text is whole.
func (b *tab) checkLayout() {
	b.value(`$$("details").forEach((details) => details.open = true)`)
	b.atEachWidth(func(b *tab) {
		b.expect(`document.documentElement.scrollWidth <= document.documentElement.clientWidth`, "true")
		for _, flaws := range []string{"brokenWords()", "overlappingText()"} {
			if found := b.value(flaws); found != "" {
				b.Errorf("%s found %s", flaws, found)
			}
		}
	})
	b.value(`$$("details").forEach((details) => details.open = false)`)
	if *screenshots != "" {
		b.atEachWidth(func(b *tab) { b.inEachTheme((*tab).saveScreenshot) })
	}
}

func (b *tab) saveScreenshot() {
	const asPNG = 100
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(asPNG))
	if err != nil {
		b.Fatal(err)
	}
	name := strings.NewReplacer("/", "-", "#01", "").Replace(b.Name()) + ".png"
	if err := os.WriteFile(filepath.Join(*screenshots, name), picture, 0o600); err != nil {
		b.Fatal(err)
	}
}
