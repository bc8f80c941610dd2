package probe

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/recording"
	"github.com/schedtax/schedtax/internal/evidence"
)

// The kinds of record, as runtime/log.go.txt numbers them.
const (
	frameRecord = iota + 1
	siteRecord
	sampleRecord
	waitRecord
	lifeRecord
	useRecord
	pauseRecord
	holdupRecord
	freezeRecord
)

// siteBits is how many bits the probe's number for a site can take. A word may hold something else above them.
const siteBits = 24

// A Decoder turns the probe's records into segments. Its zero value is ready.
type Decoder struct {
	// calls and sites are what the probe has described, by address and by its own numbers.
	calls map[uint64][]call
	sites map[uint64][]uint64

	// open is the recording that will be the next segment, and ids holds its numbers for the probe's sites.
	open recording.Builder
	ids  map[uint64]recording.ID
	// unpriced holds the samples that await a reading of the CPU time.
	unpriced []rawSample

	closed recording.Series
	// closedAt is when the latest segment ended. The usage and the lost records are counted up to then.
	closedAt    time.Duration
	closedUsage capture.Usage
	closedLost  int64
	// gauges has taken in every reading since then.
	gauges evidence.Gauges
}

// A rawSample is a sample that is decoded only once its segment is known.
type rawSample struct {
	at time.Duration
	// weight is how many samples it stands for, if the probe could not log them all.
	weight int64
	rest   fields
}

type call struct {
	callstack.Frame
	wrapper bool
}

// Add takes in one record. The order of the fields in each literal is the order of the record's words.
func (d *Decoder) Add(kind byte, record []byte) {
	if d.calls == nil {
		d.calls = map[uint64][]call{}
		d.sites = map[uint64][]uint64{}
		d.ids = map[uint64]recording.ID{}
	}
	f := fields(record)
	site := func() recording.ID { return d.site(f.next()) }
	r := &d.open
	switch kind {
	case frameRecord:
		d.addFrame(f)
	case siteRecord:
		if number := f.next(); number != 0 {
			d.sites[number] = f.rest()
		}
	case sampleRecord:
		sample := rawSample{at: f.time(), weight: max(int64(f.next()), 1)}
		sample.rest = bytes.Clone(f)
		d.unpriced = append(d.unpriced, sample)
	case waitRecord:
		r.Waits = append(r.Waits, recording.Wait{
			End: recording.End(f.next()), Count: int64(f.next()),
			Site: site(), Born: site(), By: site(), ByBorn: site(), Next: site(),
			Position: int32(f.next()), WokeOthers: f.flag(), Locked: f.flag(),
			Began: f.time(), Readied: f.time(), Started: f.time(), Late: f.time(), Ran: f.time(),
		})
	case lifeRecord:
		r.Lives = append(r.Lives, recording.Life{Born: site(), Count: int64(f.next()), Ended: f.time(), Ran: f.time()})
	case useRecord:
		r.Uses = append(r.Uses, recording.Use{
			Outcome: evidence.Outcome(f.next()), Count: int64(f.next()),
			Site: site(), Born: site(), Channel: site(), From: site(), ItemSize: int32(f.next()),
		})
	case pauseRecord:
		r.Pauses = append(r.Pauses, recording.Pause{Site: site(), Count: 1, Began: f.time(), Ended: f.time(), Collect: f.flag()})
	case holdupRecord:
		r.Holdups = append(r.Holdups, recording.Holdup{
			Kind: evidence.HoldupKind(f.next()), Count: int64(f.next()),
			Site: site(), Root: site(), Hops: uint8(f.next()), Goroutine: f.next(), Waker: f.next(),
			Due: f.time(), Readied: f.time(), Ended: f.time(), By: r.Site(d.stack(f.rest()), 0),
		})
	case freezeRecord:
		r.Freezes = append(r.Freezes, recording.Pause{Count: 1, Began: f.time(), Ended: f.time()})
	}
}

func (d *Decoder) addFrame(f fields) {
	pc := f.next()
	depth := f.next()
	wrapper := f.flag()
	line := f.next()
	nameLength := f.next()
	fileLength := f.next()
	// Two threads may describe one address.
	if depth == uint64(len(d.calls[pc])) {
		frame := callstack.Frame{Func: callstack.Canonical(f.text(nameLength)), File: f.text(fileLength), Line: int(line)}
		d.calls[pc] = append(d.calls[pc], call{frame, wrapper})
	}
}

