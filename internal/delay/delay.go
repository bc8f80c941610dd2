// Package delay finds what holds requests up, and names the line and the cure.
//
// A request is a goroutine that runs briefly after a socket or a frequent timer
// woke it, or that such a goroutine gave work to. Their long waits are grouped
// into episodes. Each episode is blamed on what held the Ps, the world or the
// lock meanwhile, and the episodes with one cause make a finding.
package delay

import (
	"cmp"
	"embed"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture/recording"
	"github.com/schedtax/schedtax/internal/delay/timeline"
	"github.com/schedtax/schedtax/internal/read"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/source"
)

// Pages holds NAME.md for each rule that is not also a rule about CPU.
//
//go:embed *.md
var Pages embed.FS

// A Rule is one kind of cause.
type Rule struct {
	Name, Summary string
	// describe finds the line, and words the finding.
	describe func(*diagnosis, *cause) *Finding
}

// Rules returns all the rules.
func Rules() []*Rule {
	return []*Rule{longRunner, wakeBurst, stopTheWorld, gcPressure, slowHolder, cpuThrottling, overload}
}

// A Subject is what is diagnosed.
type Subject struct {
	Evidence *read.Evidence
	Owners   *source.Owners
	Source   *source.Finder
	// Locate turns a frame into a place in the report.
	Locate func(callstack.Frame) report.Location
}

type diagnosis struct {
	Subject
	timelines []*timeline.Timeline
	watched   time.Duration
	// requests counts the wake-ups at inlets, and served those at the inlets that bring in work for others.
	requests, served float64
	wakes            map[*timeline.Site]timeline.Wakes
	inlets           map[*timeline.Site]inlet
	// These say what is known of a site from all the episodes.
	crowded, pools, releasesQuickly map[*timeline.Site]bool
	users                           map[*timeline.Site]callstack.Stack
	// shared holds the functions that quick requests run.
	shared map[string]bool
	// batch is set if a cause was let pass as a batch job's.
	batch bool
	// noise is the longest hold-up that other processes caused.
	noise time.Duration
}

// A cause is the episodes that one thing is to blame for.
type cause struct {
	rule         *Rule
	key          any
	episodes     []*episode
	waits        []wait
	held         []holder
	length       time.Duration
	p99, longest time.Duration
}

// Diagnose returns the figures of delay, and the findings, worst first.
func Diagnose(s Subject) (report.Latency, []*Finding) {
	var timelines []*timeline.Timeline
	for _, r := range s.Evidence.Recordings {
		if r.Watched == 0 {
			timelines = append(timelines, fromRecording(r.Recording, max(s.Evidence.GOMAXPROCS(), 1)))
		}
	}
	if len(timelines) == 0 {
		for _, t := range s.Evidence.Traces {
			timelines = append(timelines, t.Timeline)
		}
	}
	return diagnose(s, timelines)
}

func diagnose(s Subject, timelines []*timeline.Timeline) (report.Latency, []*Finding) {
	d := &diagnosis{
		Subject: s, timelines: timelines, wakes: map[*timeline.Site]timeline.Wakes{}, inlets: map[*timeline.Site]inlet{}, users: map[*timeline.Site]callstack.Stack{},
		crowded: map[*timeline.Site]bool{}, pools: map[*timeline.Site]bool{}, releasesQuickly: map[*timeline.Site]bool{},
	}
	for _, t := range timelines {
		d.watched += t.Length
	}
	d.findInlets()
	d.findPools()
	var episodes []*episode
	for _, t := range timelines {
		episodes = append(episodes, d.findEpisodes(t)...)
	}
	all := d.newCause(episodes)
	for _, s := range d.inlets {
		d.requests += s.Sockets + s.Timers
	}
	for _, w := range all.waits {
		d.requests += w.unseen
	}
	all.p99, all.longest = d.measure(all.waits)
	findings := d.findings(episodes)
	return d.summary(all, findings), findings
}

