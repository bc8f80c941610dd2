package browsertest

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/schedtax/schedtax/internal/render/html"
	"github.com/schedtax/schedtax/internal/report"
)

// A tab has one page open. Its test fails on any console message, exception or request.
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
	return open(t, path)
}

func open(t *testing.T, path string) *tab {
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
	b.do(chromedp.EmulateViewport(1200, 800), chromedp.Navigate("file:///"+strings.TrimPrefix(filepath.ToSlash(path), "/")))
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
		if len(noise) > 0 || len(requests) != 1 {
			t.Errorf("console: %q; requests: %q; want silence, and the page alone", noise, requests)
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
			if !strings.HasPrefix(e.Request.URL, "data:") {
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

// expect checks that the value of a JavaScript expression contains want. In the
// expression, $ finds an element, and seen gives its text if it is on screen.
func (b *tab) expect(expression, want string) {
	b.Helper()
	const helpers = `const $ = (selector) => document.querySelector(selector);
		const seen = (e) => {
			const box = e.getBoundingClientRect();
			return e.contains(document.elementFromPoint(box.left + 5, box.top + 5)) ? e.textContent : "off screen";
		};`
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("{"+helpers+"String("+expression+")}"))
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	if !strings.Contains(got, want) {
		b.Errorf("%s = %q, want it to contain %q", expression, got, want)
	}
}
