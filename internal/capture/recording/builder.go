package recording

import (
	"strconv"

	"github.com/schedtax/schedtax/internal/callstack"
)

// A Builder makes a Recording, and stores each frame and site once. The zero Builder is ready.
type Builder struct {
	Recording
	frames map[callstack.Frame]int32
	sites  map[string]ID
}

// Site returns the number of a stack that ran for another site, or for none. An empty stack has number zero.
func (b *Builder) Site(stack callstack.Stack, behalf ID) ID {
	if b.sites == nil {
		b.frames = map[callstack.Frame]int32{}
		b.sites = map[string]ID{}
		b.Sites = []Site{{}}
	}
	key := stack.Key() + strconv.Itoa(int(behalf))
	if id, ok := b.sites[key]; ok || len(stack) == 0 {
		return id
	}
	site := Site{For: behalf}
	for _, frame := range stack {
		site.Frames = append(site.Frames, b.frame(frame))
	}
	id := ID(len(b.Sites))
	b.sites[key] = id
	b.Sites = append(b.Sites, site)
	return id
}

func (b *Builder) frame(frame callstack.Frame) int32 {
	index, known := b.frames[frame]
	if !known {
		index = int32(len(b.Frames))
		b.frames[frame] = index
		b.Frames = append(b.Frames, frame)
	}
	return index
}
