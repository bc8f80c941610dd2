package rewrite

import (
	"go/ast"
	"regexp"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// This file decides whether tasks lose anything when their writes no longer run side by side.

var (
	// sharedOutputs have one destination for the whole program, which takes one write at a time.
	sharedOutputs = regexp.MustCompile(`^(fmt|log)\.Print\w*$`)
	// bufferedWrites only copy to memory until the buffer is full.
	bufferedWrites = regexp.MustCompile(`^\(\*bufio\.Writer\)\.Write\w*$`)
)

// gainsNothingByOverlap matches a write that already waits for the other tasks' writes, or that fills a buffer
// in front of a file. Any other write may wait for a peer of its own, while the other tasks go on.
func (e *editor) gainsNothingByOverlap(c inspector.Cursor) bool {
	name := syntax.CalleeName(e.Info, c.Node())
	if sharedOutputs.MatchString(name) {
		return true
	}
	if bufferedWrites.MatchString(name) {
		return e.buffersFile(find(c, syntax.Receiver(c.Node().(*ast.CallExpr))))
	}
	w, isWrite := e.writeAt(c)
	return isWrite && w.to != nil && (e.isStdout(w.to) || e.buffersFile(find(c, w.to)))
}

// buffersFile reports whether x is a bufio.Writer whose every destination is a file or io.Discard.
func (e *editor) buffersFile(x inspector.Cursor) bool {
	if e.typeName(x.Node().(ast.Expr)) != "bufio.Writer" {
		return false
	}
	// These are the ways to an os.File whose other end is a peer.
	makers := []string{"os.Pipe", "os.NewFile", "syscall.Mkfifo", "golang.org/x/sys/unix.Mkfifo"}
	if len(e.source.callsOf(makers...)) > 0 {
		return false
	}
	leadsToFile := func(call inspector.Cursor) bool {
		destination := call.Node().(*ast.CallExpr).Args[0]
		return e.typeName(destination) == "os.File" || e.isVariable(destination, "io.Discard")
	}
	isMadeOnFile := func(source inspector.Cursor) bool { return e.makesBuffer(source) && leadsToFile(source) }
	staysOnFile := func(use inspector.Cursor) bool {
		call, method := syntax.MethodCall(use)
		_, isWrite := e.writeAt(use.Parent())
		return isWrite || method != "" && (method != "Reset" || leadsToFile(call))
	}
	value := e.Follow(x)
	return !value.Open && len(value.Sources) > 0 && syntax.All(value.Sources, isMadeOnFile) &&
		syntax.All(value.Uses, staysOnFile)
}
