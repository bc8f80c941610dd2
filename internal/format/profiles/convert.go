package profiles

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/format/plain"
)

// A browser saves profiles as text, since the links on pprof's index page ask
// for that. The pprof library keeps only their addresses, and refuses a dump.
// No pattern is tied to the start of a line, where a log collector's prefix may be.
var (
	countHeader = regexp.MustCompile(`goroutine(?:leak)? profile: total (\d+)$`)
	heapHeader  = regexp.MustCompile(`heap profile: \d.*\[(\d+): \d+\] @ heap/(\d+)$`)
	countRecord = regexp.MustCompile(`(\d+) +@`)
	heapRecord  = regexp.MustCompile(`(\d+): (\d+) \[(\d+): (\d+)\] @`)
	recordFrame = regexp.MustCompile(`# +0x[[:xdigit:]]+ +(.+?)\+0x[[:xdigit:]]+ +(.+):(\d+)$`)
)

// These bound one file of text: its distinct frames and stacks, and the goroutines in its dumps.
const maxDistinct, maxGoroutines = 500_000, 1_000_000

// StartsText reports whether a line begins a heap or goroutine profile in text form, or a goroutine in a dump.
func StartsText(line []byte) bool {
	mayStart := bytes.Contains(line, []byte("goroutine")) || bytes.Contains(line, []byte("heap profile"))
	return mayStart && slices.ContainsFunc(pieces(line), func(text string) bool {
		return dumpHeader.MatchString(text) || countHeader.MatchString(text) || heapHeader.MatchString(text)
	})
}

// pieces also parts the columns of CSV that has no quotes. The runtime puts one space after each comma of its own.
func pieces(line []byte) (list []string) {
	for _, text := range plain.Unwrap(bytes.ReplaceAll(line, []byte(",\t"), []byte(",  "))) {
		start := 0
		for i := range len(text) + 1 {
			if i == len(text) || text[i] == ',' && (!strings.HasPrefix(text[i:], ", ") || strings.HasPrefix(text[i:], ",  ")) {
				list = append(list, strings.TrimSpace(text[start:i]))
				start = i + 1
			}
		}
	}
	return list
}

// FromText converts each profile or dump in a text to an unpacked profile.proto.
func FromText(r io.Reader) (converted [][]byte, err error) {
	c := &converter{open: map[string]*textProfile{}}
	err = plain.EachLine(r, func(line []byte) bool {
		writer := plain.Writer(line)
		for _, text := range pieces(line) {
			c.addLine(text, writer)
		}
		return c.distinct <= maxDistinct && c.goroutines <= maxGoroutines
	})
	switch {
	case err != nil:
		return nil, err
	case c.distinct > maxDistinct || c.goroutines > maxGoroutines:
		return nil, fmt.Errorf("it has over %d goroutines or %d distinct frames and stacks, which is the limit for text; keep the part of interest", maxGoroutines, maxDistinct)
	case c.backwards > c.goroutines/2:
		return nil, errors.New("it is a goroutine dump with its newest line first; turn it round with: tac FILE | schedtax report -")
	}
	// A recovered panic logs a single goroutine, which says nothing beside a whole dump.
	if isSingle := func(t *textProfile) bool { return len(t.ids) == 1 }; slices.ContainsFunc(c.all, func(t *textProfile) bool { return !isSingle(t) }) {
		c.all = slices.DeleteFunc(c.all, isSingle)
	}
	for _, t := range c.all {
		t.endSample()
		if t.unlisted == 0 && (len(t.Location) > 0 || t.isHeap()) {
			var out bytes.Buffer
			_ = t.WriteUncompressed(&out) // memory cannot fail
			converted = append(converted, out.Bytes())
		} else if t.ids == nil || len(c.all) == 1 {
			return nil, errGarbled
		}
	}
	if len(converted) == 0 {
		return nil, errGarbled
	}
	return converted, nil
}

var errGarbled = errors.New("it holds a profile in text form that is cut short or garbled; download it again, without ?debug=")

type converter struct {
	all []*textProfile
	// open holds the profile that each process is writing.
	open     map[string]*textProfile
	distinct int
	// backwards counts those of a dump's goroutines whose header follows a call.
	goroutines, backwards int
}

func (c *converter) addLine(line, writer string) {
	if m := match(dumpHeader, "goroutine ", line); m != nil {
		c.addGoroutine(writer, number(m[1]), m[2] == "running")
	} else if m := match(countHeader, " profile: ", line); m != nil {
		c.begin(writer).unlisted = number(m[1])
	} else if m := match(heapHeader, " profile: ", line); m != nil {
		t := c.begin(writer)
		t.SampleType = []*profile.ValueType{{Type: "inuse_objects"}, {Type: "inuse_space"}, {Type: "alloc_objects"}, {Type: "alloc_space"}}
		t.unlisted = number(m[1])
		t.Period = number(m[2]) / 2 // the header doubles the rate
	} else if t := c.current(writer); t != nil && t.ids != nil {
		t.dumpLine(line)
	} else if t != nil {
		t.recordLine(line)
	}
}

