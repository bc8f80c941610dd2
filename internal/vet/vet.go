// Package vet runs the analyzers of package lint over Go packages.
package vet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/token"
	"go/version"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"

	"github.com/schedtax/schedtax/lint"
)

// maxLoadErrors is how many compile errors are worth reading at once.
const maxLoadErrors = 10

// Options say what to check.
type Options struct {
	Dir        string   // where patterns are resolved; "" is the working directory
	Patterns   []string // as for go build
	Tags       string   // build tags, joined by commas
	TimerChurn bool     // also run the check that is off by default
}

// A Position is a place in a source file.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

// A Note is another place that bears on a finding.
type Note struct {
	Position
	Message string `json:"message"`
}

// A Finding is one report of an analyzer.
type Finding struct {
	Rule string `json:"rule"`
	Position
	Message string `json:"message"`
	Related []Note `json:"related"`
	Fixable bool   `json:"fixable"`

	edits []edit
}

// A Result holds the findings, ordered by position.
type Result struct {
	Schema   int       `json:"schema"`
	Findings []Finding `json:"findings"`
	// Errors say why some packages could not be checked.
	Errors []string `json:"errors"`
}

// analyzers returns the checks to run.
func analyzers(timerChurn bool) []*analysis.Analyzer {
	if timerChurn {
		return []*analysis.Analyzer{lint.TimerLeak, lint.BusyLoop, lint.TimerChurn}
	}
	return []*analysis.Analyzer{lint.TimerLeak, lint.BusyLoop}
}

// Check analyzes the packages and their tests. A package that does not compile
// adds to the result's Errors, and the others are still checked.
func Check(ctx context.Context, opts Options) (*Result, error) {
	pkgs, err := load(ctx, opts)
	if err != nil {
		return nil, err
	}
	newerGo := newerToolchain(ctx, opts.Dir)
	if newerGo != "" {
		forgiveStandardLibrary(pkgs)
	}
	graph, err := checker.Analyze(analyzers(opts.TimerChurn), pkgs, nil)
	if err != nil {
		return nil, err
	}
	result := &Result{Schema: 1, Findings: []Finding{}, Errors: loadErrors(pkgs)}
	if newerGo != "" && len(result.Errors) > 0 {
		result.Errors = append(result.Errors, fmt.Sprintf("if go build accepts this code, rebuild schedtax with %s: it was built with %s, and cannot read newer Go", newerGo, runtime.Version()))
	}
	for _, action := range graph.Roots {
		if action.Err != nil && !action.Package.IllTyped {
			result.Errors = append(result.Errors, fmt.Sprintf("%s: %v", action, action.Err))
		}
		for _, d := range action.Diagnostics {
			result.Findings = append(result.Findings, newFinding(action.Package.Fset, d))
		}
	}
	// A file is analyzed twice when its package has tests.
	slices.SortStableFunc(result.Findings, compareFindings)
	result.Findings = slices.CompactFunc(result.Findings, func(a, b Finding) bool { return compareFindings(a, b) == 0 })
	return result, nil
}

func load(ctx context.Context, opts Options) ([]*packages.Package, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, errors.New("vet needs the go command: install Go, or add it to PATH")
	}
	if len(opts.Patterns) == 0 {
		opts.Patterns = []string{"."}
	}
	config := &packages.Config{Context: ctx, Dir: opts.Dir, Mode: packages.LoadAllSyntax | packages.NeedModule, Tests: true}
	if opts.Tags != "" {
		config.BuildFlags = []string{"-tags=" + opts.Tags}
	}
	pkgs, err := packages.Load(config, opts.Patterns...)
	if err != nil {
		// The go command's own message is the useful part.
		if _, message, ok := strings.Cut(err.Error(), "stderr: "); ok {
			err = errors.New(strings.TrimSpace(message))
		}
		return nil, fmt.Errorf("loading packages: %w", err)
	}
	if len(pkgs) == 0 {
		return nil, fmt.Errorf("%s matches no Go packages: run vet inside a module, with a pattern such as ./... for all of it",
			strings.Join(opts.Patterns, " "))
	}
	return pkgs, nil
}

// newerToolchain returns the go command's version, if its language is newer than the one that schedtax can parse.
func newerToolchain(ctx context.Context, dir string) string {
	cmd := exec.CommandContext(ctx, "go", "env", "GOVERSION")
	cmd.Dir = dir
	out, _ := cmd.Output() // no version is not newer
	theirs, _, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
	if ours, _, _ := strings.Cut(runtime.Version(), " "); version.Compare(version.Lang(theirs), version.Lang(ours)) > 0 {
		return theirs
	}
	return ""
}

// forgiveStandardLibrary drops the errors that newer syntax causes there. The rest of it still has its types.
func forgiveStandardLibrary(pkgs []*packages.Package) {
	for pkg := range packages.Postorder(pkgs) {
		if pkg.Module == nil && strings.HasSuffix(filepath.ToSlash(pkg.Dir), "/src/"+pkg.PkgPath) {
			pkg.Errors, pkg.TypeErrors = nil, nil
		}
		pkg.IllTyped = len(pkg.Errors) > 0
		for _, imported := range pkg.Imports {
			pkg.IllTyped = pkg.IllTyped || imported.IllTyped
		}
	}
}

func loadErrors(pkgs []*packages.Package) []string {
	messages := []string{}
	for pkg := range packages.Postorder(pkgs) {
		for _, err := range pkg.Errors {
			if message := strings.TrimPrefix(err.Error(), "-: "); !slices.Contains(messages, message) {
				messages = append(messages, message)
			}
		}
	}
	if extra := len(messages) - maxLoadErrors; extra > 0 {
		messages = append(messages[:maxLoadErrors], fmt.Sprintf("and %d more", extra))
	}
	return messages
}

func newFinding(fset *token.FileSet, d analysis.Diagnostic) Finding {
	position := func(pos token.Pos) Position {
		p := fset.Position(pos)
		return Position{p.Filename, p.Line, p.Column}
	}
	f := Finding{
		Rule:     d.Category,
		Position: position(d.Pos),
		Message:  strings.TrimPrefix(d.Message, d.Category+": "),
		Related:  []Note{},
		Fixable:  len(d.SuggestedFixes) > 0,
	}
	for _, related := range d.Related {
		f.Related = append(f.Related, Note{position(related.Pos), related.Message})
	}
	if f.Fixable {
		f.edits = newEdits(fset, d.SuggestedFixes[0])
	}
	return f
}

func compareFindings(a, b Finding) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
}
