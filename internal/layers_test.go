// Package internal holds the test of how the packages below it may import one another.
package internal

import (
	"cmp"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// layers lists the folders from the bottom up. A package may import its own folder and those that come before it.
var layers = []string{
	// These know nothing of the stages.
	"units", "terminal", "seeded", "selfcpu", "syntax", "prove", "callstack", "goruntime",
	// These are the data that the stages hand on, and the file formats of other tools.
	"evidence", "report", "format", "outfile",
	// The stages. The go command and the user's source are needed from the first on.
	"capture.", "source", "gocmd", "capture", "read", "attribute", "rules", "delay", "analyze", "render",
	// What drives the stages.
	"explain", "vet", "calibrate", "experiment", "watch", "cli",
}

// layerOf returns the place of a package, given by its path below internal. A name with a dot is one package alone.
func layerOf(path string) int {
	if i := slices.Index(layers, path+"."); i >= 0 {
		return i
	}
	folder, _, _ := strings.Cut(path, "/")
	return slices.Index(layers, folder)
}

func TestNoImportRunsBackwards(t *testing.T) {
	checked := 0
	err := filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == "testdata" {
			return cmp.Or(err, fs.SkipDir)
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		own := layerOf(filepath.ToSlash(filepath.Dir(name)))
		if own < 0 {
			t.Errorf("%s is in no layer; add its folder to the list, and to docs/architecture.md", name)
		}
		for _, spec := range file.Imports {
			path, _ := strconv.Unquote(spec.Path.Value)
			if _, below, isOurs := strings.Cut(path, "schedtax/internal/"); isOurs {
				checked++
				if layerOf(below) > own {
					t.Errorf("%s imports %s, which comes later", name, below)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
