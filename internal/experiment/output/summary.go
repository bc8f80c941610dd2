// Package output decides whether a changed program wrote what the original writes.
//
// Real programs never print quite the same twice: there are times, ids and ports, and lines
// come in any order. So the original's own runs show what must stay the same, word by word.
//
// A line's shape is the line without the words that have a digit in them, which are its
// values. Lines are grouped by shape, and each position of a value in a shape is a column.
// A changed run must match the count of every shape, and the content of every column, on
// which the original's runs agree. It must also have every word that they all have.
package output

import (
	"bufio"
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"iter"
	"os"
	"regexp"
	"slices"
)

// Shapes, columns and words are hashed into this many buckets, so that any amount of output takes
// bounded memory. Two that share a bucket are compared together, which only makes the check less sharp.
const (
	shapeBuckets  = 1 << 14
	columnBuckets = 64
	wordBuckets   = 1 << 14
	// maxExample is how much of a line is kept to show in a message.
	maxExample = 400
	// A longer line is treated as several.
	maxLine = 64 << 10
)

var seed = maphash.MakeSeed()

// A Summary stands for the content of one stream or file.
type Summary struct {
	// size counts the bytes that are compared.
	size int64
	// inOrder and anyOrder are hashes of all the lines. Only inOrder depends on their order.
	inOrder, anyOrder uint64
	// shapes and words are nil for content that is compared only as a whole.
	shapes map[uint64]*shape
	words  map[uint64]*word
}

type shape struct {
	lines   int
	example string
	columns []column
}

type column struct {
	// sum is a hash of the column's values that does not depend on their order.
	sum uint64
	// example is the value in the shape's example.
	example string
}

type word struct {
	count int
	// sum tells apart the words that share a bucket.
	sum        uint64
	text, line string
}

// Join returns a summary of several outputs together, which can only tell whether their lines are the same.
// It skips those that are nil.
func Join(summaries []*Summary) *Summary {
	all := new(Summary)
	for _, s := range summaries {
		if s != nil {
			all.size += s.size
			all.anyOrder += s.anyOrder
		}
	}
	all.inOrder = all.anyOrder
	return all
}

// A Reader summarises outputs.
type Reader struct {
	// Ignore matches text that is left out of each line.
	Ignore []*regexp.Regexp
	// known holds summaries by the hash of their content. Most large outputs repeat, and are slow to split into words.
	known map[uint64]*Summary
}

// Options says how to read one output.
type Options struct {
	// Binary is the path of the variant's executable, which is left out because each variant has its own.
	Binary string
	// Whole asks for a summary that can only tell whether the lines are the same.
	Whole bool
	// Measurements says that the output is a load generator's report.
	Measurements bool
}

var (
	// sourceLine matches the line number in a log message, which moves with any edit to the file.
	sourceLine = regexp.MustCompile(`\.go:\d+`)
	// distribution matches a row of a table of percentiles or of a histogram.
	distribution = regexp.MustCompile(`^\s*\d[\d.]* ?(%|\w*\s+\[)`)
)

// Read summarises a file.
func (r *Reader) Read(path string, options Options) (*Summary, error) {
	whole := new(Summary)
	isText := true
	err := r.scan(path, options, func(line []byte) {
		whole.addLine(line)
		isText = isText && bytes.IndexByte(line, 0) < 0
	})
	if err != nil || options.Whole || !isText {
		return whole, err
	}
	if known := r.known[whole.inOrder]; known != nil {
		return known, nil
	}
	whole.shapes = map[uint64]*shape{}
	whole.words = map[uint64]*word{}
	if err := r.scan(path, options, whole.addWords); err != nil {
		return nil, err
	}
	if r.known == nil {
		r.known = map[uint64]*Summary{}
	}
	r.known[whole.inOrder] = whole
	return whole, nil
}

// scan calls visit with each line of a file, less what is never compared.
func (r *Reader) scan(path string, options Options, visit func(line []byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReaderSize(file, maxLine)
	for {
		line, err := lines.ReadSlice('\n')
		if line = r.clean(line, options); len(line) > 0 {
			visit(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

func (r *Reader) clean(line []byte, options Options) []byte {
	if options.Measurements && distribution.Match(line) {
		return nil
	}
	for _, pattern := range r.Ignore {
		text := bytes.TrimRight(line, "\r\n")
		if !pattern.Match(text) {
			continue
		}
		text = pattern.ReplaceAll(text, nil)
		if len(bytes.TrimSpace(text)) == 0 {
			return nil
		}
		line = append(text, '\n')
	}
	if options.Binary != "" && bytes.Contains(line, []byte(options.Binary)) {
		line = bytes.ReplaceAll(line, []byte(options.Binary), []byte("PROGRAM"))
	}
	if bytes.Contains(line, []byte(".go:")) {
		line = sourceLine.ReplaceAll(line, []byte(".go:LINE"))
	}
	return line
}

func (s *Summary) addLine(line []byte) {
	hash := maphash.Bytes(seed, line)
	s.size += int64(len(line))
	s.inOrder = s.inOrder*31 + hash
	s.anyOrder += hash
}

func (s *Summary) addWords(line []byte) {
	example := func() string { return string(bytes.TrimSpace(line[:min(len(line), maxExample)])) }
	var shapeHash uint64
	values := make([][]byte, 0, 8)
	for text := range splitWords(line) {
		hash := maphash.Bytes(seed, text)
		if isWordByte(text[0]) {
			w := s.words[hash%wordBuckets]
			if w == nil {
				w = &word{text: string(text[:min(len(text), maxExample)]), line: example()}
				s.words[hash%wordBuckets] = w
			}
			w.count++
			w.sum += hash
		}
		if slices.ContainsFunc(text, isDigit) {
			values = append(values, text)
			hash = 1
		}
		shapeHash = shapeHash*31 + hash
	}
	bucket := maphash.Comparable(seed, shapeHash) % shapeBuckets
	sh := s.shapes[bucket]
	if sh == nil {
		sh = &shape{example: example()}
		s.shapes[bucket] = sh
	}
	sh.lines++
	for i, value := range values {
		if i == len(sh.columns) && i < columnBuckets {
			sh.columns = append(sh.columns, column{example: string(value[:min(len(value), maxExample)])})
		}
		sh.columns[i%columnBuckets].sum += maphash.Bytes(seed, value)
	}
}

// splitWords yields a line's words, and each mark of punctuation between them. It leaves out spaces, which pad numbers.
func splitWords(line []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for start := 0; start < len(line); {
			end := start + 1
			for isWordByte(line[start]) && end < len(line) && isWordByte(line[end]) {
				end++
			}
			if line[start] > ' ' && !yield(line[start:end]) {
				return
			}
			start = end
		}
	}
}

// isWordByte counts the marks inside times, paths, addresses and ids as part of a word, so that each varies as one.
func isWordByte(b byte) bool {
	isLetter := 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || b >= 0x80
	return isLetter || isDigit(b) || b == '.' || b == ':' || b == '/' || b == '-' || b == '+' || b == '_'
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
