package perf

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture/recording"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// maxSegments is enough to say in which stretch of a capture a cost arose.
const maxSegments = 20

// totals is what the OS counted while a process was observed.
type totals struct {
	counters evidence.Counters
	gauges   evidence.Gauges
	// unsampled is the part of the CPU time that was in the kernel, if that could not be sampled.
	unsampled time.Duration
}

// A converter turns what was observed into segments.
type converter struct {
	*observed
	totals
	parts []evidence.Builder
	sites map[*stack]*evidence.Site
	// starts holds, for each function, a go statement that was seen to start it.
	starts map[string]*stack
}

// segments divides what was observed into segments of equal length, of a second or more.
func (o *observed) segments(t totals) (segments evidence.Segments) {
	length := max(t.counters.Span, 1)
	n := min(max(int(length/time.Second), 1), maxSegments)
	c := &converter{observed: o, totals: t, parts: make([]evidence.Builder, n), sites: map[*stack]*evidence.Site{}}
	for i := range c.parts {
		part := &c.parts[i]
		part.Start = length * time.Duration(i) / time.Duration(n)
		part.End = length * time.Duration(i+1) / time.Duration(n)
		part.Sampled = part.Length()
		part.Counting = evidence.InGlimpses
		part.Counters = t.counters.Over(part.Length())
		part.Gauges = t.gauges
		part.Lost = (o.lost + int64(i)) / int64(n)
	}
	o.guessWakers()
	c.findStarts()
	c.addSamples()
	c.addWaits()
	for i := range c.parts {
		segments = append(segments, c.parts[i].Finish())
	}
	return segments
}

func (c *converter) partAt(at time.Duration) *evidence.Builder {
	i := slices.IndexFunc(c.parts, func(part evidence.Builder) bool { return at < part.End })
	if i < 0 {
		i = len(c.parts) - 1
	}
	return &c.parts[i]
}

func (c *converter) site(s *stack) *evidence.Site {
	if s == nil {
		return nil
	}
	if c.sites[s] == nil {
		c.sites[s] = evidence.NewSite(s.Stack, nil)
	}
	return c.sites[s]
}

func (c *converter) findStarts() {
	c.starts = map[string]*stack{}
	for _, w := range c.waits {
		for _, s := range []*stack{w.at, w.next} {
			if w.born != nil && s != nil && s.entry != "" {
				c.starts[s.entry] = w.born
			}
		}
	}
}

// family describes the goroutine that has a stack. born is its go statement, if that was seen.
func (c *converter) family(s, born *stack) evidence.Family {
	if s == nil {
		return evidence.Family{}
	}
	family := evidence.Family{Function: s.entry}
	// A goroutine that never waits is seen to start only in the wrapper that calls its function.
	born = cmp.Or(born, c.starts[s.entry], c.starts[s.start.Func])
	switch {
	case s.start.IsZero():
	case goruntime.IsDeadline(s.entry) || born != nil && born.Pool == goruntime.Timers:
		family.ByTimer = true // it was started from the scheduler, where no stack shows the line that set the timer
	case born != nil:
		family.Start = c.site(born)
		family.Parent = born.entry
	default:
		// The first line of a wrapper or a function literal is its go statement.
		family.Start = evidence.NewSite(callstack.Stack{s.start}, nil)
	}
	return family
}

// addSamples shares the CPU time that the OS counted among the samples, since a busy machine delivers fewer than are due.
func (c *converter) addSamples() {
	if len(c.samples) == 0 {
		return
	}
	each := (c.counters.CPU - c.unsampled) / time.Duration(len(c.samples))
	kernel := evidence.Circumstances{Site: evidence.NewSite(callstack.Stack{kernelFrame}, nil)}
	families := map[*stack]evidence.Family{}
	for i, sample := range c.samples {
		owner := sample.stack
		// A stack that is being grown is cut off from its goroutine. The windows saw whose stacks do grow.
		var frames callstack.Stack
		if owner.Op == goruntime.StackGrowth && owner.entry == "" && len(c.grown) > 0 {
			owner = c.grown[i%len(c.grown)]
			frames = slices.Concat(sample.stack.Stack, owner.Stack)
		}
		if _, known := families[owner]; !known {
			families[owner] = c.family(owner, nil)
		}
		site := cmp.Or(evidence.NewSite(frames, nil), c.site(sample.stack))
		part := c.partAt(sample.at)
		part.Records++
		part.AddSample(evidence.Circumstances{Site: site, Family: families[owner]}, evidence.WeightOf(each, 1))
		if c.unsampled > 0 {
			inKernel := c.unsampled / time.Duration(len(c.samples))
			part.Unsampled += inKernel
			part.AddSample(kernel, evidence.WeightOf(inKernel, 0))
		}
	}
}

func (c *converter) addWaits() {
	if len(c.waits) == 0 {
		return
	}
	for _, began := range c.windows {
		c.partAt(began).Watched += longestWindow
	}
	for _, w := range c.waits {
		if w.Count > 0 {
			w.AddTo(c.partAt(w.window).Flow(c.edge(w)), c.site(w.at), c.site(w.next))
		}
	}
	for _, runs := range c.lives {
		var ran time.Duration
		for _, run := range runs {
			ran += run.Ran
		}
		first := runs[0]
		c.partAt(first.window).LivesOf(c.family(first.at, first.born)).AddN(ran, first.Count)
	}
}

func (c *converter) edge(w *wait) evidence.Edge {
	at := c.site(w.at)
	edge := evidence.Edge{Kind: w.End.Kind(), Op: cmp.Or(at.Op, goruntime.OtherWait), At: at, Family: c.family(w.at, w.born)}
	// A waker on a system stack is the scheduler, which stands for a timer or the poller.
	if w.by != nil && w.by.entry != "" {
		edge.By = c.site(w.by)
		edge.ByFamily = c.family(w.by, nil)
	}
	switch w.End {
	case recording.Created:
		edge.Op = goruntime.Go
		edge.At = nil
	case recording.Syscall:
		edge.Op = goruntime.Syscall
	}
	return edge
}

// guessWakers deals with the waits whose wake-ups came before their windows, as those of a burst do. They end
// by a timer if most such wake-ups did, and otherwise like the last wait at the same place.
func (o *observed) guessWakers() {
	// latest holds each place's latest wait whose waker was seen. unexplained is how far the others outnumber those.
	latest := map[*stack]*wait{}
	unexplained := map[*stack]int64{}
	for _, w := range o.waits {
		if w.End == recording.Woken && w.by == nil {
			unexplained[w.at] += w.Count
		} else if w.End == recording.Woken {
			unexplained[w.at] -= w.Count
		}
		if w.by != nil && latest[w.at] == nil {
			latest[w.at] = w
		}
	}
	byTimer := o.unseenWakes[recording.Timer] > o.unseenWakes[recording.Woken]
	for _, w := range o.waits {
		switch like := latest[w.at]; {
		case w.by != nil:
			latest[w.at] = w
		case w.End != recording.Woken:
		case byTimer && unexplained[w.at] > 0 && (w.at.Op == goruntime.Select || w.at.Op == goruntime.Receive):
			w.End = recording.Timer
		case like != nil:
			w.End = like.End
			w.by = like.by
			w.Position = like.Position
		}
	}
}
