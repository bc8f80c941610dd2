// Package delay finds what holds requests up, and names the line and the fix.
//
// A request is a goroutine that runs briefly after a socket or a frequent timer
// woke it, or that such a goroutine gave work to. Their long waits are grouped
// into episodes. Each episode is blamed on what held the Ps, the world or the
// lock meanwhile, and the episodes with one cause make a finding.
//
// A P is one of the GOMAXPROCS slots in which threads run goroutines, and a turn is one stretch for
// which a goroutine had one. To hold the world is to stop every goroutine, as runtime.ReadMemStats does.
// A crowd is many goroutines that one line starts or wakes at once. A hold-up is a wait of evidence.LongWait
// or more, and a freeze is a time in which the OS did not run the process. The Root of a wait or a turn is the
// wait for a timer or a socket that led to it, and Hops counts the wake-ups since then, so it is zero for the
// goroutine that the timer or the socket woke itself.
package delay

import (
	"cmp"
	"embed"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules"
)

// pages holds NAME.md for each rule that is not also a rule about CPU.
//
//go:embed *.md
var pages embed.FS

// A check is a rule, and the way to describe a cause of delay that fits it.
type check struct {
	rules.Rule
	// describe finds the line, and words the finding.
	describe func(*diagnosis, *cause) *rules.Finding
}

// Rules returns the rules about delay.
func Rules() (list []rules.Rule) {
	for _, c := range []*check{longRunner, wakeBurst, stopTheWorld, gcPressure, slowHolder, cpuThrottling, overload} {
		rule := c.Rule
		if rule.Pages == nil {
			rule.Pages = pages
		}
		list = append(list, rule)
	}
	return list
}

// A Subject is what is diagnosed.
type Subject struct {
	*rules.Subject
	// Locate turns a frame into a place in the report.
	Locate func(callstack.Frame) report.Location
}

// A diagnosis holds what is learnt from all the timelines together, since one short trace shows too little to judge by.
type diagnosis struct {
	Subject
	timelines []*evidence.Timeline
	watched   time.Duration

	// wakes adds up the waits that ended at each site, and arrivals holds the sites at which requests arrive.
	wakes    map[*evidence.Site]evidence.Wakes
	arrivals map[*evidence.Site]arrival
	// requests counts all requests. served counts those that come from a socket or pass work
	// to other goroutines, and so leaves out a loop that only ticks.
	requests, served float64

	// wakesCrowd holds the sites that were seen to start or wake a crowd of goroutines.
	wakesCrowd map[*evidence.Site]bool
	// pools holds the sites at which requests wait for a slot in a pool.
	pools map[*evidence.Site]bool
	// releasesQuickly holds the sites that were seen to release a lock that they had held only briefly.
	releasesQuickly map[*evidence.Site]bool
	// userFrames caches each site's frames in the user's code.
	userFrames map[*evidence.Site]callstack.Stack
	// helpers holds the functions that quick requests run too, or that have several callers.
	helpers map[string]bool

	// isBatchJob is set if a cause was not reported because the program serves no requests.
	isBatchJob bool
	// noise is the longest hold-up that other processes caused. A slow holder has to stand out from it.
	noise time.Duration
}

// Diagnose returns the figures of delay, and the findings, worst first.
func Diagnose(s Subject) (report.Latency, []*rules.Finding) {
	d := &diagnosis{
		Subject: s,
		wakes:   map[*evidence.Site]evidence.Wakes{}, arrivals: map[*evidence.Site]arrival{},
		wakesCrowd: map[*evidence.Site]bool{}, pools: map[*evidence.Site]bool{}, releasesQuickly: map[*evidence.Site]bool{},
		userFrames: map[*evidence.Site]callstack.Stack{},
	}
	for _, t := range s.Segments.WithEvents().Timelines() {
		d.timelines = append(d.timelines, &t)
		d.watched += t.Length()
	}
	d.findArrivals()
	d.findPools()
	var episodes []*episode
	for _, t := range d.timelines {
		episodes = append(episodes, d.findEpisodes(t)...)
	}
	d.countRequests(episodes)

	causes := d.findCauses(episodes)
	var findings []*rules.Finding
	for _, c := range causes {
		findings = append(findings, d.finding(c))
	}
	return d.latency(d.newCause(episodes), causes), findings
}

// findEpisodes groups one timeline's waits into episodes, and blames each on a cause where it can.
func (d *diagnosis) findEpisodes(t *evidence.Timeline) []*episode {
	var forProc, forGoroutine []wait
	for _, w := range d.requestWaits(t) {
		if w.isForProc() {
			forProc = append(forProc, w)
		} else {
			forGoroutine = append(forGoroutine, w)
		}
	}
	v := newView(t)
	episodes := groupIntoEpisodes(t, forProc)
	d.blameProcs(v, episodes)
	episodes = append(episodes, d.blameLocks(v, forGoroutine, episodes)...)
	for _, e := range episodes {
		d.discountCrowds(e)
	}
	return slices.DeleteFunc(episodes, func(e *episode) bool { return len(e.waits) == 0 })
}

