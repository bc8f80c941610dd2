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
	// filePipes are the ways to an os.File whose other end is a peer.
	filePipes = []string{"os.Pipe", "os.NewFile", "syscall.Mkfifo", "golang.org/x/sys/unix.Mkfifo"}
	// otherPipes make pipes of other types.
	otherPipes = []string{"io.Pipe", "net.Pipe", "(*os/exec.Cmd).StdinPipe"}
)

// mayCall reports whether the program's own code may call one of the named functions.
func (e *editor) mayCall(names ...string) bool {
	return len(e.source.callsOf(names...)) > 0 || e.source.mayCallUnseen(names...)
}

// makesPipes reports whether the program may make a pipe. Its reader may want one write before it takes another,
// so that writes which are made in turn never end.
func (e *editor) makesPipes() bool { return e.mayCall(filePipes...) || e.mayCall(otherPipes...) }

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
	if e.mayCall(filePipes...) {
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
