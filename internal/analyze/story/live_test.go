package story

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/format/exectrace/tracetest"
	"github.com/schedtax/schedtax/internal/read"
)

func TestWaitsOfARealClientAndServer(t *testing.T) {
	const requests, delay = 4, 20 * ms
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(delay) }))
	defer server.Close()
	data := tracetest.Record(t, 2, func() {
		for range requests {
			response, err := server.Client().Get(server.URL)
			if err != nil {
				t.Fatal(err)
			}
			_, _ = io.Copy(io.Discard, response.Body)
			response.Body.Close()
		}
	})
	ev, err := read.Capture(t.Context(), &capture.Capture{Windows: []capture.Window{{Kind: capture.Trace, Data: capture.BytesData(data)}}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, c := range tell(ev.Segments...).Waits {
		for _, line := range c.Lines {
			if strings.Contains(line.Func, t.Name()) && line.Count >= requests-1 && line.Seconds >= delay.Seconds() {
				seen[c.Cause] = true
			}
		}
	}
	// The handler sleeps, the transport reads, and Get waits for the transport.
	for _, cause := range []string{timer, network, channel} {
		if !seen[cause] {
			t.Errorf("no %s wait is tied to a line of this test; seen: %v", cause, seen)
		}
	}
}
