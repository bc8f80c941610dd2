package schedtrace

import (
	"regexp"
	"strconv"
	"strings"
)

// The fixed text of every record: "SCHED 1004ms: gomaxprocs=4".
const (
	opening   = "SCHED "
	signature = "ms: gomaxprocs="
)

// A field is one number of a SCHED line.
type field int

const (
	clock field = iota
	gomaxprocs
	idleProcs
	threads
	spinning
	needSpinning
	idleThreads
	globalQueue
	gcWaiting // only with scheddetail
	fieldCount
)

// keys holds the text before each field, in the order of printing.
var keys = [fieldCount]string{opening, signature, "idleprocs=", "threads=", "spinningthreads=", "needspinning=", "idlethreads=", "runqueue=", "gcwaiting="}

// A record is one reading of the scheduler.
type record struct {
	values [fieldCount]int64
	// has holds a bit for each field that had a value.
	has         uint16
	localQueues int64
	writer      string
	// position is its place among the log's records, oldest first.
	position int
	// census is set with scheddetail.
	census *census
}

func (r *record) hasValue(f field) bool { return r.has&(1<<f) != 0 }

// layout tells apart the output of different Go releases.
func (r *record) layout() uint16 { return r.has & (1<<spinning | 1<<needSpinning) }

func (r *record) busy() int64   { return r.values[gomaxprocs] - r.values[idleProcs] }
func (r *record) queued() int64 { return r.values[globalQueue] + r.localQueues }

// plausible rejects a record that lacks a number, or took one from other output.
func (r *record) plausible() bool {
	const (
		required      = 1<<clock | 1<<gomaxprocs | 1<<idleProcs | 1<<threads | 1<<globalQueue
		mostProcs     = 1 << 16
		localCapacity = 256
	)
	procs := r.values[gomaxprocs]
	return r.has&required == required && procs >= 1 && procs <= mostProcs && r.busy() >= 0 &&
		r.values[spinning] <= r.values[threads] &&
		// The local queues of Go 1.2 had no bound.
		(r.localQueues <= procs*localCapacity || !r.hasValue(spinning))
}

// A stage is how far a record has been read.
type stage int

const (
	inFields stage = iota
	inQueues
	finished
)

// An assembler puts a SCHED line together. The runtime writes each key and each
// number separately, so the program's own lines can land between any two. Each
// line of the log is then some pieces of the record, followed by other text.
type assembler struct {
	record
	stage stage
	// last is the field whose key came last.
	last field
}

// date matches the commonest start of a line that would pass for a number.
var date = regexp.MustCompile(`(?:19|20)\d\d[/-]\d\d[/-]\d\d`)

// feed takes the record's next pieces from the start of text.
func (a *assembler) feed(text string) {
	if strings.ContainsAny(text, "/-") {
		if at := date.FindStringIndex(text); at != nil {
			text = text[:at[0]]
		}
	}
	for ok := true; ok && a.stage != finished; {
		text, ok = a.takePiece(strings.TrimLeft(text, " "))
	}
}

// resume continues the record on a later line, past any prefix.
func (a *assembler) resume(line string) {
	if a.stage == inFields {
		if at := a.nextKeyIn(line); at >= 0 {
			// A number just before the key is the last key's, whatever came between.
			before := strings.TrimSuffix(line[:at], " ")
			prefix := strings.TrimRight(before, digits)
			if value, _, ok := cutNumber(before[len(prefix):]); ok && (prefix == "" || !a.hasValue(a.last)) {
				a.set(value)
			}
			line = line[at:]
		}
	}
	a.feed(line)
}

// nextKeyIn returns where line has a key that may come next, or -1.
func (a *assembler) nextKeyIn(line string) int {
	for f := a.last + 1; a.mayFollow(f); f++ {
		at := strings.Index(line, keys[f])
		if at == 0 || at > 0 && (f == gomaxprocs || line[at-1] == ' ') {
			return at
		}
	}
	return -1
}

// mayFollow reports whether only fields that some layouts lack come before f.
func (a *assembler) mayFollow(f field) bool {
	return f < fieldCount && (f == a.last+1 || a.last >= threads && f <= idleThreads)
}

func (a *assembler) takePiece(text string) (rest string, ok bool) {
	if a.stage == inQueues {
		return a.takeQueue(text)
	}
	if value, rest, ok := cutNumber(text); ok && !a.hasValue(a.last) {
		a.set(value)
		return rest, true
	}
	if opensList(text) && a.last == globalQueue && a.hasValue(globalQueue) {
		a.stage = inQueues
		return text[1:], true
	}
	for f := a.last + 1; a.mayFollow(f); f++ {
		if rest, ok := strings.CutPrefix(text, keys[f]); ok {
			a.last = f
			if f == gcWaiting {
				a.stage = finished
			}
			return rest, true
		}
	}
	return a.skipUnknownField(text)
}

// opensList tells the list of local queues from a tag such as "[INFO]".
func opensList(text string) bool {
	return len(text) > 1 && text[0] == '[' && strings.ContainsAny(text[1:2], digits+" ")
}

func (a *assembler) takeQueue(text string) (rest string, ok bool) {
	if strings.HasPrefix(text, "]") || strings.HasPrefix(text, "...") || strings.HasPrefix(text, "…") {
		a.stage = finished
		return "", false
	}
	length, rest, ok := cutNumber(text)
	a.localQueues += length
	return rest, ok
}

// skipUnknownField passes over a counter that a later Go release may add.
func (a *assembler) skipUnknownField(text string) (rest string, ok bool) {
	word, rest, _ := strings.Cut(text, " ")
	name, value, _ := strings.Cut(word, "=")
	return rest, a.last > clock && name != "" && value != "" && strings.Trim(value, digits) == ""
}

func (a *assembler) set(value int64) {
	a.values[a.last] = value
	a.has |= 1 << a.last
}

const digits = "0123456789"

// cutNumber reads the number that text starts with.
func cutNumber(text string) (value int64, rest string, ok bool) {
	const mostDigits = 12 // thirty years in milliseconds; sums of these cannot overflow
	end := 0
	for end < len(text) && '0' <= text[end] && text[end] <= '9' {
		end++
	}
	if end == 0 || end > mostDigits {
		return 0, text, false
	}
	value, err := strconv.ParseInt(text[:end], 10, 64)
	return value, text[end:], err == nil
}
