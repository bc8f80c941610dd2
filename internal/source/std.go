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

var (
	// installedGo matches the folders that only a GOROOT has.
	installedGo = regexp.MustCompile(`(?i)(?:^|/)(?:usr/(?:local|lib|lib64)/go[^/]*|Program Files/Go|go-?1\.\d[^/]*|libexec|x64|arm64|toolchain@[^/]*|\$GOROOT)$`)
	// namedGo matches those that may be a GOROOT, or a place where people build, such as /go.
	namedGo = regexp.MustCompile(`(?i)(?:^|/)go[^/]*$`)
)

// isStd weighs the function's import path against the file, as either alone can
// mislead: anyone may build in go/src, and inlined code may bear its caller's name.
func isStd(f callstack.Frame) bool {
	file := filepath.ToSlash(f.File)
	rel := stdRel(file)
	root := strings.TrimSuffix(file, "/src/"+rel)
	switch {
	case !isStdRoot(rel):
		return false
	case isStdRoot(f.Package()) || !strings.Contains(f.Func, "."):
		return true
	case f.Package() == "main" && path.Base(rel) == "main.go":
		return false
	case rel == file || installedGo.MatchString(root):
		return true
	}
	dir := path.Dir(rel)
	return namedGo.MatchString(root) && !strings.HasSuffix(f.Package(), "/"+dir) && mayBeInlinedStd(dir)
}

// inlinedStd are the folders under internal and database whose code can end up in a user's function.
var inlinedStd = strings.Fields(`abi bisect bytealg byteorder chacha8rand concurrent cpu filepathlite godebug itoa
	poll race reflectlite runtime sql strconv stringslite sync syscall testlog`)

// mayBeInlinedStd looks closer at the two folder names that users commonly have too.
func mayBeInlinedStd(dir string) bool {
	root, below, _ := strings.Cut(dir, "/")
	name, _, _ := strings.Cut(below, "/")
	return root != "internal" && root != "database" || slices.Contains(inlinedStd, name)
}

func stdRel(file string) string {
	if i := strings.LastIndex(file, "/src/"); i >= 0 {
		return file[i+len("/src/"):]
	}
	return file
}
