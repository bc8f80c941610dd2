// Package schedtrace reads the logs of GODEBUG=schedtrace and scheddetail, in
// the layout of every Go release, and says in plain words what they show.
package schedtrace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/schedtax/schedtax/internal/format/plain"
)

// maxRecords bounds one log: 11 days of a record a second.
const maxRecords = 1_000_000

// A record is one reading of the scheduler.
type record struct {
	ms, procs, idleProcs, threads, globalQueue, localQueues int64
	// spinning is -1 before Go 1.4, which does not log it.
	spinning int64
	// writer is the collector's name for the process, if any.
	writer string
	// states counts the goroutines that scheddetail lists, by what they were doing.
	states map[string]int
}

func (r *record) busy() int64   { return r.procs - r.idleProcs }
func (r *record) queued() int64 { return r.globalQueue + r.localQueues }

var opening = regexp.MustCompile(`SCHED +\d+ms: +gomaxprocs=`)

// HasRecord reports whether a line of a log begins a record.
func HasRecord(line []byte) bool {
	return bytes.Contains(line, []byte("gomaxprocs")) && opening.MatchString(strings.Join(plain.Unwrap(line), "\n"))
}

type parser struct {
	records []*record
	// damaged counts the records that are cut short or garbled.
	damaged int
	// open is the text of a record that other output has interrupted.
	open, openWriter string
	// latest holds each writer's last record, which P and G lines belong to.
	latest map[string]*record
}

func parse(r io.Reader) (*parser, error) {
	p := &parser{latest: map[string]*record{}}
	err := plain.EachLine(r, func(line []byte) bool {
		if p.open != "" || bytes.Contains(line, []byte("SCHED")) || bytes.Contains(line, []byte("status")) {
			p.addLine(line)
		}
		return len(p.records)+p.damaged <= maxRecords
	})
	switch p.dropOpen(); {
	case err != nil:
		return nil, err
	case len(p.records)+p.damaged > maxRecords:
		return nil, fmt.Errorf("it holds over %d SCHED records, which is the limit; keep the period of interest, with head, tail or grep", maxRecords)
	case len(p.records) == 0:
		return nil, errors.New("it holds no whole SCHED record; run the program with GODEBUG=schedtrace=1000 and keep its standard error")
	}
	return p, nil
}

func (p *parser) addLine(line []byte) {
	writer, previous := plain.Writer(line), ""
	for _, piece := range plain.Unwrap(line) {
		for strings.Contains(piece, "  ") {
			piece = strings.ReplaceAll(piece, "  ", " ")
		}
		for i, text := range strings.Split(piece, "SCHED ") {
			switch {
			case i > 0 && text != previous: // some collectors store a message twice in one entry
				p.dropOpen()
				p.open = "SCHED "
				p.openWriter = writer
				previous = text
				if !p.close(text) {
					p.resume(text)
				}
			case i > 0:
			case strings.Contains(text, ": status=") && p.latest[writer] != nil:
				p.latest[writer].addDetail(text)
			case p.open != "":
				p.resume(text)
			}
		}
	}
}

const key = `(?:idleprocs|threads|spinningthreads|needspinning|idlethreads|runqueue|gcwaiting)=`

var (
	// ownPieces matches what the runtime wrote at the start of a line, or from a key on, past a prefix.
	ownPieces = regexp.MustCompile(`^(?:\d+|ms: gomaxprocs=|` + key + `|\[[ \d]|\[$|[ \]])+| ` + key + `(?:\d+|` + key + `|\[[ \d]|[ \]])*`)
	// date matches the commonest start of a program's line that would pass for a number.
	date = regexp.MustCompile(`(?:19|20)\d\d[/-]\d\d[/-]\d\d`)
)

// resume adds to the open record. The runtime writes each key and each number
// separately, so the program's own lines can land between any two.
func (p *parser) resume(text string) {
	own := ownPieces.FindString(date.ReplaceAllString(text, "|"))
	isDigit := func(b byte) bool { return '0' <= b && b <= '9' }
	if own == "" || isDigit(own[0]) && isDigit(p.open[len(p.open)-1]) { // a number is written whole, so this one is the program's
		return
	}
	const longest = 8 << 10
	if !p.close(own) {
		p.open += own
		if len(p.open) > longest {
			p.dropOpen()
		}
	}
}

// close ends the open record, if rest makes it whole.
func (p *parser) close(rest string) bool {
	r := parseRecord(p.open[len("SCHED "):] + rest)
	if r != nil {
		r.writer = p.openWriter
		p.open = ""
		p.records = append(p.records, r)
		p.latest[r.writer] = r
	}
	return r != nil
}

func (p *parser) dropOpen() {
	if strings.Contains(p.open, "gomaxprocs=") { // the word SCHED alone is no record
		p.damaged++
		delete(p.latest, p.openWriter)
	}
	p.open = ""
}

// parseRecord reads "1004ms: gomaxprocs=2 ... runqueue=8 [3 4]", and returns nil
// unless it is whole and plausible. With scheddetail, more keys replace the list.
func parseRecord(text string) *record {
	clock, text, _ := strings.Cut(text, "ms: ")
	fields, _, whole := strings.Cut(text, " gcwaiting=")
	r := &record{ms: number(clock), spinning: -1}
	if !whole {
		var list string
		fields, list, _ = strings.Cut(text, " [")
		end := strings.IndexAny(list, "].…") // a pasted list may be shortened
		whole = end >= 0
		for length := range strings.FieldsSeq(list[:max(end, 0)]) {
			r.localQueues = r.localQueues + number(length)
			whole = whole && number(length) >= 0
		}
	}
	value := func(key string) int64 {
		_, after, _ := strings.Cut(" "+fields, " "+key+"=")
		digits, _, _ := strings.Cut(after, " ")
		return number(digits)
	}
	r.procs = value("gomaxprocs")
	r.idleProcs = value("idleprocs")
	r.threads = value("threads")
	r.globalQueue = value("runqueue")
	r.spinning = value("spinningthreads")
	const localCapacity = 256 // the queues of Go 1.2 had no bound
	if !whole || min(r.ms, r.procs-1, r.idleProcs, r.busy(), r.threads-max(r.spinning, 0), r.globalQueue) < 0 ||
		r.spinning >= 0 && r.localQueues > r.procs*localCapacity {
		return nil
	}
	return r
}

// number returns -1 for what is not one, or is so large that sums could overflow.
func number(digits string) int64 {
	if n, err := strconv.ParseUint(digits, 10, 40); err == nil {
		return int64(n)
	}
	return -1
}

var detail = regexp.MustCompile(`P\d+: status=.* runqsize=(\d+)|G\d+: status=(\d+)\((.*)\) m=`)

// addDetail reads one P or G line. M lines add nothing to the SCHED line's counts.
func (r *record) addDetail(line string) {
	// These are the goroutine states of runtime/runtime2.go.
	const inSyscall, waiting, dead, deadExtra, scanBit = 3, 4, 6, 11, 0x1000
	m := detail.FindStringSubmatch(line)
	if m == nil {
		return
	}
	state := ""
	switch status := number(m[2]) &^ scanBit; {
	case m[1] != "":
		r.localQueues += max(number(m[1]), 0)
		return
	case status == dead, status == deadExtra:
		return
	case status == inSyscall:
		state = "in system calls"
	case status == waiting && m[3] != "":
		state = fmt.Sprintf("waiting on %q", m[3])
	}
	if r.states == nil {
		r.states = map[string]int{}
	}
	r.states[state]++
}
