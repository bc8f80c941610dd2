// Package rewrite turns findings into edits of the user's source. Each rule's
// rewrites are in the file of its name.
//
// A rewrite is a proposal for try to measure and check, so it need not be
// provably safe. It declines code that it would plainly break, and carries a
// caution where a run cannot show the harm.
package rewrite

import (
	"go/ast"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/packages"

	"github.com/schedtax/schedtax/internal/report"
)

// A rewrite is one kind of edit.
type rewrite struct {
	summary, caution string
	// at edits the code at a node that starts on one of a finding's lines. It reports whether the node suits it.
	at func(*editor, inspector.Cursor) bool
	// everyLine joins the edits at all of the finding's lines. Otherwise the first that suits is taken.
	everyLine bool
	// anywhere is for a setting, which may stand on any line of the module.
	anywhere bool
}

// byRule lists what is worth trying for a rule. The syntax at the finding's lines decides among them.
var byRule = map[string][]rewrite{
	"tiny-goroutines": {inline},
	"stack-growth":    {inline},
	"timer-leak":      {cancelContext, stopTimer},
	"goroutine-leak":  {endWithStarter, closeOwner},
	"timer-churn":     {reuseTimer, tryBeforeTimer, moveDeadlineLess},
	"polling":         {blockInSelect, pollLess},
	"needless-yield":  {deleteYield},
	"busy-loop":       {blockInSelect, forgetClosed, deleteYield, deleteSpin, sleepInSpin},
	"chatty-channel":  {callDirectly, sendBatches, bufferChannel, bufferPipe},
	"locked-thread":   {bufferPipe},
	"lock-contention": {sendBatches},
	"thundering-herd": {signalOne},
	"excess-procs":    {leaveProcs},
}

// byLever takes the place of byRule for a finding that names a library's lever. The other levers need a person.
var byLever = map[string][]rewrite{
	"grpc-stream-workers": {streamWorkers},
	"sql-context":         {detachContext},
	"cancellable-context": {detachContext},
	"sql-pool-size":       {keepConnections},
	"shared-random":       {dropSeed},
}

// A Change is one rewrite of one finding.
type Change struct {
	Summary, Caution string
	edits            []edit
}

// A Source is the user's packages, with their syntax and types.
type Source struct{ files []*file }

type file struct {
	inspector.Cursor
	pkg  *packages.Package
	path string
	text string
}

// Load reads the packages. Files that are generated, or that cgo translates, are never edited.
func Load(config packages.Config, patterns ...string) (*Source, error) {
	config.Mode = packages.LoadSyntax | packages.NeedModule
	pkgs, err := packages.Load(&config, patterns...)
	s := new(Source)
	// A package that is loaded with its tests comes twice, and the larger has all its uses.
	slices.SortStableFunc(pkgs, func(a, b *packages.Package) int { return len(b.Syntax) - len(a.Syntax) })
	for _, pkg := range pkgs {
		for c := range inspector.New(pkg.Syntax).Root().Children() {
			path := pkg.Fset.File(c.Node().Pos()).Name()
			if pkg.IllTyped || !slices.Contains(pkg.GoFiles, path) || ast.IsGenerated(c.Node().(*ast.File)) || s.file(path) != nil {
				continue
			}
			text, overlaid := config.Overlay[path]
			if !overlaid && err == nil {
				text, err = os.ReadFile(path)
			}
			s.files = append(s.files, &file{Cursor: c, pkg: pkg, path: path, text: string(text)})
		}
	}
	return s, err
}

// file also finds a name that -trimpath has shortened.
func (s *Source) file(name string) *file {
	for _, f := range s.files {
		if f.path == filepath.FromSlash(name) || strings.TrimSuffix(f.pkg.PkgPath, "_test")+"/"+filepath.Base(f.path) == name {
			return f
		}
	}
	return nil
}

// Changes returns the alternative cures for a finding, the likeliest first.
func (s *Source) Changes(finding report.Finding) (changes []Change) {
	rewrites := byRule[finding.Rule]
	if finding.Lever != "" {
		rewrites = byLever[finding.Lever]
	}
	for _, r := range rewrites {
		change := Change{Summary: r.summary, Caution: r.caution}
		taken := map[string]bool{}
		for _, site := range s.sites(finding, r.anywhere) {
			e := &editor{Source: s, finding: finding, pkg: site.file.pkg, info: site.file.pkg.TypesInfo, home: site.file, taken: taken}
			if !r.at(e, site.node) {
				continue
			}
			if joined, ok := join(change.edits, e.edits); ok {
				change.edits = joined
			}
			if !r.everyLine {
				break
			}
		}
		if len(change.edits) > 0 {
			changes = append(changes, change)
		}
	}
	return changes
}

type site struct {
	file *file
	node inspector.Cursor
}

// sites returns the nodes that start on a finding's lines, its own line first.
func (s *Source) sites(finding report.Finding, anywhere bool) (sites []site) {
	add := func(f *file, line int) {
		for c := range f.Preorder() {
			if anywhere || f.pkg.Fset.PositionFor(c.Node().Pos(), false).Line == line {
				sites = append(sites, site{f, c})
			}
		}
	}
	if anywhere {
		for _, f := range s.files {
			add(f, 0)
		}
		return sites
	}
	for _, at := range append([]report.Related{{Location: finding.Location}}, finding.Related...) {
		if f := s.file(at.File); f != nil {
			add(f, at.Line)
		}
	}
	return sites
}
