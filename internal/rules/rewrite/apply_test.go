package rewrite

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAddedImportsFollowTheFilesOwnGrouping(t *testing.T) {
	t.Parallel()
	const library = "\t_ \"example.com/m/library\"\n"
	for _, test := range []struct{ name, before, after string }{
		{"no standard import yet", "(\n" + library + ")", "\t\"os\"\n\t\"runtime/debug\"\n\n" + library},
		{"no parentheses", library, "\t\"os\"\n\t\"runtime/debug\"\n\n" + library},
		{"a comment", `_ "example.com/m/library" // why`, "\t\"os\"\n\t\"runtime/debug\"\n\n\t_ \"example.com/m/library\" // why\n"},
		{"one group for all", "(\n" + library + "\t_ \"fmt\"\n)", library + "\t_ \"fmt\"\n\t\"os\"\n\t\"runtime/debug\"\n"},
	} {
		m := newModule(t)
		m.write("go.mod", []byte("module example.com/m\n\ngo 1.22\n"))
		m.write("library/a.go", []byte("package library\n"))
		m.write("main.go", []byte("package main\n\nimport "+test.before+"\n\nfunc main() {}\n"))
		change, ok := m.load().Settings([]string{"GOGC=400"}, "example.com/m")
		if !ok {
			t.Fatalf("%s: no patch", test.name)
		}
		files, err := Apply(change)
		must(t, err)
		if got := string(files[filepath.Join(m.dir, "main.go")]); !strings.Contains(got, "import (\n"+test.after+")") {
			t.Errorf("%s: got\n%s", test.name, got)
		}
	}
}
