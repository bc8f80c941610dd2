package attribute

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/capture/recording"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
)

// Uses counts operations by their outcome.
type Uses struct {
	Sent, Received, Closed, Missed, Armed int64
	// Signals counts the sends and receives on channels whose items have no size.
	Signals int64

	// after counts the sends by the channel that their goroutine had just received from.
	after map[object]int64
}

// An object is a channel, known by where it was made, or a lock or Cond, known by its address.
type object struct {
	made    Site
	address uint64
}

// A recorded is one recording that is being added to a bill.
type recorded struct {
	*Bill
	read.Recording
	classes map[recording.ID]goruntime.Class
	sites   map[recordedSite]*Entry
}

type recordedSite struct {
	id recording.ID
	op goruntime.Op
}

func (b *Bill) addRecordings() {
	for _, rec := range b.Evidence.Recordings {
		r := &recorded{b, rec, map[recording.ID]goruntime.Class{}, map[recordedSite]*Entry{}}
		if b.Wall += rec.Length; rec.Watched == 0 || len(rec.Waits) > 0 { // else there are only samples
			b.Watched += cmp.Or(rec.Watched, rec.Length)
		}
		b.countThreadSwitches(rec.Window)
		r.addWaits()
		r.addUses()
		r.addSamples()
		r.countGoroutines()
		for i, from := 0, (recording.Reading{}); i < len(rec.Readings); i++ {
			if to := rec.Readings[i]; to.At-from.At >= min(time.Second, rec.Length/3) && to.At > from.At {
				b.PeakCPUs, from = max(b.PeakCPUs, float64(to.CPU-from.CPU)/float64(to.At-from.At)), to
			}
		}
	}
	b.PeakCPUs = max(b.PeakCPUs, float64(b.CPU)/float64(max(b.Wall, 1)))
}

func (r *recorded) class(id recording.ID) goruntime.Class {
	class, ok := r.classes[id]
	if !ok {
		class = goruntime.Classify(r.Stack(id))
		r.classes[id] = class
	}
	return class
}

// entryAt returns nil for no site, and for a site of the collector or the capture.
// With no operation given, it is the one in the site's stack.
func (r *recorded) entryAt(id recording.ID, op goruntime.Op) *Entry {
	key := recordedSite{id, op}
	e, ok := r.sites[key]
	if class := r.class(id); !ok && r.Stack(id) != nil && !class.GC && !class.Capture {
		e = r.entry(cmp.Or(op, goruntime.Locate(r.Stack(id)).Op, goruntime.OtherWait), r.Stack(id), r.For(id))
	}
	r.sites[key] = e
	return e
}

// startAt returns the entry of a go statement, or of a timer that starts goroutines.
func (r *recorded) startAt(id recording.ID) *Entry {
	if r.class(id).Op == goruntime.TimerArm {
		return r.entryAt(id, goruntime.TimerFire)
	}
	return r.entryAt(id, goruntime.Go)
}

func (r *recorded) familyOf(born recording.ID) *Family {
	start := r.startAt(born)
	family := r.family(start)
	family.Start = start
	return family
}

// firedAt returns the entry that pays for a timer's firing. A sleep has no other line than its own.
func (r *recorded) firedAt(id recording.ID) *Entry {
	if r.class(id).Op == goruntime.Sleep {
		return r.entryAt(id, goruntime.Sleep)
	}
	return r.entryAt(id, goruntime.TimerFire)
}

func (r *recorded) channel(id recording.ID) object {
	if e := r.entryAt(id, goruntime.OtherWait); e != nil {
		return object{made: e.Site}
	}
	return object{}
}

var kindOfEnd = map[recording.End]exectrace.Kind{
	recording.Woken: exectrace.Woken, recording.Timer: exectrace.Timer, recording.Polled: exectrace.Polled,
	recording.Created: exectrace.Created, recording.Yielded: exectrace.Yielded, recording.Syscall: exectrace.Syscall,
}

func (r *recorded) addWaits() {
	type key struct {
		kind          exectrace.Kind
		to, from      *Entry
		waiter, waker *Family
	}
	flows, positions := map[key]*Flow{}, map[*Flow]int64{}
	for _, w := range r.Waits {
		k := key{kind: kindOfEnd[w.End], waiter: r.familyOf(w.Born)}
		switch w.End {
		case recording.Created:
			k.to, k.waker = r.startAt(w.Site), r.familyOf(w.ByBorn)
		case recording.Syscall:
			k.to = r.entryAt(w.Site, goruntime.Syscall)
		case recording.Timer:
			k.to, k.from = r.entryAt(w.Site, 0), r.firedAt(w.By)
		default:
			k.to, k.from, k.waker = r.entryAt(w.Site, 0), r.entryAt(w.By, 0), r.familyOf(w.ByBorn)
		}
		if k.to == nil || w.Count <= 0 {
			continue
		}
		f := flows[k]
		if f == nil {
			f = &Flow{Edge: exectrace.Edge{Kind: k.kind, Op: k.to.Op}, To: k.to, From: k.from, Waiter: k.waiter, Waker: k.waker}
			flows[k] = f
			r.addFlow(f)
		}
		f.Count += w.Count
		f.Run.AddN(w.Ran, w.Count)
		f.Waiting.Add(exectrace.Waiting{Time: (w.Readied - w.Began) * time.Duration(w.Count), Ended: w.Count})
		positions[f] += int64(max(w.Position, 1)) * w.Count
		if next := r.entryAt(w.Next, 0); next != nil && !w.WokeOthers && next.At() == k.to.At() && (next.Remote || next == k.to) {
			f.Futile += w.Count
		}
		if w.WokeThread {
			f.ProcStarts += w.Count
		}
		if w.Locked {
			f.Pinned += w.Count
		}
		if w.End == recording.Syscall && w.Ran >= exectrace.SlowSyscall {
			f.Slow += w.Count
		}
	}
	for f, sum := range positions {
		// Among n that one call wakes, the mean position is (n+1)/2.
		f.Calls = int64(float64(f.Count) / (2*float64(sum)/float64(f.Count) - 1))
		if r.Recording.Watched > 0 && f.Kind != exectrace.Syscall {
			f.Gap = time.Duration(f.Count) * plainSwitch
		}
		f.addDrives(&f.Stats, cmp.Or(r.Recording.Watched, time.Second))
		if r.Recording.Watched > 0 && f.Op == goruntime.TimerFire {
			f.drives[goruntime.Timers] = f.drives[goruntime.Exiting]
		}
	}
	for _, life := range r.Lives {
		if start := r.startAt(life.Born); start != nil && life.Count > 0 {
			start.Lives.AddN(life.Ran, life.Count)
		}
	}
}

