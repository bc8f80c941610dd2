package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/packages"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// maxImports bounds the dependencies whose source is read for proofs. Each costs a run of the go command.
const maxImports = 12

// A Source is the user's packages, with their syntax and types. It is not safe for concurrent use.
type Source struct {
	config  packages.Config
	program *prove.Program
	// files are those that may be edited.
	files []*file
	// own holds the syntax of all the user's files, the generated ones too.
	own []inspector.Cursor
	// linked holds the import path of every package in the build, and read those whose source was asked for.
	linked, read map[string]bool
	imports      int
	// build holds every package in the build, with the names of its files but no syntax.
	build []*packages.Package
	// typed holds, by import path, the packages whose source the proofs have.
	typed map[string]*types.Package
	// unread holds, by import path, the text of the files in each package's directory that the build leaves out.
	unread map[string]map[string]string
	// names says for which purpose each new name was handed out, so that changes can be combined.
	names map[scopedName]any
}

type file struct {
	syntax.Text
	root inspector.Cursor
	pkg  *packages.Package
	path string
}

// Load reads the packages, and every package of their own modules that they import. Files that are
// generated, or that cgo translates, are never edited.
//
// It does not load the module's other packages, which could take minutes to compile. No rewrite changes or
// relies on the uses of an exported name, and the files that could use an unexported one are searched as text.
func Load(config packages.Config, patterns ...string) (*Source, error) {
	config.Fset = token.NewFileSet()
	s := &Source{
		config: config,
		linked: map[string]bool{},
		read:   map[string]bool{},
		typed:  map[string]*types.Package{},
		unread: map[string]map[string]string{},
		names:  map[scopedName]any{},
	}
	s.program = prove.NewProgram(&types.Info{
		Types:      map[ast.Expr]types.TypeAndValue{},
		Defs:       map[*ast.Ident]types.Object{},
		Uses:       map[*ast.Ident]types.Object{},
		Instances:  map[*ast.Ident]types.Instance{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
	})
	s.program.Import = s.importSource
	s.program.Hidden = func(obj types.Object) bool { return s.unreadMentions(obj.Pkg(), obj.Name(), false) }

	patterns, err := s.withOwnImports(patterns)
	if err != nil {
		return nil, err
	}
	config.Mode = packages.LoadSyntax | packages.NeedModule
	pkgs, err := packages.Load(&config, patterns...)
	if err != nil {
		return nil, err
	}
	// A package that is loaded with its tests comes twice, and the larger has all its uses.
	slices.SortStableFunc(pkgs, func(a, b *packages.Package) int { return len(b.Syntax) - len(a.Syntax) })
	for _, pkg := range pkgs {
		if err := s.addOwn(pkg); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// withOwnImports adds the packages of the main modules that the patterns import.
func (s *Source) withOwnImports(patterns []string) ([]string, error) {
	config := s.config
	config.Mode = packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule
	roots, err := packages.Load(&config, patterns...)
	if err != nil {
		return nil, err
	}
	// The go command does not take files together with packages.
	areFiles := len(patterns) > 0 && strings.HasSuffix(patterns[0], ".go")
	patterns = slices.Clone(patterns)
	for pkg := range packages.Postorder(roots) {
		s.linked[pkg.PkgPath] = true
		s.build = append(s.build, pkg)
		if !areFiles && pkg.Module != nil && pkg.Module.Main && !slices.Contains(roots, pkg) {
			patterns = append(patterns, pkg.PkgPath)
		}
	}
	return patterns, nil
}

// index makes a package known to the proofs, and returns its files. It returns none for one that does not compile.
func (s *Source) index(pkg *packages.Package) []inspector.Cursor {
	s.read[pkg.PkgPath] = true
	if pkg.IllTyped || pkg.TypesInfo == nil {
		return nil
	}
	s.typed[pkg.PkgPath] = pkg.Types
	info := s.program.Info
	maps.Copy(info.Types, pkg.TypesInfo.Types)
	maps.Copy(info.Defs, pkg.TypesInfo.Defs)
	maps.Copy(info.Uses, pkg.TypesInfo.Uses)
	maps.Copy(info.Instances, pkg.TypesInfo.Instances)
	maps.Copy(info.Selections, pkg.TypesInfo.Selections)
	root := inspector.New(pkg.Syntax).Root()
	s.program.Add(root)
	return slices.Collect(root.Children())
}

func (s *Source) addOwn(pkg *packages.Package) error {
	if s.read[pkg.PkgPath] {
		return nil
	}
	for _, root := range s.index(pkg) {
		s.own = append(s.own, root)
		tokens := s.config.Fset.File(root.Node().Pos())
		if !slices.Contains(pkg.GoFiles, tokens.Name()) || ast.IsGenerated(root.Node().(*ast.File)) {
			continue
		}
		text, err := s.readFile(tokens.Name())
		if err != nil {
			return err
		}
		if len(text) == tokens.Size() { // otherwise it has changed since it was parsed
			s.files = append(s.files, &file{syntax.Text{File: tokens, Source: text}, root, pkg, tokens.Name()})
		}
	}
	entries, _ := os.ReadDir(pkg.Dir)
	s.unread[pkg.PkgPath] = map[string]string{}
	for _, entry := range entries {
		path := filepath.Join(pkg.Dir, entry.Name())
		if filepath.Ext(path) != ".go" || entry.IsDir() || slices.Contains(pkg.GoFiles, path) {
			continue
		}
		text, err := s.readFile(path)
		if err != nil {
			return err
		}
		s.unread[pkg.PkgPath][path] = text
		if pkg.Types != nil {
			s.program.AddLeftOut(pkg.Types, path, text)
		}
	}
	return nil
}

func (s *Source) readFile(path string) (string, error) {
	if text, ok := s.config.Overlay[path]; ok {
		return string(text), nil
	}
	text, err := os.ReadFile(path)
	return string(text), err
}

// importSource reads a dependency for the proofs. If that fails, its functions stay unknown, which is safe.
func (s *Source) importSource(path string) {
	if s.read[path] || s.imports == maxImports {
		return
	}
	s.read[path] = true
	s.imports++
	config := s.config
	config.Mode = packages.LoadSyntax
	config.Tests = false
	pkgs, _ := packages.Load(&config, path)
	for _, pkg := range pkgs {
		s.index(pkg)
	}
}

// unreadMentions reports whether a file that the build leaves out, such as one for another system, has the name in it.
func (s *Source) unreadMentions(pkg *types.Package, name string, testsToo bool) bool {
	for path, text := range s.unread[pkg.Path()] {
		if strings.HasSuffix(path, "_test.go") && !testsToo || !strings.Contains(text, name) {
			continue
		}
		if regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `\b`).MatchString(text) {
			return true
		}
	}
	return false
}

// otherSystemsMention reports whether a file for another system, in any of the user's packages, has the text in it.
func (s *Source) otherSystemsMention(text string) bool {
	for _, f := range s.files {
		for path, source := range s.unread[f.pkg.PkgPath] {
			if !strings.HasSuffix(path, "_test.go") && strings.Contains(source, text) {
				return true
			}
		}
	}
	return false
}

// file returns the editable file of a name, which -trimpath may have shortened, or nil.
func (s *Source) file(name string) *file {
	for _, f := range s.files {
		trimmed := strings.TrimSuffix(f.pkg.PkgPath, "_test") + "/" + filepath.Base(f.path)
		if f.path == filepath.FromSlash(name) || trimmed == name {
			return f
		}
	}
	return nil
}

// fileAt returns the editable file that holds pos, or nil.
func (s *Source) fileAt(pos token.Pos) *file {
	for _, f := range s.files {
		if f.File.Base() <= int(pos) && int(pos) <= f.File.Base()+f.File.Size() {
			return f
		}
	}
	return nil
}

// callsOf returns the calls, in all the user's files, of the named functions.
func (s *Source) callsOf(names ...string) []inspector.Cursor {
	var calls []inspector.Cursor
	for _, root := range s.own {
		for c := range root.Preorder((*ast.CallExpr)(nil)) {
			if syntax.Calls(s.program.Info, c.Node(), names...) {
				calls = append(calls, c)
			}
		}
	}
	return calls
}

// mayCallUnseen reports whether the program may call one of the named functions in a way that callsOf misses:
// through a function value, or in a file for another system. A rewrite that relies on the program making some
// call nowhere else asks this as well as callsOf.
func (s *Source) mayCallUnseen(names ...string) bool {
	for _, name := range names {
		// The source spells a function with the last part of its import path, and a method without its type.
		spelled := path.Base(name)
		if _, method, isMethod := strings.Cut(name, ")"); isMethod {
			spelled = method
		}
		if s.otherSystemsMention(spelled) {
			return true
		}
	}
	for _, root := range s.own {
		for c := range root.Preorder((*ast.Ident)(nil)) {
			fn, ok := s.program.Info.Uses[c.Node().(*ast.Ident)].(*types.Func)
			if ok && syntax.WholeOperand(c).ParentEdgeKind() != edge.CallExpr_Fun && slices.Contains(names, fn.FullName()) {
				return true
			}
		}
	}
	return false
}
