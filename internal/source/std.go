package source

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
)

// stdRoots are the standard library's top-level folders. A user's module may
// have no dot in its name either, so that alone does not tell.
var stdRoots = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug embed encoding
	errors expvar flag fmt go hash html image index internal io iter log maps math mime net os path plugin reflect regexp
	runtime simd slices sort strconv strings structs sync syscall testing text time unicode unique unsafe uuid vendor weak`)

func isStdRoot(name string) bool {
	root, _, _ := strings.Cut(name, "/")
	return slices.Contains(stdRoots, root)
}

var goroot = regexp.MustCompile(`(?i)(?:^|/)(?:go[^/]*|libexec|x64|arm64|toolchain@[^/]*|\$GOROOT)/src/(.*)$`)

// isStd goes by the function's import path, since anyone may build in a folder
// named go/src. It goes by the file only where the function's name says nothing.
func isStd(f callstack.Frame) bool {
	rel := stdRel(filepath.ToSlash(f.File))
	switch {
	case !isStdRoot(rel):
		return false
	case isStdRoot(f.Package()) || !strings.Contains(f.Func, "."):
		return true
	}
	return mayBeNamedElsewhere(f, rel) && (rel == f.File || goroot.MatchString(f.File))
}

// mayBeNamedElsewhere reports whether the standard library's file rel could
// hold f, which has another package's name: an inlined closure takes its
// caller's, and the runtime defines a few functions for other packages.
func mayBeNamedElsewhere(f callstack.Frame, rel string) bool {
	dir := path.Dir(rel)
	switch root, below, _ := strings.Cut(dir, "/"); {
	case strings.HasSuffix(f.Package(), "/"+dir):
		return false
	case dir == "runtime" && f.Package() != "main":
		return true
	case root == "internal" || root == "database":
		// Users have these folders too, and few of the standard library's are inlined into their code.
		name, _, _ := strings.Cut(below, "/")
		return isClosure(f) && slices.Contains([]string{"sql", "sync", "concurrent", "runtime", "godebug"}, name)
	}
	return isClosure(f)
}

var closureName = regexp.MustCompile(`(?:\.(?:func|gowrap|deferwrap)|-range)\d+(?:\.\d+)*$`)

func isClosure(f callstack.Frame) bool { return closureName.MatchString(f.Func) }

func stdRel(file string) string {
	if i := strings.LastIndex(file, "/src/"); i >= 0 {
		return file[i+len("/src/"):]
	}
	return file
}
