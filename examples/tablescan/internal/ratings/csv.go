package ratings

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// maxRowSize keeps an unclosed quote from pulling the whole file into memory.
const maxRowSize = 1 << 20

// WriteCSV writes the table to w as CSV, with a header.
func WriteCSV(w io.Writer, table Table) error {
	out := bufio.NewWriterSize(w, bufferSize)
	if _, err := fmt.Fprintln(out, strings.Join(columnNames[:], ",")); err != nil {
		return err
	}
	for r, err := range table {
		if err != nil {
			return err
		}
		row := append(strconv.AppendUint(out.AvailableBuffer(), uint64(r.User), 10), ',')
		row = append(strconv.AppendUint(row, uint64(r.Movie), 10), ',')
		row = append(strconv.AppendFloat(row, float64(r.Rating)/float64(Star), 'f', -1, 64), ',')
		row = append(strconv.AppendInt(row, r.Time, 10), '\n')
		if _, err := out.Write(row); err != nil {
			return err
		}
	}
	return out.Flush()
}

// decode honours a byte order mark, and gives newlines to a file whose lines end
// in a bare carriage return, as Excel's "CSV (Macintosh)" do.
func decode(in *bufio.Reader) *bufio.Reader {
	decoder := unicode.BOMOverride(transform.Nop)
	if head, _ := in.Peek(bufferSize); !bytes.Contains(head, []byte("\n")) { // an error shows in the next read
		decoder = transform.Chain(decoder, runes.Map(func(r rune) rune {
			if r == '\r' {
				return '\n'
			}
			return r
		}))
	}
	return bufio.NewReaderSize(transform.NewReader(in, decoder), bufferSize)
}

func readCSV(in *bufio.Reader, yield func(Record, error) bool) error {
	text := decode(in)
	layout, err := readLayout(text)
	if err != nil {
		return err
	}
	budget := &io.LimitedReader{R: text}
	rows := newRowReader(budget, layout.delimiter)
	for line := layout.linesAbove; ; {
		budget.N = maxRowSize
		row, err := rows.Read()
		var syntax *csv.ParseError
		switch {
		case budget.N == 0:
			return fmt.Errorf("line %d: the next row is longer than 1 MiB: look for an unclosed quote", line)
		case errors.Is(err, io.EOF):
			return nil
		case errors.As(err, &syntax):
			return fmt.Errorf("line %d: %w", layout.linesAbove+syntax.StartLine, syntax.Err)
		case err != nil:
			return err
		}
		line, _ = rows.FieldPos(0)
		line += layout.linesAbove
		if !slices.ContainsFunc(row, hasText) {
			continue
		}
		r, err := layout.parse(row)
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if !yield(r, nil) {
			return nil
		}
	}
}

func newRowReader(r io.Reader, delimiter rune) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma = delimiter
	rows.FieldsPerRecord = -1
	rows.ReuseRecord = true
	rows.TrimLeadingSpace = delimiter != '\t' // else it would swallow empty cells
	return rows
}

func hasText(cell string) bool { return strings.TrimSpace(cell) != "" }

const (
	userColumn = iota
	movieColumn
	ratingColumn
	timeColumn
)

var columnNames = [...]string{"userId", "movieId", "rating", "timestamp"}

// A layout says where a CSV file keeps its records.
type layout struct {
	delimiter  rune
	columns    [len(columnNames)]int // position in a row of each named column
	width      int                   // cells in the header
	linesAbove int                   // lines before the first record
}

// readLayout consumes the header and any title above it. With no header, the
// first row must be a record with its columns in the usual order.
func readLayout(text *bufio.Reader) (layout, error) {
	head, err := text.Peek(bufferSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return layout{}, err
	}
	lines, size, sawText := 0, 0, false
	for line := range bytes.Lines(head) {
		for _, delimiter := range ",;\t|" {
			row, _ := newRowReader(bytes.NewReader(line), delimiter).Read() // a title need not be valid CSV
			if columns, ok := findColumns(row); ok {
				_, err := text.Discard(size + len(line))
				return layout{delimiter, columns, len(row), lines + 1}, err
			}
			plain := layout{delimiter, [...]int{0, 1, 2, 3}, len(columnNames), 0}
			if _, err := plain.parse(row); err == nil && !sawText {
				return plain, nil
			}
		}
		lines, size, sawText = lines+1, size+len(line), sawText || hasText(string(line))
	}
	return layout{}, fmt.Errorf("line 1: not a table of ratings: it needs a header with the columns %s", strings.Join(columnNames[:], ", "))
}

var dropSeparators = strings.NewReplacer(" ", "", "_", "", "-", "")

func findColumns(header []string) (columns [len(columnNames)]int, ok bool) {
	for i, name := range columnNames {
		columns[i] = slices.IndexFunc(header, func(cell string) bool {
			return strings.EqualFold(dropSeparators.Replace(strings.TrimSpace(cell)), name)
		})
	}
	return columns, !slices.Contains(columns[:], -1)
}

func (l *layout) parse(row []string) (r Record, err error) {
	if len(row) > l.width && slices.ContainsFunc(row[l.width:], hasText) {
		return r, fmt.Errorf("the row has %d cells, not %d: quote any cell that holds a %q", len(row), l.width, l.delimiter)
	}
	var cells [len(columnNames)]string
	for i, position := range l.columns {
		if position >= len(row) {
			return r, fmt.Errorf("the row has no %s", columnNames[i])
		}
		cells[i] = strings.TrimSpace(row[position])
	}
	invalid := func(column int, want string) error {
		return fmt.Errorf("%s is %.40q: it must be %s", columnNames[column], cells[column], want)
	}
	const wantID = "a whole number from 0 to 4294967295, in digits only"
	var ok bool
	if r.User, ok = parseID(cells[userColumn]); !ok {
		return r, invalid(userColumn, wantID)
	}
	if r.Movie, ok = parseID(cells[movieColumn]); !ok {
		return r, invalid(movieColumn, wantID)
	}
	if r.Rating, ok = parseRating(cells[ratingColumn]); !ok {
		return r, invalid(ratingColumn, "a number from 0 to 100 with at most two decimals")
	}
	if r.Time, ok = parseTime(cells[timeColumn]); !ok {
		return r, invalid(timeColumn, "whole seconds since 1970, or a date like 2015-03-31 06:40:02")
	}
	return r, nil
}

func parseID(cell string) (uint32, bool) {
	id, err := strconv.ParseUint(cell, 10, 32)
	return uint32(id), err == nil
}

// parseRating takes a decimal comma too. No rating is large enough for that to
// be a thousands separator.
func parseRating(cell string) (Rating, bool) {
	stars, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	exact := stars * float64(Star)
	rounded := math.Round(exact)
	return Rating(rounded), err == nil && rounded >= 0 && rounded <= float64(maxRating) && math.Abs(exact-rounded) < 1e-6
}

// dateLayouts leaves out forms such as 01/02/2024, whose day and month could be either way round.
var dateLayouts = []string{time.DateTime, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly}

func parseTime(cell string) (int64, bool) {
	if seconds, err := strconv.ParseInt(cell, 10, 64); err == nil {
		const year10000 = 253402300800 // also refuses milliseconds from 1978 on
		return seconds, seconds >= 0 && seconds < year10000
	}
	for _, layout := range dateLayouts {
		if t, err := time.Parse(layout, cell); err == nil {
			return t.Unix(), t.Unix() >= 0
		}
	}
	return 0, false
}
