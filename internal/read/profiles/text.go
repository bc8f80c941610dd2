package profiles

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/schedtax/schedtax/internal/callstack"
)

// A browser saves the text forms, since the links on the index page ask for
// them. The pprof library keeps only their addresses, and refuses a dump.
var (
	textStart = regexp.MustCompile(`^\s*(goroutine(leak)? profile: total \d|heap profile: \d|goroutine \d+ .*\[.*\].*:\s|SIGQUIT: quit)`)

	countHeader = regexp.MustCompile(`^\w+ profile: total (\d+)$`)
	heapHeader  = regexp.MustCompile(`^heap profile: .*\[(\d+): \d+\] @ heap/(\d+)$`)
	countRecord = regexp.MustCompile(`^(\d+) @`)
	heapRecord  = regexp.MustCompile(`^(\d+): (\d+) \[(\d+): (\d+)\] @`)
	recordFrame = regexp.MustCompile(`^#\s+0x[[:xdigit:]]+\s+(.+?)\+0x[[:xdigit:]]+\s+(.+):(\d+)$`)

	dumpRecord = regexp.MustCompile(`^goroutine (\d+) .*\[.*\].*:$`)
	dumpCall   = regexp.MustCompile(`^(\S+)\([^()]*\)$`)
	dumpPlace  = regexp.MustCompile(`^(.+):(\d+)(?: \+0x.*| fp=.*)?$`)
)

func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// IsText reports whether head begins a heap or goroutine profile in text form, or a dump of goroutines.
func IsText(head []byte) bool {
	text, _ := io.ReadAll(decoded(bytes.NewReader(head))) // bad text is no match
	return textStart.Match(text)
}

// FromText converts what IsText accepts to an unpacked profile.proto.
func FromText(r io.Reader) ([]byte, error) {
	t := &textProfile{
		Profile:   &profile.Profile{SampleType: []*profile.ValueType{{Type: "goroutine", Unit: "count"}}},
		locations: map[callstack.Frame]*profile.Location{},
	}
	t.readLine = t.firstLine
	lines := bufio.NewScanner(decoded(r))
	for lines.Scan() {
		if line := strings.TrimSpace(lines.Text()); line != "" {
			t.readLine(line)
		}
	}
	const again = "download it again, without ?debug="
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, errors.New("it starts like a profile in text form, but has a line too long for one; " + again)
	case err != nil:
		return nil, err
	case t.unlisted != 0 || len(t.Location) == 0 && !t.isHeap():
		return nil, errors.New("it is a profile in text form that is cut short or garbled; " + again)
	}
	var out bytes.Buffer
	if err := t.Compact().WriteUncompressed(&out); err != nil {
		return nil, fmt.Errorf("converting the profile: %w", err)
	}
	return out.Bytes(), nil
}

// A textProfile is a profile being read from text.
type textProfile struct {
	*profile.Profile
	readLine  func(string)
	locations map[callstack.Frame]*profile.Location
	// open is the sample that frames are added to, if any.
	open *profile.Sample
	// unlisted counts the goroutines or objects that the header promised and no record has given.
	unlisted int64
	// call is the function whose place is on a dump's next line.
	call string
}

func (t *textProfile) isHeap() bool { return len(t.SampleType) > 1 }

func (t *textProfile) firstLine(line string) {
	if m := countHeader.FindStringSubmatch(line); m != nil {
		t.unlisted, t.readLine = number(m[1]), t.countLine
	} else if m := heapHeader.FindStringSubmatch(line); m != nil {
		t.SampleType = []*profile.ValueType{{Type: "inuse_objects"}, {Type: "inuse_space"}, {Type: "alloc_objects"}, {Type: "alloc_space"}}
		t.unlisted, t.Period, t.readLine = number(m[1]), number(m[2])/2, t.heapLine // the header doubles the rate
	} else {
		t.readLine = t.dumpLine
		t.dumpLine(line)
	}
}

func (t *textProfile) countLine(line string) {
	if m := countRecord.FindStringSubmatch(line); m != nil {
		t.unlisted -= number(m[1])
		t.addSample(number(m[1]))
	}
	t.frameLine(line)
}

func (t *textProfile) heapLine(line string) {
	if m := heapRecord.FindStringSubmatch(line); m != nil {
		liveObjects, liveBytes := unsample(number(m[1]), number(m[2]), t.Period)
		objects, size := unsample(number(m[3]), number(m[4]), t.Period)
		t.unlisted -= number(m[3])
		t.addSample(liveObjects, liveBytes, objects, size)
	}
	t.frameLine(line)
}

func (t *textProfile) frameLine(line string) {
	if m := recordFrame.FindStringSubmatch(line); m != nil {
		t.addFrame(callstack.Frame{Func: m[1], File: m[2], Line: int(number(m[3]))})
	}
}

func (t *textProfile) dumpLine(line string) {
	call := t.call
	t.call = ""
	if m := dumpRecord.FindStringSubmatch(line); m != nil {
		if t.open = nil; m[1] != "0" { // 0 is a thread's own stack
			t.addSample(1)
		}
	} else if strings.HasPrefix(line, "created by ") {
		t.open = nil
	} else if m := dumpCall.FindStringSubmatch(line); m != nil {
		t.call = m[1]
	} else if m := dumpPlace.FindStringSubmatch(line); m != nil && call != "" {
		t.addFrame(callstack.Frame{Func: call, File: m[1], Line: int(number(m[2]))})
	}
}

func (t *textProfile) addSample(values ...int64) {
	t.open = &profile.Sample{Value: values}
	t.Sample = append(t.Sample, t.open)
}

func (t *textProfile) addFrame(frame callstack.Frame) {
	if t.open == nil {
		return
	}
	if t.locations[frame] == nil {
		id := uint64(len(t.Location) + 1)
		function := &profile.Function{ID: id, Name: frame.Func, Filename: frame.File}
		t.locations[frame] = &profile.Location{ID: id, Line: []profile.Line{{Function: function, Line: int64(frame.Line)}}}
		t.Function, t.Location = append(t.Function, function), append(t.Location, t.locations[frame])
	}
	t.open.Location = append(t.open.Location, t.locations[frame])
}

// unsample estimates what was allocated. The runtime samples once in rate bytes, at random.
func unsample(objects, size, rate int64) (allObjects, allBytes int64) {
	if objects == 0 || size == 0 || rate <= 1 {
		return objects, size
	}
	chance := -math.Expm1(-float64(size) / float64(objects) / float64(rate))
	return int64(float64(objects) / chance), int64(float64(size) / chance)
}

// number reads digits, and gives the largest number for too many.
func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}
