package rewrite

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/schedtax/schedtax/internal/syntax"
)

// maxMethodImports bounds the packages that are read for one method's name, so that a common name such as Handle
// does not use up maxImports.
const maxMethodImports = 3

// methodsNamed returns every concrete method of a name in the packages of the build, the standard ones too.
// It reports false if the program may have another: in a plugin, in a file that the build leaves out,
// or in a package that cannot be read.
func (s *Source) methodsNamed(name string) (methods []*types.Func, complete bool) {
	paths, complete := s.packagesWithMethod(name)
	unread := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return s.read[path] })
	if !complete || len(unread) > maxMethodImports || s.mayLinkMore() {
		return nil, false
	}
	for _, path := range paths {
		s.importSource(path)
		if s.typed[path] == nil {
			return nil, false
		}
		methods = append(methods, declaredMethods(s.typed[path], name)...)
	}
	return methods, true
}

// packagesWithMethod returns the import paths of the packages that declare a method of the name.
// It reports false if a file that the build leaves out may declare one.
func (s *Source) packagesWithMethod(name string) (paths []string, complete bool) {
	declares := func(file string) bool { return s.mayDeclareMethod(file, name) }
	for _, pkg := range s.build {
		if slices.ContainsFunc(pkg.IgnoredFiles, declares) {
			return nil, false
		}
		for file := range s.unread[pkg.PkgPath] {
			if declares(file) {
				return nil, false
			}
		}
		if slices.ContainsFunc(pkg.GoFiles, declares) {
			paths = append(paths, pkg.PkgPath)
		}
	}
	return paths, true
}

// mayDeclareMethod parses only the files that have the name in them, since a build has thousands.
func (s *Source) mayDeclareMethod(file, name string) bool {
	text, err := s.readFile(file)
	if err != nil {
		return true
	}
	if !strings.HasSuffix(file, ".go") || !strings.Contains(text, name) {
		return false
	}
	tree, err := parser.ParseFile(token.NewFileSet(), file, text, parser.SkipObjectResolution)
	return err != nil || syntax.Contains(tree, func(decl *ast.FuncDecl) bool {
		return decl.Recv != nil && decl.Name.Name == name
	})
}

// mayLinkMore reports whether the program may run the code of a package that is not in this build. That is so
// if it can load plugins, or if one of the user's files for another system imports such a package.
func (s *Source) mayLinkMore() bool {
	for _, files := range s.unread {
		for file, text := range files {
			if !strings.HasSuffix(file, "_test.go") && s.importsUnlinked(text) {
				return true
			}
		}
	}
	return s.linked["plugin"]
}

func (s *Source) importsUnlinked(text string) bool {
	tree, err := parser.ParseFile(token.NewFileSet(), "", text, parser.ImportsOnly)
	return err != nil || slices.ContainsFunc(tree.Imports, func(spec *ast.ImportSpec) bool {
		path, _ := strconv.Unquote(spec.Path.Value)
		return !s.linked[path]
	})
}

// declaredMethods returns the methods of a name that a package declares. Only its top-level types can have any.
func declaredMethods(pkg *types.Package, name string) []*types.Func {
	var methods []*types.Func
	for _, member := range pkg.Scope().Names() {
		declared, isType := pkg.Scope().Lookup(member).(*types.TypeName)
		if !isType {
			continue
		}
		named, isNamed := declared.Type().(*types.Named)
		if !isNamed {
			continue
		}
		for method := range named.Methods() {
			if method.Name() == name {
				methods = append(methods, method)
			}
		}
	}
	return methods
}
