package rewrite

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
)

// In these files, a line that starts with + must be added by the patch, and one with - must be removed.
const (
	tidyFile = `package main

import (
	"bytes"
	"fmt"
+	"sync"
)

+var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
+
func render(n int) string {
-	var buf bytes.Buffer
-	fmt.Fprint(&buf, n) // FINDING allocation-churn
+	buf := buffers.Get().(*bytes.Buffer)
+	defer buffers.Put(buf)
+	buf.Reset()
+	fmt.Fprint(buf, n) // FINDING allocation-churn
	return buf.String()
}

func main() { fmt.Println(render(1)) }
`
	untidyEnd = `

//no space
type pair struct {
	a int
	longer string   // not aligned
}
func other( x int )int{ if (x>0XF) { x++; x++ };
	return x }`
)

func TestPatchTouchesOnlyWhatItChanges(t *testing.T) {
	t.Parallel()
	for name, marked := range map[string]string{
		"formatted":          tidyFile,
		"untidy elsewhere":   tidyFile + untidyEnd,
		"untidy next to it":  strings.Replace(tidyFile, "return buf.String()", "return  buf.String( ) ", 1),
		"unsorted imports":   strings.Replace(tidyFile, "\t\"bytes\"\n\t\"fmt\"\n+\t\"sync\"\n", "\t\"fmt\"\n+\t\"sync\"\n\t\"bytes\"\n", 1),
		"spaces":             strings.ReplaceAll(tidyFile, "\t", "    "),
		"CRLF":               strings.ReplaceAll(tidyFile, "\n", "\r\n"),
		"CRLF and untidy":    strings.ReplaceAll(tidyFile+untidyEnd, "\n", "\r\n"),
		"one line with CRLF": tidyFile + "\n// The end.\r\n",
		"byte order mark":    "\uFEFF" + tidyFile,
	} {
		before := sideOf(marked, "-", "+")
		m := newModule(t)
		m.write("go.mod", []byte("module example.com/m\n\ngo 1.22\n"))
		m.write("main.go", before)
		path := filepath.Join(m.dir, "main.go")
		changes, whyNot := m.load().Changes(findingIn(path, string(before)))
		if len(changes) == 0 {
			t.Fatalf("%s: %s", name, whyNot)
		}
		files, err := Apply(changes[0])
		must(t, err)
		if wrong := diff.Diff("want", sideOf(marked, "+", "-"), "got", files[path]); wrong != nil {
			t.Errorf("%s:\n%s", name, wrong)
		}
	}
}

// sideOf returns a marked file without the lines that have one mark, and with the other mark taken off.
func sideOf(marked, kept, dropped string) (text []byte) {
	for line := range strings.Lines(marked) {
		if !strings.HasPrefix(line, dropped) {
			text = append(text, strings.TrimPrefix(line, kept)...)
		}
	}
	return text
}

func TestLinesAddedAfterALastLineWithNoEnding(t *testing.T) {
	const original = "package p\r\n\r\nvar a=1"
	got, err := keepLayout(original, withoutCR(original)+"\n\nvar b=2")
	must(t, err)
	if want := original + "\r\n\r\nvar b = 2\r\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
