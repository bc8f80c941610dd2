package schedtrace

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxLine is the longest line that is read whole. A longer one, such as a JSON
// array of log entries, is read in parts.
const maxLine = 1 << 20

// eachLine calls visit with every line of r until it returns false.
func eachLine(r io.Reader, visit func(line string) bool) error {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 64<<10), 2*maxLine)
	scanner.Split(splitLines)
	for scanner.Scan() {
		if line := dropNULs(scanner.Bytes()); len(line) > 0 && !visit(string(line)) {
			break
		}
	}
	return scanner.Err()
}

// dropNULs works in place. Records are ASCII, so it decodes them from UTF-16 of either byte order.
func dropNULs(text []byte) []byte {
	if bytes.IndexByte(text, 0) < 0 {
		return text
	}
	return slices.DeleteFunc(text, func(b byte) bool { return b == 0 })
}

// splitLines ends a line at CR or LF, and a long one before its last record.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
		return end + 1, data[:end], nil
	}
	if len(data) >= maxLine {
		if last := bytes.LastIndex(data, []byte(opening)); last > 0 {
			return last, data[:last], nil
		}
		return len(data), data, nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

var (
	// jsonEscape allows for JSON that was wrapped in JSON again.
	jsonEscape = regexp.MustCompile(`\\+(?:u[0-9a-fA-F]{4}|[nrt"])`)
	// colourCode matches the escape character as syslog spells it, too.
	colourCode = regexp.MustCompile(`(?:\x1b|#033)\[[0-9;?]*[A-Za-z]`)
)

// clean undoes what log collectors and terminals do to a line. It leaves a
// newline wherever a quoted one stood.
func clean(line string) string {
	if strings.Contains(line, `\`) {
		line = jsonEscape.ReplaceAllStringFunc(line, unescape)
	}
	if strings.Contains(line, "\x1b") || strings.Contains(line, "#033") {
		line = colourCode.ReplaceAllString(line, "")
	}
	line = strings.ReplaceAll(strings.ReplaceAll(line, "\t", " "), "\u00a0", " ")
	for strings.Contains(line, "  ") {
		line = strings.ReplaceAll(line, "  ", " ")
	}
	return line
}

func unescape(escape string) string {
	text, err := strconv.Unquote(`"\` + strings.TrimLeft(escape, `\`) + `"`)
	if err != nil {
		return string(utf8.RuneError) // half of a surrogate pair
	}
	return text
}
