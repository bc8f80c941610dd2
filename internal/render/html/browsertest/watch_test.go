package browsertest

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/read"
	"github.com/schedtax/schedtax/internal/render/html/specimen"
	"github.com/schedtax/schedtax/internal/watch/store"
	"github.com/schedtax/schedtax/internal/watch/web"
)

// serveWatcher serves a store that holds one real capture three times: twice for a process whose name
// is markup, 3 hours and 10 minutes ago, and once for another process, 3 hours ago. It returns the address.
func serveWatcher(t *testing.T) string {
	writer, err := store.Create(t.TempDir(), store.Limits{Size: store.SmallestSize, Age: 24 * time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(writer.Close)
	content, err := read.Capture(t.Context(), readCapture(t, pinned+"chatty-channel.schedtax"), nil)
	if err != nil {
		t.Fatal(err)
	}
	add := func(target store.Target, ago time.Duration) {
		program := content.Program
		program.Origin = capture.FromWatch
		program.Name = target.Program
		program.Started = time.Now().Add(-ago)
		if err := writer.Add(target, store.Evidence{Program: program, Segments: content.Segments}); err != nil {
			t.Fatal(err)
		}
	}
	marked := store.Target{Program: specimen.Markup, PID: 7}
	add(marked, 3*time.Hour)
	add(marked, 10*time.Minute)
	add(store.Target{Program: "example.com/warehouse/services/inventory/cmd/reconciler", PID: 8}, 3*time.Hour)

	watcher := &web.Server{
		Store: writer, Metrics: prometheus.NewRegistry(), Loopback: true,
		HasCPUToSpare: func() bool { return true },
	}
	server := httptest.NewServer(watcher.Handler())
	t.Cleanup(server.Close)
	return server.URL
}

func TestWatchersIndexLeadsToAReport(t *testing.T) {
	b := open(t, serveWatcher(t))
	const headings = `$$("h2").map((h) => h.textContent)`
	b.expect(headings, specimen.Markup)
	b.expect(headings, "reconciler")
	b.expect(`$("img")`, "null")
	b.expect(`$$("td a").length`, "3")
	b.checkLayout()

	b.typeInto(`[name="since"]`, "1h")
	b.follow("button")
	b.expect(`$$("h2").length + " process, " + $$("td a").length + " row"`, "1 process, 1 row")
	b.expect(`$('[name="since"]').value`, "1h")
	began := b.value(`$("td a").textContent`)

	b.follow("td a")
	b.expect(`$("#verdict").textContent`, specimen.Markup)
	b.expect(`$(".facts").textContent`, "from "+began)
	b.expect(`$("#finding-1 .subject").textContent`, "chatty-channel")
	b.expect(`$(".frame").textContent`, "all CPU")
	b.expect(`$("img")`, "null")
}