func (d *diagnosis) findEpisodes(t *timeline.Timeline) []*episode {
	var forProc, forOthers []wait
	for _, w := range d.requestWaits(t) {
		if w.Kind == recording.Queued || w.Kind == recording.Drafted {
			forProc = append(forProc, w)
		} else {
			forOthers = append(forOthers, w)
		}
	}
	v, episodes := newView(t), split(t, forProc)
	d.blameProcs(v, episodes)
	episodes = append(episodes, d.blameLocks(v, forOthers, episodes)...)
	for _, e := range episodes {
		d.discountCrowds(e)
	}
	return slices.DeleteFunc(episodes, func(e *episode) bool { return len(e.waits) == 0 })
}

func (d *diagnosis) newCause(episodes []*episode) *cause {
	c := &cause{episodes: episodes}
	for _, e := range episodes {
		c.rule, c.key, c.length = e.rule, e.key, c.length+e.Length()
		c.waits, c.held = append(c.waits, e.waits...), append(c.held, e.held...)
	}
	return c
}

// causes groups the explained episodes by a key, in the order in which each is first seen.
func (d *diagnosis) causes(episodes []*episode, key func(*episode) any) (causes []*cause) {
	type ruleKey struct {
		rule *Rule
		key  any
	}
	var order []ruleKey
	groups := map[ruleKey][]*episode{}
	for _, e := range episodes {
		if k := (ruleKey{e.rule, key(e)}); e.rule != nil {
			if groups[k] == nil {
				order = append(order, k)
			}
			groups[k] = append(groups[k], e)
		}
	}
	for _, k := range order {
		c := d.newCause(groups[k])
		c.p99, c.longest = d.measure(c.waits)
		causes = append(causes, c)
	}
	return causes
}

func (d *diagnosis) findings(episodes []*episode) (findings []*Finding) {
	// One line may be reached by many stacks, so causes are grouped again once each has its line.
	lines := map[*episode]any{}
	for _, c := range d.causes(episodes, func(e *episode) any { return e.key }) {
		line := c.key
		if c.rule != cpuThrottling {
			line = c.rule.describe(d, c).Line
		} else if c.key == byOthers {
			d.noise = c.longest
		}
		for _, e := range c.episodes {
			lines[e] = line
		}
	}
	for _, c := range d.causes(episodes, func(e *episode) any { return lines[e] }) {
		if d.isBatch(c) {
			d.batch = d.served == 0
		} else if d.matters(c) {
			findings = append(findings, d.finding(c))
		}
	}
	// The machine's other work is no fault of the program's, so it comes last.
	slices.SortStableFunc(findings, func(a, b *Finding) int { return cmp.Compare(b.cause.rank(), a.cause.rank()) })
	return findings
}

func (c *cause) rank() time.Duration {
	if c.key == byOthers {
		return 0
	}
	return c.p99 + c.longest/10
}

// matters holds a cause to more evidence if a passing moment on a busy machine would look the same.
func (d *diagnosis) matters(c *cause) bool {
	const noticeable, stall = report.NoticeableDelay, report.Stall
	const fewest = 10 // among few requests, one unlucky wait is the whole p99
	switch n := len(c.episodes); {
	case c.longest < stall && c.rule != slowHolder && countOver(c.waits, timeline.LongWait) < fewest:
		return false
	case c.key == byOthers:
		return c.p99 >= 2*noticeable && (n >= 3 || c.length >= max(d.watched/4, time.Second))
	case c.rule == overload:
		return c.p99 >= 2*noticeable && c.length >= d.watched/20
	case c.rule == slowHolder && d.isOrdinaryHolder(c):
		return c.longest > 2*d.noise && (c.longest >= stall || c.p99 >= noticeable && n >= 3)
	case c.rule == slowHolder && c.longest >= 2*max(noticeable, d.noise) && ratio(c.length, d.watched) >= 0.01:
		return true // few may wait at the lock only because the rest are queued behind them
	default:
		return c.longest >= stall || c.p99 >= 2*noticeable || c.p99 >= noticeable && n >= 2
	}
}

// isBatch reports whether the queue is long most of the time, and those who wait
// are only loops on timers that serve nobody, such as a progress meter.
func (d *diagnosis) isBatch(c *cause) bool {
	var own, all float64
	for _, w := range c.waits {
		if all += w.Count; !d.serves(w.Root) || !isSocket(w.Root) && w.Hops == 0 && w.Kind != recording.Queued {
			own += w.Count
		}
	}
	return own >= 0.8*all && ratio(c.length, d.watched) >= 0.3
}
