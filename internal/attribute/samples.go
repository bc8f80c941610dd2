package attribute

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

// A summedSample adds up the samples, from all the segments, that have the same stack, goroutine family and cause.
type summedSample struct {
	evidence.Sample
	// hasCauses is set if the probe recorded which line the thread was working for.
	hasCauses bool
	when      Periods
}

// addSamples charges every sample that tracing did not distort. Until finish, a charge's Share is in seconds.
func (b *Bill) addSamples() {
	sampled := b.undistorted(b.Segments.WithSamples())
	capture := b.Segments.Span()
	var sums evidence.Table[evidence.Circumstances, summedSample]
	var counters evidence.Counters
	for _, s := range sampled {
		b.Wall += s.Sampled
		counters.Add(s.Counters)
		periods := periodsOf(s, capture)
		for _, sample := range s.Samples {
			empty := summedSample{Sample: evidence.Sample{Circumstances: sample.Circumstances}, hasCauses: s.HasCauses}
			sum := sums.Row(sample.Circumstances, empty)
			sum.Add(sample.Weight)
			sum.when.add(periods, sample.CPU.Seconds())
		}
	}
	b.Counters = counters.Over(b.Wall)

	var counted evidence.Weight
	for i := range sums.Rows {
		sample := &sums.Rows[i]
		if sample.Site.Class.Capture || sample.Blame != nil && sample.Blame.Class.Capture {
			b.add(&Charge{
				Share: sample.CPU.Seconds(), Category: report.Capture, Class: sample.Site.Class,
				Stack: sample.Site.Stack, Family: b.FamilyOf(evidence.Family{}), When: sample.when,
			})
			continue
		}
		b.CPU += sample.CPU
		if sample.Count > 0 {
			counted.Add(sample.Weight)
		}
		b.addSample(sample)
	}
	b.Samples = counted.EffectiveCount()
	b.PeakCPUs = max(peakCPUs(sampled), b.Cores(1))
}

// peakCPUs returns the most CPUs that one process kept busy for about a second, or a third of a shorter capture.
func peakCPUs(sampled evidence.Segments) (peak float64) {
	// A stretch shorter than this has too few samples to show a peak.
	const shortest = 200 * time.Millisecond
	enough := min(max(sampled.Span().Length()/3, shortest), time.Second)
	var cpu, length time.Duration
	for i, s := range sampled {
		if i > 0 && s.Replica != sampled[i-1].Replica {
			cpu = 0
			length = 0
		}
		peak = max(peak, s.PeakCPUs)
		cpu += s.CPU()
		length += s.Sampled
		if length >= enough {
			peak = max(peak, float64(cpu)/float64(length))
			cpu = 0
			length = 0
		}
	}
	return peak
}

// addSample charges a sample to its recorded cause or to the operation on its stack. A sample
// in the scheduler that has neither is put aside for sharePools.
func (b *Bill) addSample(s *summedSample) {
	c := &Charge{
		Share: s.CPU.Seconds(), Category: categoryOf(s.Site.Class), Class: s.Site.Class,
		Stack: s.Site.Stack, Family: b.familyOfSample(&s.Sample), When: s.when,
	}
	// Blame is the site that sent the thread into the scheduler. The runtime sorts its timers on any thread
	// that gets there, so that work is not the site's doing unless the site set the timer that fired.
	if s.Blame != nil && (c.Pool != goruntime.Timers || s.Reason == evidence.AfterTimer) {
		b.addBlamed(c, s)
		return
	}
	if c.Pool != goruntime.NoPool {
		b.pooled = append(b.pooled, c)
		return
	}

	// contextEvidence says how well a line is known that is not on the sample's own stack.
	contextEvidence := report.Estimated
	if s.hasCauses {
		contextEvidence = report.Measured
	}
	if b.userOf(s.Site).IsZero() && !c.GC {
		c.Context = c.Family.behalf
		if s.For != nil {
			c.Context = s.For.Stack
			b.noteRecordedBehalf(c)
		}
	}
	if c.Category == report.Scheduler {
		c.Entry, c.Evidence = b.entryOfOperation(c, s.Site, contextEvidence)
	}
	if c.Entry != nil && s.Object != 0 {
		c.Entry.objects[object{address: s.Object}] += c.Share
	}
	b.add(c)
}

