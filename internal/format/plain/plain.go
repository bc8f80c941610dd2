// Package plain undoes what happens to a file on its way to us: gzip, UTF-16,
// and the wrapping that log collectors and terminals put round each line.
package plain

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Gunzip removes one layer of gzip from r, if it has one.
func Gunzip(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	if magic, _ := buffered.Peek(2); string(magic) != "\x1f\x8b" {
		return buffered, nil
	}
	unpacked, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, fmt.Errorf("its gzip data is corrupt (%w); copy the file again", err)
	}
	return unpacked, nil
}

// Text gives r as UTF-8, by its byte order mark. PowerShell saves output as UTF-16.
// It is the one place where schedtax decodes text.
func Text(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// Limit returns a reader that fails with tooLarge once r has given over size bytes.
func Limit(r io.Reader, size int64, tooLarge error) io.Reader {
	return &limited{io.LimitedReader{R: r, N: size + 1}, tooLarge}
}

type limited struct {
	io.LimitedReader
	tooLarge error
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.LimitedReader.Read(p)
	if l.N == 0 {
		return 0, l.tooLarge
	}
	return n, err
}

// maxLine is the longest line that is read whole. A longer one, such as a JSON
// array of log entries, is read in parts.
const maxLine = 1 << 20

// EachLine calls visit with every line of text that is not empty, until it
// returns false. A gzipped file that was cut short ends where a plain one would.
func EachLine(r io.Reader, visit func(line []byte) bool) error {
	lines := bufio.NewScanner(Text(r))
	lines.Buffer(make([]byte, 64<<10), 2*maxLine)
	lines.Split(splitLines)
	for lines.Scan() {
		if line := lines.Bytes(); len(line) > 0 && !visit(line) {
			break
		}
	}
	if errors.Is(lines.Err(), io.ErrUnexpectedEOF) {
		return nil
	}
	return lines.Err()
}

// splitLines ends a line at CR or LF, and a long one after a JSON object or a quoted newline.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end >= 0:
		return len(data) - len(bytes.TrimLeft(data[end:], "\r\n")), data[:end], nil
	case len(data) >= maxLine:
		end = max(bytes.LastIndexByte(data, '}'), bytes.LastIndex(data, []byte(`\n`)))
		if end > 0 {
			return end, data[:end], nil
		}
	case !atEOF || len(data) == 0:
		return 0, nil, nil
	}
	return len(data), data, nil
}

var (
	// jsonEscape allows for JSON that was wrapped in JSON again.
	jsonEscape = regexp.MustCompile(`\\+(?:u[0-9a-fA-F]{4}|[nrt"])`)
	colourCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
)

// Unwrap returns the pieces of a line that a program may have printed, with
// plain spaces between words. Quotes part a message from the rest of a JSON, CSV
// or logfmt line. A prefix stays in front of its piece.
func Unwrap(raw []byte) []string {
	line := string(raw)
	if strings.Contains(line, `\`) {
		line = jsonEscape.ReplaceAllStringFunc(line, func(escape string) string {
			text, _ := strconv.Unquote(`"\` + strings.TrimLeft(escape, `\`) + `"`) // half a surrogate pair is dropped
			return text
		})
	}
	line = strings.ReplaceAll(line, "#033", "\x1b") // syslog's spelling, as is #011
	if strings.Contains(line, "\x1b") {
		line = colourCode.ReplaceAllString(line, "")
	}
	for _, space := range []string{"\t", "#011", "\u00a0"} {
		line = strings.ReplaceAll(line, space, " ")
	}
	return strings.FieldsFunc(line, func(r rune) bool { return r == '\n' || r == '\r' || r == '"' })
}