// match spares most lines the regular expression.
func match(pattern *regexp.Regexp, hint, line string) []string {
	if !strings.Contains(line, hint) {
		return nil
	}
	return pattern.FindStringSubmatch(line)
}

// current allows for a prefix that only a profile's first line has.
func (c *converter) current(writer string) *textProfile {
	if t := c.open[writer]; t != nil || writer != "" || len(c.all) == 0 {
		return t
	}
	return c.all[len(c.all)-1]
}

func (c *converter) begin(writer string) *textProfile {
	t := &textProfile{
		Profile:   &profile.Profile{SampleType: []*profile.ValueType{{Type: "goroutine", Unit: "count"}}},
		locations: map[callstack.Frame]*profile.Location{}, samples: map[string]*profile.Sample{}, distinct: &c.distinct,
	}
	c.all = append(c.all, t)
	c.open[writer] = t
	c.distinct = c.distinct + 10
	return t
}

// A textProfile is a profile being read from text.
type textProfile struct {
	*profile.Profile
	dump
	locations map[callstack.Frame]*profile.Location
	samples   map[string]*profile.Sample
	distinct  *int
	// unlisted counts the goroutines or objects that the header promised and no record has given.
	unlisted int64
	// values, stack and creator are those of the sample that is being read, if any.
	values  []int64
	stack   callstack.Stack
	creator callstack.Frame
}

func (t *textProfile) isHeap() bool { return len(t.SampleType) > 1 }

func (t *textProfile) recordLine(line string) {
	if m := match(recordFrame, "#", line); m != nil {
		t.addFrame(callstack.Frame{Func: m[1], File: m[2], Line: int(number(m[3]))})
	} else if m := match(heapRecord, "] @", line); m != nil && t.isHeap() {
		t.endSample()
		t.values = append(unsample(number(m[1]), number(m[2]), t.Period), unsample(number(m[3]), number(m[4]), t.Period)...)
		t.unlisted -= number(m[3])
	} else if m := match(countRecord, " @", line); m != nil && !t.isHeap() && t.unlisted > 0 {
		t.endSample()
		t.values = []int64{number(m[1])}
		t.unlisted = t.unlisted - number(m[1])
	}
}

func (t *textProfile) addFrame(frame callstack.Frame) {
	const deepest = 1024 // the runtime prints far fewer
	if t.values != nil && len(t.stack) < deepest {
		t.stack = append(t.stack, frame)
	}
}

// endSample adds the open sample to the profile, merged with any that is like it.
func (t *textProfile) endSample() {
	if t.values == nil {
		return
	}
	key := append(t.stack, t.creator).Key()
	if t.samples[key] == nil {
		s := &profile.Sample{Value: make([]int64, len(t.values))}
		for _, frame := range t.stack {
			s.Location = append(s.Location, t.location(frame))
		}
		if !t.creator.IsZero() {
			s.Label = map[string][]string{creatorLabel: {t.creator.Func, t.creator.File, strconv.Itoa(t.creator.Line)}}
		}
		t.samples[key] = s
		t.Sample = append(t.Sample, s)
		*t.distinct++
	}
	for i, value := range t.values {
		t.samples[key].Value[i] += value
	}
	t.values = nil
	t.stack = t.stack[:0]
	t.creator = callstack.Frame{}
}

func (t *textProfile) location(frame callstack.Frame) *profile.Location {
	if t.locations[frame] == nil {
		id := uint64(len(t.Location) + 1)
		function := &profile.Function{ID: id, Name: frame.Func, Filename: frame.File}
		t.locations[frame] = &profile.Location{ID: id, Line: []profile.Line{{Function: function, Line: int64(frame.Line)}}}
		t.Function = append(t.Function, function)
		t.Location = append(t.Location, t.locations[frame])
		*t.distinct++
	}
	return t.locations[frame]
}

// unsample estimates the objects and bytes that were allocated. The runtime samples once in rate bytes, at random.
func unsample(objects, size, rate int64) []int64 {
	if objects == 0 || size == 0 || rate <= 1 {
		return []int64{objects, size}
	}
	chance := -math.Expm1(-float64(size) / float64(objects) / float64(rate))
	return []int64{int64(float64(objects) / chance), int64(float64(size) / chance)}
}

// number reads digits, and gives the largest number for too many.
func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}
