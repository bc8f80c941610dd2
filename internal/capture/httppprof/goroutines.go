package httppprof

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/format/profiles"
	"github.com/schedtax/schedtax/internal/units"
)

// A leakWatch times the three goroutine profiles that show a leak. For a large
// crowd it puts them off until the process proves busy enough, or the crowd grows.
type leakWatch struct {
	first, latest crowd
	putOff        bool
	// middle is the time left when the second is due, or zero if it is not.
	middle time.Duration
}

func (r *recorder) watchAtStart(ctx context.Context) {
	// The heap profile has found the root, and shown that the server answers.
	if r.tallies[capture.HeapProfile].good > 0 {
		began := time.Now()
		r.watch.first = r.countGoroutines(ctx)
		r.deadline = r.deadline.Add(time.Since(began))
	}
	if r.watch.first.isLarge() {
		r.watch.putOff = true
		r.watch.latest = r.watch.first
		return
	}
	r.beginSnapshots(ctx)
	if r.watch.first == 0 {
		r.watch.first, _ = r.lastCensus()
	}
}

func (r *recorder) beginSnapshots(ctx context.Context) {
	r.watch.putOff = false
	r.watch.middle = r.left() / 2
	r.take(ctx, capture.GoroutineProfile, 0)
}

func (r *recorder) watchAfterRound(ctx context.Context) {
	const leastForSnapshots = 3 * time.Second
	switch w := &r.watch; {
	case w.putOff && r.canGoOn(ctx):
		now := r.countGoroutines(ctx)
		if now > 0 {
			w.latest = now
		}
		mayLeak := now == 0 || now-w.first >= suspectGrowth
		if r.left() > leastForSnapshots && (mayLeak || w.first.affordsSnapshots(r.pace.expectedCPU())) {
			r.beginSnapshots(ctx)
		}
	case r.left() < w.middle && r.left() > time.Second/2:
		w.middle = 0
		r.take(ctx, capture.GoroutineProfile, 0)
	}
}

func (r *recorder) watchAtEnd(ctx context.Context) {
	if !r.watch.putOff {
		r.take(ctx, capture.GoroutineProfile, 0)
		r.takeCreators(ctx)
	}
}

func (w *leakWatch) warning(name string) string {
	return fmt.Sprintf("%s has so many goroutines (%s at first, %s at last) that they were not profiled, "+
		"to spare it, so a leak of them would be missed; "+
		"if you suspect one, raise --duration", name, units.Count(int64(w.first)), units.Count(int64(w.latest)))
}

var goroutineRow = regexp.MustCompile(`<td>(\d+)</td><td><a href=['"]?goroutine\?`)

// countGoroutines reads pprof's index page, which costs the process next to nothing.
func (c *client) countGoroutines(ctx context.Context) crowd {
	ctx, cancel := context.WithTimeout(ctx, c.options.shortPatience())
	defer cancel()
	response, err := c.get(ctx, c.target.roots[0]+"/", url.Values{})
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	match := goroutineRow.FindSubmatch(page)
	if match == nil {
		return 0
	}
	count, _ := strconv.ParseInt(string(match[1]), 10, 32)
	return crowd(count)
}

// lastCensus counts the goroutines and their frames, if the latest window is a goroutine profile.
func (r *recorder) lastCensus() (total crowd, frames int64) {
	if n := len(r.windows); n > 0 && r.windows[n-1].Kind == capture.GoroutineProfile {
		in, _ := r.windows[n-1].Data.Open() // inspect has opened and read it
		samples, _, _ := new(profiles.Reader).ReadGoroutines(in)
		for _, s := range samples {
			total = total + crowd(s.Count)
			frames = frames + s.Count*int64(len(s.Stack))
		}
	}
	return total, frames
}

// mostDumpedFrames keeps a dump's pause near 10 ms: it stops the world for about 1 µs a frame.
const mostDumpedFrames = 10_000

// takeCreators fetches the one form of goroutine profile that names go statements,
// if that is cheap. The report does without it, so a failure draws no warning.
func (r *recorder) takeCreators(ctx context.Context) {
	if _, frames := r.lastCensus(); frames == 0 || frames > mostDumpedFrames || !r.canGoOn(ctx) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, r.options.shortPatience())
	defer cancel()
	start := time.Since(r.epoch)
	data, p := r.fetch(ctx, capture.Creators, 0)
	if p != nil {
		return
	}
	in, _ := data.Open() // it is a part of an open file
	// Converting it drops the functions' arguments, which must not be saved.
	if dumps, err := profiles.FromText(in); err == nil {
		name := "goroutine dump of " + r.target.Name
		r.windows = append(r.windows, capture.Window{
			Kind: capture.Creators, Name: name, Start: start, End: time.Since(r.epoch),
			Data: capture.BytesData(dumps[0]),
		})
	}
}
