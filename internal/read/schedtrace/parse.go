// Package schedtrace reads the logs of GODEBUG=schedtrace and scheddetail, in
// the layout of every Go release, and says in plain words what they show.
package schedtrace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// MaxRecords bounds one log: 23 days of a record a second.
const MaxRecords = 2_000_000

var (
	errNoRecords = errors.New("it holds no whole SCHED record; run the program with GODEBUG=schedtrace=1000 and keep its standard error")
	errTooLong   = fmt.Errorf("it holds over %d SCHED records, which is the limit; keep the period of interest, with head, tail or grep", MaxRecords)
)

// Detect reports whether r holds a record. It parses only the blocks that may
// have one, so that a large file of something else is turned down quickly.
func Detect(r io.Reader) (bool, error) {
	const blockSize, overlap = 256 << 10, 4 << 10
	block := make([]byte, 0, blockSize)
	for {
		n, err := io.ReadFull(r, block[len(block):blockSize])
		if block = dropNULs(block[:len(block)+n]); bytes.Contains(block, []byte("gomaxprocs")) && hasRecord(block) {
			return true, nil
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		block = append(block[:0], block[max(0, len(block)-overlap):]...)
	}
}

func hasRecord(block []byte) bool {
	p := newParser()
	_ = eachLine(bytes.NewReader(block), func(line string) bool { // reading memory cannot fail
		p.addLine(line)
		return !p.started()
	})
	return p.started()
}

// A parsedLog is the content of one log.
type parsedLog struct {
	// records holds the whole records, oldest first.
	records []*record
	// damaged counts those that are cut short or garbled.
	damaged int
}

func parse(r io.Reader) (*parsedLog, error) {
	p := newParser()
	err := eachLine(r, func(line string) bool {
		p.addLine(line)
		return len(p.records)+p.damaged <= MaxRecords
	})
	p.closeRecord()
	switch {
	case err != nil:
		return nil, err
	case len(p.records)+p.damaged > MaxRecords:
		return nil, errTooLong
	case len(p.records) == 0:
		return nil, errNoRecords
	}
	if newestFirst(p.records) {
		slices.Reverse(p.records)
	}
	return &p.parsedLog, nil
}

type parser struct {
	parsedLog
	// open is the record that is still being put together, if any.
	open *assembler
	// detailed holds each writer's latest record, if P and G lines follow it.
	detailed map[string]*record
	// firstOnLine is the index that a record from the current line would start at.
	firstOnLine int
}

func newParser() *parser { return &parser{detailed: map[string]*record{}} }

func (p *parser) started() bool {
	return len(p.records)+p.damaged > 0 || p.open != nil && p.open.last >= gomaxprocs
}

func (p *parser) addLine(line string) {
	line = clean(line)
	relevant := strings.Contains(line, opening) || strings.Contains(line, detailMark)
	if !relevant && p.open == nil {
		return
	}
	writer := ""
	if relevant {
		writer = writerOf(line)
	}
	p.firstOnLine = len(p.records)
	// Quotes part a message from the rest of a JSON, CSV or logfmt line.
	for text := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == '\n' || r == '"' }) {
		p.addText(text, writer)
	}
}

func (p *parser) addText(text, writer string) {
	text, rest, opens := strings.Cut(text, opening)
	if p.open != nil {
		p.open.resume(text)
		p.closeIfFinished()
	}
	if strings.Contains(text, detailMark) && p.detailed[writer] != nil {
		p.detailed[writer].addDetail(text)
	}
	for opens {
		p.closeRecord()
		p.open = &assembler{record: record{writer: writer}}
		text, rest, opens = strings.Cut(rest, opening)
		p.open.feed(text)
		p.closeIfFinished()
	}
}

func (p *parser) closeIfFinished() {
	if p.open.stage == finished {
		p.closeRecord()
	}
}

func (p *parser) closeRecord() {
	a := p.open
	p.open = nil
	if a == nil || a.last < gomaxprocs { // the word SCHED alone is no record
		return
	}
	delete(p.detailed, a.writer)
	if a.stage != finished || !a.plausible() {
		p.damaged++
		return
	}
	// Some collectors store a message twice in one entry.
	if n := len(p.records); n > p.firstOnLine && *p.records[n-1] == a.record {
		return
	}
	p.records = append(p.records, &a.record)
	if a.last == gcWaiting {
		p.detailed[a.writer] = &a.record
	}
}
