// Package callstack holds the frames and stacks that profiles and traces share.
package callstack

import (
	"regexp"
	"strconv"
	"strings"
)

// A Frame is one call, inlined or not.
type Frame struct {
	Func string
	File string
	Line int
}

// IsZero reports whether f names no place.
func (f Frame) IsZero() bool { return f == Frame{} }

// Package returns the import path in f's function name.
func (f Frame) Package() string {
	name, _, _ := strings.Cut(f.Func, "[") // type arguments hold slashes too
	last := strings.LastIndexByte(name, '/') + 1
	if dot := strings.IndexByte(name[last:], '.'); dot >= 0 {
		name = name[:last+dot]
	}
	return strings.ReplaceAll(name, "%2e", ".")
}

// Canonical makes profiles and traces agree on a function's name. Only profiles
// spell out type arguments, and only traces name a method value's wrapper.
func Canonical(name string) string {
	name = strings.TrimSuffix(name, "-fm")
	open := strings.IndexByte(name, '[')
	end := strings.LastIndexByte(name, ']')
	if open < 0 || end < open {
		return name
	}
	return name[:open] + "[...]" + name[end+1:]
}

// A Stack lists frames from the innermost call to the goroutine's first.
type Stack []Frame

// Root returns the outermost frame, or the zero Frame for an empty stack.
func (s Stack) Root() Frame {
	if len(s) == 0 {
		return Frame{}
	}
	return s[len(s)-1]
}

// Has reports whether any frame is a call of one of the named functions.
func (s Stack) Has(funcs ...string) bool {
	for _, f := range s {
		for _, name := range funcs {
			if f.Func == name {
				return true
			}
		}
	}
	return false
}

// Key returns a string that is equal for equal stacks.
func (s Stack) Key() string {
	var key []byte
	for _, f := range s {
		key = append(append(key, f.Func...), 0)
		key = append(append(key, f.File...), 0)
		key = append(strconv.AppendInt(key, int64(f.Line), 10), 0)
	}
	return string(key)
}

// At returns the frame at an index, or the zero Frame if the stack is not that long.
func (s Stack) At(index int) Frame {
	if index < 0 || index >= len(s) {
		return Frame{}
	}
	return s[index]
}

// HasPackage reports whether any frame is in the package with the given import path.
func (s Stack) HasPackage(path string) bool {
	for _, f := range s {
		if f.Package() == path {
			return true
		}
	}
	return false
}

var closureSuffix = regexp.MustCompile(`([.-](func|gowrap|deferwrap|range)?\d+)+$`)

// Enclosing returns the named function that holds a function literal. A literal's own number shifts when another is added.
func Enclosing(function string) string { return closureSuffix.ReplaceAllString(function, "") }
