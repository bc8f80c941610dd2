package probe

import (
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/recording"
)

// Setting tells the probe which files are the user's. With -trimpath, a file's name starts with its module's path.
func Setting(goroot string, modules []capture.Module) string {
	folders := []string{"-" + goroot + "/src/", "+./"}
	for _, m := range modules {
		for _, folder := range []string{m.Dir, m.Path} {
			if folder != "" && m.Main {
				folders = append(folders, "+"+folder+"/", "-"+folder+"/vendor/")
			} else if folder != "" {
				folders = append(folders, "-"+folder+"/", "-"+folder+"@")
			}
		}
	}
	slices.SortStableFunc(folders, func(a, b string) int { return len(b) - len(a) })
	return strings.ReplaceAll(strings.Join(folders, "\n")+"\n", `\`, "/")
}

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

// A Decoder turns the probe's records into a Recording. Its zero value is ready.
type Decoder struct {
	recording.Builder
	calls map[uint64][]call
	// sites are described by one record, and get their number when another first uses them.
	sites map[uint64][]uint64
	ids   map[uint64]recording.ID
	uses  map[recording.Use]int64
	// unpriced holds the samples that await a reading of the CPU time.
	unpriced []recording.Sample
	counted  time.Duration
}

type call struct {
	callstack.Frame
	wrapper bool
}

// fields hands out a record's words in order, and zeros past its end.
type fields []byte

func (f *fields) next() (word uint64) {
	if len(*f) >= 8 {
		word, *f = binary.NativeEndian.Uint64(*f), (*f)[8:]
	}
	return word
}

func (f *fields) rest() (words []uint64) {
	for len(*f) >= 8 {
		words = append(words, f.next())
	}
	return words
}

func (f *fields) text(length uint64) string {
	text := string((*f)[:min(length, uint64(len(*f)))])
	*f = (*f)[min((length+7)/8*8, uint64(len(*f))):]
	return text
}

func (f *fields) time() time.Duration { return time.Duration(f.next()) }

// Add takes in one record.
func (d *Decoder) Add(kind byte, record []byte) {
	if d.calls == nil {
		d.calls, d.sites, d.ids, d.uses = map[uint64][]call{}, map[uint64][]uint64{}, map[uint64]recording.ID{}, map[recording.Use]int64{}
	}
	f := fields(record)
	site := func() recording.ID { return d.site(f.next()) }
	switch kind {
	case frameRecord:
		pc, depth, wrapper, line, name, file := f.next(), f.next(), f.next(), f.next(), f.next(), f.next()
		if depth == uint64(len(d.calls[pc])) { // two threads may describe one address
			frame := callstack.Frame{Func: callstack.Canonical(f.text(name)), File: f.text(file), Line: int(line)}
			d.calls[pc] = append(d.calls[pc], call{frame, wrapper == 1})
		}
	case siteRecord:
		if number := f.next(); number != 0 {
			d.sites[number] = f.rest()
		}
	case sampleRecord:
		d.addSample(f)
	case waitRecord:
		d.Waits = append(d.Waits, recording.Wait{
			End: recording.End(f.next()), Count: int64(f.next()), Site: site(), Born: site(), By: site(), ByBorn: site(),
			Next: site(), Position: int32(f.next()), WokeOthers: f.next() == 1, Locked: f.next() == 1,
			Began: f.time(), Readied: f.time(), Started: f.time(), Late: f.time(), Ran: f.time(),
		})
	case lifeRecord:
		d.Lives = append(d.Lives, recording.Life{Born: site(), Count: int64(f.next()), Ended: f.time(), Ran: f.time(), Waits: int32(f.next())})
	case useRecord:
		outcome, count := recording.Outcome(f.next()), int64(f.next())
		d.uses[recording.Use{Outcome: outcome, Site: site(), Born: site(), Channel: site(), From: site(), ItemSize: int32(f.next()), Capacity: int32(min(f.next(), 1<<30))}] += count
	case pauseRecord:
		d.Pauses = append(d.Pauses, recording.Pause{Site: site(), Count: 1, Began: f.time(), Ended: f.time(), Collect: f.next() == 1})
	case holdupRecord:
		d.Holdups = append(d.Holdups, recording.Holdup{
			Kind: recording.HoldupKind(f.next()), Count: int64(f.next()), Site: site(), Root: site(), Hops: uint8(f.next()), Goroutine: f.next(), Waker: f.next(),
			Due: f.time(), Readied: f.time(), Ended: f.time(), By: d.Site(d.stack(f.rest()), 0),
		})
	case freezeRecord:
		d.Freezes = append(d.Freezes, recording.Pause{Count: 1, Began: f.time(), Ended: f.time()})
	}
}

func (d *Decoder) addSample(f fields) {
	at, proc, blame := f.time(), f.next(), f.next()
	s := recording.Sample{At: at, Proc: int32(proc), Blame: d.site(blame & (1<<24 - 1)), Reason: recording.Reason(blame >> 24), For: d.site(f.next()), Born: d.site(f.next())}
	if object := f.next(); object < 1<<24 { // a site's number is far below any address
		s.Channel = d.site(object)
	} else {
		s.Object = object
	}
	s.Goroutine, s.Root, s.By = f.next(), d.site(f.next()), d.site(f.next())
	s.Hops, s.Ticks, s.Position = uint8(f.next()), uint16(f.next()), uint32(f.next())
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
	s.Stack = d.Site(stack, 0)
	d.unpriced = append(d.unpriced, s)
}

func (d *Decoder) site(number uint64) recording.ID {
	words := d.sites[number]
	if id, ok := d.ids[number]; ok || len(words) == 0 {
		return id
	}
	stack := d.stack(words[1:])
	d.ids[number] = 0 // ends a loop of sites, should a faulty program write one
	if behalf := d.site(words[0]); stack == nil {
		d.ids[number] = behalf
	} else {
		d.ids[number] = d.Site(stack, behalf)
	}
	return d.ids[number]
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

// Price shares out the CPU time that the OS had counted at a reading among the
// samples before it. The kernel gives fewer samples than are asked for, and a
// program that profiles itself changes their rate.
func (d *Decoder) Price(reading capture.Window) {
	const enough = 50 // fewer would make the price noisy
	d.Readings = append(d.Readings, recording.Reading{At: reading.End, CPU: reading.After.CPU()})
	n := 0
	for n < len(d.unpriced) && d.unpriced[n].At <= reading.End {
		n++
	}
	if n >= enough {
		d.pay(n, reading.After.CPU())
	}
}

func (d *Decoder) pay(n int, cpu time.Duration) {
	for _, s := range d.unpriced[:n] {
		s.CPU = max(cpu-d.counted, 0) / time.Duration(n)
		d.Samples = append(d.Samples, s)
	}
	d.unpriced, d.counted = d.unpriced[n:], cpu
	d.Thin()
}

// Finish returns the recording, or nil if the probe did not run.
func (d *Decoder) Finish(length time.Duration, usage *capture.Usage) *recording.Recording {
	if d.calls == nil || usage == nil {
		return nil
	}
	// What comes after the last reading is the agent saying goodbye, or the program's shutdown.
	d.unpriced = slices.DeleteFunc(d.unpriced, func(s recording.Sample) bool { return s.At > length })
	d.pay(len(d.unpriced), usage.CPU())
	d.Length = length
	for use, count := range d.uses {
		use.Count = count
		d.Uses = append(d.Uses, use)
	}
	return &d.Recording
}
