package httppprof

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/schedtax/schedtax/internal/capture"
)

// The counters come at the end of the heap profile's text form, which is some twenty times the size of its
// packed form. So they are asked for only if that is small, and no more than a few megabytes are read.
const (
	largestHeapForCounters = 200 << 10
	mostCounterBytes       = 8 * MB
)

// takeHeap adds a heap profile, with the collector's counters if those are cheap to get.
func (r *recorder) takeHeap(ctx context.Context) {
	before := len(r.windows)
	r.take(ctx, capture.HeapProfile, 0)
	if len(r.windows) > before && r.windows[before].Data.Size <= largestHeapForCounters && r.canGoOn(ctx) {
		r.windows[before].After = r.readCounters(ctx)
	}
}

// readCounters returns nil if it fails, since the report does without them.
func (c *client) readCounters(ctx context.Context) *capture.Usage {
	ctx, cancel := context.WithTimeout(ctx, c.options.shortPatience())
	defer cancel()
	response, err := c.get(ctx, c.target.roots[0]+"/heap", url.Values{"debug": {"1"}})
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil
	}
	// A part of the room is enough, and leaves the rest for profiles and traces.
	body := &io.LimitedReader{R: response.Body, N: min(c.room()/8, mostCounterBytes)}
	allowed := body.N
	usage := parseMemStats(body)
	c.discarded += allowed - body.N
	return usage
}

// parseMemStats reads lines such as "# NumGC = 12". It returns nil unless it finds all that it looks for.
func parseMemStats(r io.Reader) *capture.Usage {
	usage := new(capture.Usage)
	missing := map[string]*int64{
		"# TotalAlloc": &usage.AllocatedBytes,
		"# NextGC":     &usage.HeapGoalBytes,
		"# NumGC":      &usage.GCCycles,
	}
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		// NumGC is not the last line, so a text that ends with it was cut, perhaps within the number.
		if len(missing) == 0 {
			return usage
		}
		name, value, _ := strings.Cut(lines.Text(), " = ")
		if field := missing[name]; field != nil {
			// With the collector off, NextGC is near the largest uint64. It then stays unknown.
			if n, err := strconv.ParseUint(value, 10, 60); err == nil {
				*field = int64(n)
			}
			delete(missing, name)
		}
	}
	return nil
}