// entryOfOperation returns the entry that pays for a sample inside an operation, and how that is known.
func (b *Bill) entryOfOperation(c *Charge, site *evidence.Site, contextEvidence report.Evidence) (*Entry, report.Evidence) {
	start := c.Family.Start
	switch {
	case c.Op == goruntime.StackGrowth:
		return b.growthEntry(c), contextEvidence
	case c.Op == goruntime.TimerFire && start != nil:
		return start, contextEvidence
	case c.Context != nil:
		return b.entryAt(c.Op, site, c.Context), contextEvidence
	case site.At().IsZero() && c.Op != goruntime.TimerFire:
		return nil, report.Unattributed // macOS and Windows cut some stacks short
	}
	return b.entryAt(c.Op, site, nil), report.Measured
}

// growthEntry returns the entry that pays when a goroutine's stack grows. That happens wherever a call
// overflows it, so the cost is gathered under the go statement, or else under the goroutine's function.
func (b *Bill) growthEntry(c *Charge) *Entry {
	family := c.Family
	if start := family.Start; start != nil {
		e := b.entry(Site{User: start.User, Origin: start.Origin, Op: c.Op}, start.OnBehalf)
		e.Stack = start.Stack
		return e
	}
	if len(c.Stack) >= goruntime.MaxProfileDepth || c.At().IsZero() {
		return b.entryAt(c.Op, nil, nil) // the stack was cut short, and does not show its goroutine
	}
	if family.growth == nil {
		outermost := slices.IndexFunc(c.Stack, func(f callstack.Frame) bool { return f.Func == goruntime.Entry(c.Stack) })
		family.growth = b.entryAt(c.Op, evidence.NewSite(c.Stack[outermost:], nil), c.Context)
	}
	return family.growth
}

// addBlamed charges a sample in the scheduler to the site that the thread was working for.
func (b *Bill) addBlamed(c *Charge, s *summedSample) {
	switch s.Reason {
	case evidence.AfterExit:
		c.Entry = b.startOf(evidence.Family{Start: s.Blame, ByTimer: s.Blame.Op == goruntime.TimerArm})
	case evidence.AfterTimer:
		c.Entry = b.timerEntry(s.Blame)
	case evidence.AfterPreempt:
		c.Entry = b.entryAt(goruntime.Preempt, nil, s.Blame.Stack)
	case evidence.AfterSyscall:
		c.Entry = b.recordedEntry(goruntime.Syscall, s.Blame)
	default:
		c.Entry = b.recordedEntry(goruntime.NoOp, s.Blame)
	}
	if c.Entry == nil {
		c.Category = categoryOf(s.Blame.Class)
		b.add(c)
		return
	}
	c.Category = report.Scheduler
	c.Evidence = report.Measured
	c.Op = c.Entry.Op
	c.GC = false
	c.Pool = cmp.Or(c.Pool, goruntime.Idling)
	// The blamed site's innermost frame is the one that entered the scheduler, which the sample shows already.
	blamed := s.Blame.Stack
	c.Context = slices.Concat(blamed[min(1, len(blamed)-1):], s.Blame.For.Frames())
	b.add(c)
}

// add finds the user's line for a charge, and lists the charge in the bill and in its entry.
func (b *Bill) add(c *Charge) {
	c.User = b.Owners.NearestUser(c.Stack)
	if c.User.IsZero() {
		c.User = b.Owners.NearestUser(c.Context)
	}
	b.Charges = append(b.Charges, c)
	if c.Entry == nil {
		return
	}
	c.Entry.Charges = append(c.Entry.Charges, c)
	if c.Pool == goruntime.NoPool {
		c.Entry.families[c.Family] += c.Share
	}
}

func categoryOf(c goruntime.Class) report.Category {
	switch {
	case c.Capture:
		return report.Capture
	case c.GC:
		return report.GC
	case c.Op != goruntime.NoOp || c.Pool != goruntime.NoPool:
		return report.Scheduler
	}
	return report.Work
}
