package probe

import (
	"encoding/binary"
	"time"
)

const wordSize = 8

// fields hands out a record's words in order, and zeros past its end.
type fields []byte

func (f *fields) next() uint64 {
	if len(*f) < wordSize {
		return 0
	}
	word := binary.NativeEndian.Uint64(*f)
	*f = (*f)[wordSize:]
	return word
}

func (f *fields) rest() (words []uint64) {
	for len(*f) >= wordSize {
		words = append(words, f.next())
	}
	return words
}

// text returns a string that was padded to whole words.
func (f *fields) text(length uint64) string {
	left := uint64(len(*f))
	text := string((*f)[:min(length, left)])
	padded := (length + wordSize - 1) / wordSize * wordSize
	*f = (*f)[min(padded, left):]
	return text
}

func (f *fields) time() time.Duration { return time.Duration(f.next()) }

func (f *fields) flag() bool { return f.next() == 1 }