func (d *Decoder) decodeSample(raw rawSample, cpu time.Duration) recording.Sample {
	f := raw.rest
	s := recording.Sample{At: raw.at, CPU: cpu, Proc: int32(f.next())}
	blame := f.next()
	s.Blame = d.site(blame & (1<<siteBits - 1))
	s.Reason = evidence.Reason(blame >> siteBits)
	s.For = d.site(f.next())
	s.Born = d.site(f.next())
	// A channel is given as the site that made it, whose number is far below any address. Its uses say more of it.
	if object := f.next(); object >= 1<<siteBits {
		s.Object = object
	}
	s.Goroutine = f.next()
	s.Root = d.site(f.next())
	s.By = d.site(f.next())
	s.Hops = uint8(f.next())
	s.Ticks = uint16(f.next())
	s.Position = uint32(f.next())
	if s.Ticks > 1 {
		// The earlier ticks are counted in samples of this one's size, rounded up.
		s.Ticks = 1 + uint16((int64(s.Ticks-1)+raw.weight-1)/raw.weight)
	}

	// The runtime's unwinder gives an address for each inlined call.
	var stack callstack.Stack
	for _, pc := range f.rest() {
		if calls := d.calls[pc]; len(calls) > 0 {
			stack = append(stack, calls[0].Frame)
		}
	}
	if stack == nil {
		stack = callstack.Stack{{Func: "runtime._ExternalCode"}}
	}
	s.Stack = d.open.Site(stack, 0)
	return s
}

// site returns the open recording's number for one of the probe's sites.
func (d *Decoder) site(number uint64) recording.ID {
	words := d.sites[number]
	if id, ok := d.ids[number]; ok || len(words) == 0 {
		return id
	}
	d.ids[number] = 0 // this ends a loop of sites, should a faulty program write one
	id := d.site(words[0])
	if stack := d.stack(words[1:]); stack != nil {
		id = d.open.Site(stack, id)
	}
	d.ids[number] = id
	return id
}

func (d *Decoder) stack(returns []uint64) (stack callstack.Stack) {
	for _, pc := range returns {
		for _, c := range d.calls[pc] {
			if !c.wrapper && c.Func != "runtime.goexit" && !isOwn(c.Func) {
				stack = append(stack, c.Frame)
			}
		}
	}
	return stack
}

// isOwn reports whether a frame is only there because the probe looked at the stack.
func isOwn(name string) bool {
	return strings.HasPrefix(name, "runtime.systemstack") || strings.HasPrefix(name, "runtime.schedtax") && name != "runtime.schedtaxAgent"
}

// Read takes in a reading of the program's counters, and the number of records lost so
// far. It closes a segment there if the samples since the last one are enough.
func (d *Decoder) Read(at time.Duration, usage capture.Usage, lost int64) {
	d.gauges.Update(usage.Gauges())
	n := 0
	for n < len(d.unpriced) && d.unpriced[n].at <= at {
		n++
	}
	// Few samples make their price noisy, but a quiet program needs segments too.
	const plenty, enough = 50, 12
	const short, long = 500 * time.Millisecond, 10 * time.Second
	length := at - d.closedAt
	if n >= plenty || n >= enough && length >= short || n > 0 && length >= long {
		d.closeSegment(n, at, usage, lost)
	}
}

// closeSegment shares out the CPU time that the OS counted among the first n samples. The kernel
// gives fewer samples than are asked for, and a program that profiles itself changes their rate.
func (d *Decoder) closeSegment(n int, at time.Duration, usage capture.Usage, lost int64) {
	counters := usage.Since(d.closedUsage, at-d.closedAt)
	var weights int64
	for _, raw := range d.unpriced[:n] {
		weights += raw.weight
	}
	for _, raw := range d.unpriced[:n] {
		cpu := max(counters.CPU, 0) / time.Duration(weights) * time.Duration(raw.weight)
		d.open.Samples = append(d.open.Samples, d.decodeSample(raw, cpu))
	}
	d.open.Length = at
	d.open.Lost = lost - d.closedLost
	d.closed.Add(&d.open.Recording, counters, d.gauges)

	d.open = recording.Builder{}
	clear(d.ids)
	d.unpriced = slices.Delete(d.unpriced, 0, n)
	d.closedAt = at
	d.closedUsage = usage
	d.closedLost = lost
	d.gauges = evidence.Gauges{}
}

// Finish returns the segments of a run that lasted so long, or nil if the probe did not run.
func (d *Decoder) Finish(length time.Duration, usage *capture.Usage, lost int64) evidence.Segments {
	if d.calls == nil || usage == nil {
		return nil
	}
	// What comes after the last reading is the agent saying goodbye, or the program's shutdown.
	d.unpriced = slices.DeleteFunc(d.unpriced, func(s rawSample) bool { return s.at > length })
	d.open.Holdups = slices.DeleteFunc(d.open.Holdups, func(h recording.Holdup) bool { return h.Ended > length })
	d.gauges.Update(usage.Gauges())
	d.closeSegment(len(d.unpriced), length, *usage, lost)
	return d.closed.Segments()
}