// A cause is the episodes that one thing is to blame for.
type cause struct {
	// rule and key are those of its episodes.
	rule     *check
	key      any
	episodes []*episode
	// waits, holders and length add up the episodes'.
	waits   []wait
	holders []holder
	length  time.Duration
	// p99 and longest are the delays of all requests, had this been the only cause.
	p99, longest time.Duration
}

func (d *diagnosis) newCause(episodes []*episode) *cause {
	c := &cause{episodes: episodes}
	for _, e := range episodes {
		c.rule = e.rule
		c.key = e.key
		c.length += e.Length()
		c.waits = append(c.waits, e.waits...)
		c.holders = append(c.holders, e.holders...)
	}
	c.p99, c.longest = d.measure(c.waits)
	return c
}

// groupIntoCauses groups the explained episodes by their rule and a key, in the order in which each is first seen.
func (d *diagnosis) groupIntoCauses(episodes []*episode, key func(*episode) any) (causes []*cause) {
	type ruleAndKey struct {
		rule *check
		key  any
	}
	var groups evidence.Table[ruleAndKey, []*episode]
	for _, e := range episodes {
		if e.rule != nil {
			group := groups.Row(ruleAndKey{e.rule, key(e)}, nil)
			*group = append(*group, e)
		}
	}
	for _, group := range groups.Rows {
		causes = append(causes, d.newCause(group))
	}
	return causes
}

// findCauses returns the causes that are worth a finding, worst first.
func (d *diagnosis) findCauses(episodes []*episode) (causes []*cause) {
	// One line may be reached by many stacks, so episodes are grouped again once each has its line.
	finalKeys := map[*episode]any{}
	for _, c := range d.groupIntoCauses(episodes, func(e *episode) any { return e.key }) {
		key := c.key
		if c.rule != cpuThrottling {
			key = c.rule.describe(d, c).Site.User
		} else if c.key == byOtherProcesses {
			d.noise = c.longest
		}
		for _, e := range c.episodes {
			finalKeys[e] = key
		}
	}
	for _, c := range d.groupIntoCauses(episodes, func(e *episode) any { return finalKeys[e] }) {
		if d.delaysOnlyBackgroundLoops(c) {
			d.isBatchJob = d.served == 0
		} else if d.matters(c) {
			causes = append(causes, c)
		}
	}
	slices.SortStableFunc(causes, func(a, b *cause) int { return cmp.Compare(b.rank(), a.rank()) })
	return causes
}

// rank orders causes by their 99th percentile, plus a tenth of their longest delay so that a rare stall counts too.
// The machine's other work is no fault of the program's, so it comes last.
func (c *cause) rank() time.Duration {
	if c.key == byOtherProcesses {
		return 0
	}
	return c.p99 + c.longest/10
}

// matters reports whether a cause is worth a finding. It asks for more
// evidence where a passing moment on a busy machine would look the same.
func (d *diagnosis) matters(c *cause) bool {
	const (
		noticeable, stall = report.NoticeableDelay, report.Stall
		// Among few requests, one unlucky wait is the whole 99th percentile.
		fewestHeldUp = 10
		// It takes this many episodes to show that something repeats.
		repeatedly = 3
		// These are the least parts of the watched time that other processes, an overload and a slow holder must last.
		othersShare, overloadShare, lockShare = 0.25, 0.05, 0.01
	)
	episodes := len(c.episodes)
	share := ratio(c.length, d.watched)
	switch {
	case c.longest < stall && c.rule != slowHolder && countOver(c.waits, evidence.LongWait) < fewestHeldUp:
		return false
	case c.key == byOtherProcesses:
		return c.p99 >= 2*noticeable && (episodes >= repeatedly || share >= othersShare && c.length >= time.Second)
	case c.rule == overload:
		return c.p99 >= 2*noticeable && share >= overloadShare
	case c.rule == slowHolder && d.holderIsARequest(c):
		return c.longest > 2*d.noise && (c.longest >= stall || c.p99 >= noticeable && episodes >= repeatedly)
	case c.rule == slowHolder && c.longest >= 2*max(noticeable, d.noise) && share >= lockShare:
		return true // few may wait at the lock only because the rest are queued behind them
	}
	return c.longest >= stall || c.p99 >= 2*noticeable || c.p99 >= noticeable && episodes >= 2
}

// delaysOnlyBackgroundLoops reports whether the run queue is long much of the time,
// and those who wait are only loops on timers that serve nobody, such as a progress meter.
func (d *diagnosis) delaysOnlyBackgroundLoops(c *cause) bool {
	const nearlyAll, muchOfTheTime = 0.8, 0.3
	var background, all float64
	for _, w := range c.waits {
		all += w.Count
		isLoopItself := !isSocket(w.Root) && w.Hops == 0 && w.Kind != evidence.InRunQueue
		if !d.bringsWork(w.Root) || isLoopItself {
			background += w.Count
		}
	}
	return background >= nearlyAll*all && ratio(c.length, d.watched) >= muchOfTheTime
}
