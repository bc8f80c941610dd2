// Package counts measures how often each statement of the user's own code runs, and compares
// that between the original and a changed program. Failing is cheaper than working, and a
// server that fails every request may print nothing; its statements' counts give it away.
//
// go build -cover cannot do this job: it ignores -overlay, and a server that is killed loses its counters.
package counts

import (
	"bytes"
	"embed"
	"encoding/binary"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/schedtax/schedtax/internal/gocmd"
)

//go:embed *.go.txt
var counterSource embed.FS

const (
	// slots is the number of counters. A program with more blocks than this has only its first ones counted.
	slots = 1 << 20
	// limit is where a counter stops.
	limit = 1 << 24
	// variable tells the program where its counters are.
	variable = "SCHEDTAX_COUNTS"
	// host is the package of the standard library that the counting code is added to.
	host = "index/suffixarray"
)

// A Statement identifies a statement across variants of a program, in which its line may differ.
type Statement struct{ File, Function, Text string }

// A site is one place where a statement stands, and the counters of its block and of its function's entry.
type site struct {
	Statement
	line        int
	slot, entry int
}

// An Instrumenter adds counters to the variants of one program. A file that two variants
// share gets the same counters in both, so that the build cache serves the second.
type Instrumenter struct {
	done     map[string]*instrumented
	nextSlot int
}

type instrumented struct {
	content []byte
	sites   []site
}

// A Layout says which counters belong to which statements in one variant.
type Layout struct {
	// Files is the overlay that adds the counters.
	Files gocmd.Files
	sites []site
}

// Instrument adds counters to the files at the given paths, as the tool sees them. It moves no line.
func (in *Instrumenter) Instrument(tool *gocmd.Tool, paths []string) *Layout {
	if in.done == nil {
		in.done = map[string]*instrumented{}
	}
	layout := &Layout{Files: counterFiles(tool.GOROOT)}
	for _, path := range paths {
		content := tool.Read(path)
		key := path + "\x00" + string(content)
		if in.done[key] == nil {
			in.done[key] = in.instrumentFile(path, content)
		}
		if file := in.done[key]; len(file.sites) > 0 {
			layout.Files[path] = file.content
			layout.sites = append(layout.sites, file.sites...)
		}
	}
	return layout
}

func counterFiles(goroot string) gocmd.Files {
	constants := strings.NewReplacer("SLOTS", strconv.Itoa(slots), "LIMIT", strconv.Itoa(limit), "VARIABLE", variable)
	files := gocmd.Files{}
	entries, _ := counterSource.ReadDir(".")
	for _, entry := range entries {
		text, _ := counterSource.ReadFile(entry.Name())
		path := filepath.Join(goroot, "src", host, "schedtax_"+strings.TrimSuffix(entry.Name(), ".txt"))
		files[path] = []byte(constants.Replace(string(text)))
	}
	return files
}

// A fileEditor collects the counters of one file.
type fileEditor struct {
	*Instrumenter
	path    string
	content []byte
	file    *token.File
	sites   []site
	// inserts holds the text to add at each offset.
	inserts map[int]string
}

// instrumentFile leaves out generated files, which are large and seldom decide anything.
func (in *Instrumenter) instrumentFile(path string, content []byte) *instrumented {
	fset := token.NewFileSet()
	syntax, err := parser.ParseFile(fset, path, content, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil || ast.IsGenerated(syntax) {
		return &instrumented{}
	}
	e := &fileEditor{Instrumenter: in, path: path, content: content, file: fset.File(syntax.Pos())}
	e.inserts = map[int]string{e.file.Offset(syntax.Name.End()): fmt.Sprintf("; import _schedtax %q", host)}
	for _, declaration := range syntax.Decls {
		name := ""
		if function, ok := declaration.(*ast.FuncDecl); ok {
			name = functionName(function)
		}
		e.countIn(declaration, name, 0)
	}
	return &instrumented{content: e.apply(), sites: e.sites}
}

func functionName(function *ast.FuncDecl) string {
	if function.Recv == nil || len(function.Recv.List) == 0 {
		return function.Name.Name
	}
	return types.ExprString(function.Recv.List[0].Type) + "." + function.Name.Name
}

// countIn counts the statements under a node. Entry is the counter of the innermost function's first block.
func (e *fileEditor) countIn(root ast.Node, function string, entry int) {
	ast.Inspect(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Body != nil {
				e.countIn(node.Body, function, e.nextSlot)
			}
			return false
		case *ast.FuncLit:
			e.countIn(node.Body, function, e.nextSlot)
			return false
		case *ast.BlockStmt:
			e.countList(node.List, function, entry)
		case *ast.CaseClause:
			e.countList(node.Body, function, entry)
		case *ast.CommClause:
			e.countList(node.Body, function, entry)
		}
		return true
	})
}

// countList puts a counter at the start of a list of statements, and after each statement that may branch.
func (e *fileEditor) countList(list []ast.Stmt, function string, entry int) {
	startsBlock := true
	for _, statement := range list {
		switch statement.(type) {
		case *ast.CaseClause, *ast.CommClause:
			return // Nothing may stand between the clauses of a switch or a select.
		}
		if startsBlock {
			if e.nextSlot == slots {
				return
			}
			e.inserts[e.file.Offset(statement.Pos())] = fmt.Sprintf("_schedtax.SchedtaxCount(%d); ", e.nextSlot)
			e.nextSlot++
		}
		e.sites = append(e.sites, site{
			Statement: Statement{File: e.path, Function: function, Text: e.firstLine(statement)},
			line:      e.file.PositionFor(statement.Pos(), false).Line,
			slot:      e.nextSlot - 1,
			entry:     entry,
		})
		startsBlock = mayBranch(statement)
	}
}

func mayBranch(statement ast.Stmt) bool {
	switch statement.(type) {
	case *ast.IfStmt, *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt,
		*ast.BlockStmt, *ast.LabeledStmt:
		return true
	}
	return false
}

// firstLine returns a statement up to the end of its first line, which for a loop or an if leaves out the body.
func (e *fileEditor) firstLine(statement ast.Stmt) string {
	text := e.content[e.file.Offset(statement.Pos()):e.file.Offset(statement.End())]
	text, _, _ = bytes.Cut(text, []byte("\n"))
	return string(bytes.TrimSpace(text))
}

func (e *fileEditor) apply() []byte {
	var out bytes.Buffer
	done := 0
	for _, offset := range slices.Sorted(maps.Keys(e.inserts)) {
		out.Write(e.content[done:offset])
		out.WriteString(e.inserts[offset])
		done = offset
	}
	out.Write(e.content[done:])
	return out.Bytes()
}

// Prepare makes a file of zeroed counters, and returns the setting that makes a program count in it.
func Prepare(path string) (setting string, err error) {
	return variable + "=" + path, os.WriteFile(path, make([]byte, 4*slots), 0o600)
}

// Read returns the counts of a run that has ended.
func (l *Layout) Read(path string) (Counts, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	counts := Counts{}
	for _, s := range l.sites {
		count := counts[s.Statement]
		if count.places == 0 {
			count.line = s.line
		}
		count.places++
		count.runs += int64(binary.NativeEndian.Uint32(data[4*s.slot:]))
		count.calls += int64(binary.NativeEndian.Uint32(data[4*s.entry:]))
		counts[s.Statement] = count
	}
	return counts, nil
}
