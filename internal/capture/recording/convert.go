package recording

import (
	"cmp"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// A siteList holds a recording's sites by their numbers.
type siteList []*evidence.Site

func sitesOf(r *Recording) siteList {
	sites := make(siteList, len(r.Sites))
	for id, site := range r.Sites {
		var stack callstack.Stack
		for _, frame := range site.Frames {
			stack = append(stack, r.Frames[frame])
		}
		// A site's For is always numbered before it.
		sites[id] = evidence.NewSite(stack, sites.site(site.For))
	}
	return sites
}

// site returns nil for zero, and for a number that the recording lacks.
func (list siteList) site(id ID) *evidence.Site {
	if id <= 0 || int(id) >= len(list) {
		return nil
	}
	return list[id]
}

func (list siteList) family(born ID) evidence.Family {
	start := list.site(born)
	return evidence.Family{Start: start, ByTimer: start != nil && start.Op == goruntime.TimerArm}
}

// A converter turns one recording into one segment.
type converter struct {
	*Recording
	siteList
	segment evidence.Builder
}

func (c *converter) convert() *evidence.Segment {
	s := &c.segment
	s.Sampled = s.Length()
	s.Lost = c.Lost
	s.Records = int64(len(c.Samples) + len(c.Waits) + len(c.Lives) + len(c.Uses) + len(c.Holdups))
	s.Unsampled = c.Unsampled
	if c.Watched == 0 {
		s.HasCauses = true
		s.Watched = s.Length()
		s.Counting = evidence.AtRandom
		s.Timelines = []evidence.Timeline{c.timeline()}
	} else if len(c.Waits) > 0 {
		s.Watched = c.Watched
		s.Counting = evidence.InGlimpses
	}
	for _, sample := range c.Samples {
		c.addSample(sample)
	}
	for _, w := range c.Waits {
		c.addWait(w)
	}
	for _, use := range c.Uses {
		c.addUse(use)
	}
	for _, life := range c.Lives {
		if life.Count > 0 {
			s.LivesOf(c.family(life.Born)).AddN(life.Ran, life.Count)
		}
	}
	for _, p := range c.Pauses {
		s.AddStops(c.site(p.Site), p.Count, (p.Ended-p.Began)*time.Duration(p.Count))
	}
	return s.Finish()
}

func (c *converter) addSample(s Sample) {
	site := c.site(s.Stack)
	if site == nil {
		return
	}
	circumstances := evidence.Circumstances{Site: site, Family: c.family(s.Born), For: c.site(s.For)}
	// A thread keeps its latest blame and object after they have ceased to apply.
	if site.Class.Pool != goruntime.NoPool || goruntime.StopsThread(site.Stack) {
		circumstances.Blame = c.site(s.Blame)
		circumstances.Reason = s.Reason
	}
	if site.Class.Op != goruntime.NoOp && goruntime.OnObject(site.Stack) {
		circumstances.Object = s.Object
	}
	weight := evidence.WeightOf(max(s.CPU, 0), 1)
	if c.Unsampled > 0 && s.CPU == c.Unsampled {
		weight = evidence.WeightOf(s.CPU, 0)
	}
	c.segment.AddSample(circumstances, weight)
}

var kindOfEnd = map[End]evidence.Kind{
	Woken:   evidence.Woken,
	Timer:   evidence.Timer,
	Polled:  evidence.Polled,
	Created: evidence.Created,
	Yielded: evidence.Yielded,
	Syscall: evidence.Syscall,
}

// Kind returns the kind of flow that a wait with this end belongs to.
func (e End) Kind() evidence.Kind { return kindOfEnd[e] }

func (c *converter) addWait(w Wait) {
	site := c.site(w.Site)
	if site == nil || w.Count <= 0 {
		return
	}
	edge := evidence.Edge{
		Kind: w.End.Kind(), Op: cmp.Or(site.Op, goruntime.OtherWait), At: site, Family: c.family(w.Born),
	}
	switch w.End {
	case Created:
		edge.Op = goruntime.Go
		edge.At = nil
		edge.Family = c.family(w.Site)
		edge.By = site
		edge.ByFamily = c.family(w.ByBorn)
	case Syscall:
		edge.Op = goruntime.Syscall
	case Timer:
		edge.By = c.site(w.By)
	default:
		edge.By = c.site(w.By)
		edge.ByFamily = c.family(w.ByBorn)
	}
	w.AddTo(c.segment.Flow(edge), site, c.site(w.Next))
}

// AddTo counts the wait, which was at one site. next is where the goroutine waited again, or nil if that was not seen.
func (w Wait) AddTo(stats *evidence.Stats, at, next *evidence.Site) {
	stats.Count += w.Count
	stats.Run.AddN(w.Ran, w.Count)
	stats.Waiting.Add(evidence.Waiting{Time: (w.Readied - w.Began) * time.Duration(w.Count), Ended: w.Count})
	stats.Ahead += int64(max(w.Position-1, 0)) * w.Count
	if isSameWait(at, next) && !w.WokeOthers {
		stats.Futile += w.Count
	}
	if w.WokeThread {
		stats.ProcStarts += w.Count
	}
	if w.Locked {
		stats.Pinned += w.Count
	}
	if w.End == Syscall && w.Ran >= evidence.SlowSyscall {
		stats.Slow += w.Count
	}
}

// isSameWait reports whether two sites are one operation, reached from one line. They may work for different sites.
func isSameWait(a, b *evidence.Site) bool {
	return a != nil && b != nil && a.Op == b.Op && a.At() == b.At() && a.Stack.Root() == b.Stack.Root()
}

func (c *converter) addUse(use Use) {
	if c.site(use.Site) == nil || use.Count <= 0 {
		return
	}
	operation := evidence.Operation{
		Outcome: use.Outcome, Site: c.site(use.Site),
		Channel: c.site(use.Channel), After: c.site(use.From), IsSignal: use.ItemSize == 0,
	}
	c.segment.AddUse(operation, use.Count)
}
