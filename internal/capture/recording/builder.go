package recording

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
)

// A Builder makes a Recording, and stores each frame and site once.
type Builder struct {
	Recording
	frames map[callstack.Frame]int32
	sites  map[string]ID
}

// Site returns the number of a stack that ran for another site, or for none.
func (b *Builder) Site(stack callstack.Stack, behalf ID) ID {
	if b.sites == nil {
		b.frames, b.sites, b.Sites = map[callstack.Frame]int32{}, map[string]ID{}, []Site{{}}
	}
	key := stack.Key() + strconv.Itoa(int(behalf))
	if id, ok := b.sites[key]; ok || len(stack) == 0 {
		return id
	}
	site := Site{For: behalf}
	for _, f := range stack {
		if _, ok := b.frames[f]; !ok {
			b.frames[f], b.Frames = int32(len(b.Frames)), append(b.Frames, f)
		}
		site.Frames = append(site.Frames, b.frames[f])
	}
	b.sites[key], b.Sites = ID(len(b.Sites)), append(b.Sites, site)
	return b.sites[key]
}

const (
	// maxEvents bounds each list, so that a long run needs no more memory than a short one.
	maxEvents = 150_000
	// Pauses and delays this long are rare and matter one by one, so they are the last to be thinned.
	notable = 5 * time.Millisecond
)

// Thin halves each list that has grown too long, and doubles the weight of what stays.
func (b *Builder) Thin() {
	thin(&b.Samples, func(s *Sample) { s.CPU *= 2 }, nil)
	thin(&b.Waits, func(w *Wait) { w.Count *= 2 }, func(w Wait) bool { return w.Late+w.Started-w.Readied >= notable })
	thin(&b.Holdups, func(h *Holdup) { h.Count *= 2 }, func(h Holdup) bool { return h.Kind != OnOther && h.Ended-h.Due >= 5*notable })
	thin(&b.Freezes, func(p *Pause) { p.Count *= 2 }, nil)
	thin(&b.Lives, func(l *Life) { l.Count *= 2 }, nil)
	thin(&b.Pauses, func(p *Pause) { p.Count *= 2 }, func(p Pause) bool { return p.Ended-p.Began >= notable })
}

func thin[T any](list *[]T, double func(*T), spare func(T) bool) {
	if len(*list) <= maxEvents {
		return
	}
	kept, spared := (*list)[:0], 0
	for _, event := range *list {
		if spare != nil && spare(event) && spared < maxEvents/4 {
			kept, spared = append(kept, event), spared+1
		} else if rand.IntN(2) == 0 {
			double(&event)
			kept = append(kept, event)
		}
	}
	*list = slices.Clip(kept)
}
