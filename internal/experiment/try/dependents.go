package try

import (
	"bytes"
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/gocmd"
)

// checkOtherPackages makes sure that a change leaves the rest of the user's modules building, tests included.
// A package that does not build without the change either does not count against it.
func (t *trial) checkOtherPackages(ctx context.Context, c *candidate) error {
	if !t.editable() || !t.changesSource(c) || t.main.Module == nil {
		return nil
	}
	tool, err := t.toolFor(ctx, c.change)
	if err != nil {
		return err
	}
	affected, err := t.affectedPackages(ctx, tool, c)
	if err != nil || len(affected) == 0 {
		return err
	}
	failures, err := t.compileErrors(ctx, c.change, affected)
	if err != nil || len(failures) == 0 {
		return err
	}
	known, err := t.compileErrors(ctx, t.original.change, affected)
	if err != nil {
		return err
	}
	for _, failure := range failures {
		if !slices.ContainsFunc(known, func(pkg *gocmd.Package) bool { return pkg.ImportPath == failure.ImportPath }) {
			message := strings.TrimSpace(failure.Error.Err)
			return fmt.Errorf("another package, %s, no longer builds:\n%s", failure.ImportPath, message)
		}
	}
	return nil
}

// affectedPackages returns the packages that a change could stop from building, and that the program's own build
// has not covered. While every declaration stays as it was, those are only the changed packages outside the build.
func (t *trial) affectedPackages(ctx context.Context, tool *gocmd.Tool, c *candidate) ([]string, error) {
	redeclared := map[string]bool{}
	unbuilt := map[string]bool{}
	for _, path := range t.changedPaths(c) {
		dir := filepath.Dir(path)
		if !strings.HasSuffix(path, ".go") || c.followsLoad {
			continue
		}
		if !slices.ContainsFunc(t.own, func(pkg *gocmd.Package) bool { return pkg.Dir == dir }) {
			unbuilt[dir] = true
		}
		if !keepsDeclarations(t.readIn(t.original.change, path), t.readIn(c.change, path)) {
			redeclared[dir] = true
		}
	}
	if len(redeclared)+len(unbuilt)+len(c.upgrades) == 0 {
		return nil, nil
	}
	all, err := t.listModules(ctx, tool)
	if err != nil {
		return nil, err
	}
	var affected []string
	changedImports := map[string]bool{}
	// A type may reach a package that does not import its home, so the search goes on until it finds no more.
	for grew := true; grew; {
		grew = false
		for _, pkg := range all {
			imports := slices.Concat(pkg.Imports, pkg.TestImports, pkg.XTestImports)
			depends := slices.ContainsFunc(imports, func(path string) bool {
				return changedImports[path] || c.upgraded(path)
			})
			if (redeclared[pkg.Dir] || depends) && !changedImports[pkg.ImportPath] {
				changedImports[pkg.ImportPath] = true
				grew = true
			}
		}
	}
	for _, pkg := range all {
		if changedImports[pkg.ImportPath] || unbuilt[pkg.Dir] {
			affected = append(affected, pkg.ImportPath)
		}
	}
	return affected, nil
}

// listModules returns every package of the user's modules.
func (t *trial) listModules(ctx context.Context, tool *gocmd.Tool) ([]*gocmd.Package, error) {
	modules, err := tool.Run(ctx, "list", "-m", "-f={{.Path}}/...")
	if err != nil {
		return nil, err
	}
	all, err := tool.List(ctx, strings.Fields(string(modules))...)
	return slices.DeleteFunc(all, func(pkg *gocmd.Package) bool { return pkg.Module == nil || !pkg.Module.Main }), err
}

// compileErrors compiles packages and their tests without linking them, and returns those that fail.
func (t *trial) compileErrors(ctx context.Context, change experiment.Change, paths []string) ([]*gocmd.Package, error) {
	tool, err := t.toolFor(ctx, change)
	if err != nil {
		return nil, err
	}
	listed, err := tool.List(ctx, append([]string{"-export", "-test"}, paths...)...)
	listed = slices.DeleteFunc(listed, func(pkg *gocmd.Package) bool { return pkg.Error == nil })
	for _, pkg := range listed {
		pkg.Error.Err = tool.RestoreNames(pkg.Error.Err)
	}
	return listed, err
}

// changedPaths returns the files that differ between a candidate and the original.
func (t *trial) changedPaths(c *candidate) []string {
	return slices.Concat(slices.Sorted(maps.Keys(c.change.Files)), slices.Sorted(maps.Keys(t.original.change.Files)))
}

// readIn returns a file as it is after a change.
func (p *project) readIn(change experiment.Change, path string) []byte {
	if content, changed := change.Files[path]; changed {
		return content
	}
	return p.tool.Read(path)
}

// upgraded reports whether an import path belongs to a module that the candidate upgrades.
func (c *candidate) upgraded(importPath string) bool {
	return slices.ContainsFunc(c.upgrades, func(upgrade string) bool {
		module, _, _ := strings.Cut(upgrade, "@")
		return importPath == module || strings.HasPrefix(importPath, module+"/")
	})
}

// keepsDeclarations reports whether a Go file still declares all that it did, apart from the bodies of functions.
func keepsDeclarations(before, after []byte) bool {
	kept := declarations(after)
	for declaration := range declarations(before) {
		if !kept[declaration] {
			return false
		}
	}
	return true
}

func declarations(content []byte) map[string]bool {
	found := map[string]bool{}
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "", string(content), parser.SkipObjectResolution)
	if err != nil {
		return found
	}
	for _, declaration := range file.Decls {
		switch declaration := declaration.(type) {
		case *ast.FuncDecl:
			declaration.Body = nil
		case *ast.GenDecl:
			if declaration.Tok == token.IMPORT {
				continue
			}
		}
		var text bytes.Buffer
		_ = printer.Fprint(&text, fset, declaration)
		found[strings.Join(strings.Fields(text.String()), " ")] = true
	}
	return found
}
