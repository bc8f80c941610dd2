package outfile

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/schedtax/schedtax/internal/format/plain"
)

// A Kind is a kind of file that schedtax writes. An output replaces only an earlier file of its own kind.
type Kind struct {
	noun string
	// A file of the kind starts with start, and has mark within its first so many bytes, once unpacked.
	start, mark string
	within      int64
}

// The kinds.
var (
	Capture = Kind{noun: "a capture", start: "PK", mark: "schedtax.json", within: 100}
	JSON    = Kind{noun: "a JSON result of schedtax's", start: "{", mark: `"schema":`, within: 100}
	HTML    = Kind{noun: "a page of schedtax's", start: "<!doctype html>", mark: "schedtax", within: 4 << 10}
	// The comment that marks an export is among its strings, which come last.
	Pprof    = Kind{noun: "a profile that --pprof wrote", mark: "schedtax: samples labelled", within: 256 << 20}
	Markdown = Kind{noun: "a comparison that --markdown wrote", start: "### schedtax: ", within: 100}
)

// Check is like the function Check, but also fails if the path is an existing file of another kind. That is
// nearly always a slip, such as a flag that took the next argument for its value. An empty file may be replaced.
func (k Kind) Check(path string) error {
	if err := Check(path); err != nil || IsStream(path) {
		return err
	}
	if info, err := os.Stat(path); err != nil || info.Size() == 0 || k.matches(path) {
		return nil
	}
	return fmt.Errorf("%s exists and is not %s, so it was left as it is; name another file, or delete it first",
		path, k.noun)
}

func (k Kind) matches(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	content, err := plain.Gunzip(file)
	if err != nil {
		return false
	}
	head, _ := io.ReadAll(io.LimitReader(plain.Text(content), k.within))
	return bytes.HasPrefix(head, []byte(k.start)) && bytes.Contains(head, []byte(k.mark))
}