func (r *recorded) addUses() {
	for _, use := range r.Uses {
		e := r.entryAt(use.Site, 0)
		if e == nil {
			continue
		}
		u := &e.Uses
		if counter := map[recording.Outcome]*int64{
			recording.Sent: &u.Sent, recording.Received: &u.Received, recording.Closed: &u.Closed, recording.Missed: &u.Missed, recording.Armed: &u.Armed,
		}[use.Outcome]; counter != nil {
			*counter += use.Count
		}
		if use.Outcome > recording.Received {
			continue
		}
		e.objects[r.channel(use.Channel)] += float64(use.Count)
		if use.ItemSize == 0 {
			u.Signals += use.Count
		}
		if u.after == nil {
			u.after = map[object]int64{}
		}
		u.after[r.channel(use.From)] += use.Count
	}
}

func (r *recorded) addSamples() {
	charges := map[recording.Sample]*Charge{}
	var order []recording.Sample
	for _, s := range r.Recording.Samples {
		class, cpu := r.class(s.Stack), max(s.CPU, 0)
		// Only these fields tell one charge from another.
		s = recording.Sample{Stack: s.Stack, Born: s.Born, For: s.For, Blame: s.Blame, Reason: s.Reason, Object: s.Object, Channel: s.Channel}
		if class.Pool == goruntime.NoPool && !goruntime.StopsThread(r.Stack(s.Stack)) {
			s.Blame, s.Reason = 0, 0
		}
		if class.Op == goruntime.NoOp || !goruntime.OnObject(r.Stack(s.Stack)) {
			s.Object, s.Channel = 0, 0
		}
		if charges[s] == nil {
			charges[s], order = &Charge{Class: class, Stack: r.Stack(s.Stack), Family: r.familyOf(s.Born)}, append(order, s)
		}
		charges[s].Share += cpu.Seconds()
		if !class.Capture && !r.class(s.Blame).Capture {
			r.CPU, r.Samples = r.CPU+cpu, r.Samples+1
		}
	}
	for _, s := range order {
		c := charges[s]
		if s.Blame != 0 && (c.Pool != goruntime.Timers || s.Reason == recording.Firing) { // tidying the timer heap is for no one goroutine
			r.addBlamed(c, s)
			continue
		}
		if r.Owners.NearestUser(c.Stack).IsZero() && !c.GC {
			c.Context = r.Stack(s.For)
		}
		if r.Recording.Watched > 0 { // whom a goroutine works for was seen only now and then
			r.addSample(c, report.Estimated)
		} else {
			r.addSample(c, report.Measured)
		}
		if c.Entry != nil && s.Object != 0 {
			c.Entry.objects[object{address: s.Object}] += c.Share
		}
	}
}

// addBlamed charges a sample in the scheduler to the site that the thread was working for.
func (r *recorded) addBlamed(c *Charge, s recording.Sample) {
	switch s.Reason {
	case recording.Exiting:
		c.Entry = r.startAt(s.Blame)
	case recording.Firing:
		c.Entry = r.firedAt(s.Blame)
	case recording.Preempted:
		c.Entry = r.entry(goruntime.Preempt, nil, r.Stack(s.Blame))
	case recording.Returning:
		c.Entry = r.entryAt(s.Blame, goruntime.Syscall)
	default:
		c.Entry = r.entryAt(s.Blame, 0)
	}
	if c.Category = categoryOf(r.class(s.Blame)); c.Entry != nil {
		blame := r.Stack(s.Blame)
		c.Category, c.Evidence, c.Op, c.GC = report.Scheduler, report.Measured, c.Entry.Op, false
		c.Pool, c.Context = cmp.Or(c.Pool, goruntime.Idling), slices.Concat(blame[min(1, len(blame)-1):], r.For(s.Blame))
	}
	r.add(c)
}

// countGoroutines works out each family's number at even steps, from the starts and ends that were picked.
func (r *recorded) countGoroutines() {
	const steps = 8
	changes := map[*Family]*[steps + 1]int64{}
	note := func(born recording.ID, at time.Duration, n int64) {
		family := r.familyOf(born)
		if changes[family] == nil {
			changes[family] = new([steps + 1]int64)
		}
		changes[family][min(max(at*steps/max(r.Length, 1), 0), steps)] += n
	}
	for _, w := range r.Waits {
		if w.End == recording.Created {
			note(w.Site, w.Began, w.Count)
		}
	}
	for _, life := range r.Lives {
		note(life.Born, life.Ended, -life.Count)
	}
	for family, change := range changes {
		if family.Population = nil; r.Recording.Watched > 0 {
			continue // starts and ends were seen only now and then
		}
		var alive int64
		for step := range steps {
			alive += change[step]
			family.Population = append(family.Population, Headcount{r.Length * time.Duration(step+1) / steps, alive})
		}
	}
}
