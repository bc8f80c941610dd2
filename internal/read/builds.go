package read

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/source"
)

// A build is what one file shows of the program that it came from. An empty field is unknown.
type build struct {
	file string
	// id and binary come from a profile's first mapping, and the rest from frames.
	id, binary, os, goroot, mainDir string
	// code holds the functions of the main package or the tests, of the user's other packages, and of dependencies.
	code [3]map[string]bool
	seen map[callstack.Frame]bool
}

var (
	systemFile = regexp.MustCompile(`_(linux|darwin|windows|freebsd|netbsd|openbsd)[._]`)
	// Every program has these functions, so only their lines tell programs apart.
	unnamed = regexp.MustCompile(`^main\.(main|init)\b`)
)

// osOf returns the operating system that one of the runtime's files is for, or "".
func osOf(f callstack.Frame) string {
	if strings.HasPrefix(f.Func, "runtime.") && strings.Contains(f.File, "_") {
		if match := systemFile.FindStringSubmatch(path.Base(f.File)); match != nil {
			return match[1]
		}
	}
	return ""
}

// OS returns the program's operating system, or "". A profile does not record
// it, but the names of the runtime's files give it away.
func (e *Evidence) OS() string {
	name := e.Program.OS
	for _, p := range e.Profiles {
		for _, sample := range p.Samples {
			for i := 0; name == "" && i < len(sample.Stack); i++ {
				name = osOf(sample.Stack[i])
			}
		}
	}
	return name
}

func (b *build) add(stack callstack.Stack, owners *source.Owners) {
	for _, f := range stack {
		if b.seen[f] || strings.HasSuffix(f.File, "_testmain.go") || !strings.HasSuffix(f.File, ".go") && !strings.HasSuffix(f.File, ".s") {
			continue
		}
		b.seen[f], b.os = true, cmp.Or(b.os, osOf(f))
		name, tier := f.Func+" "+path.Base(f.File), 1
		switch owner := owners.Of(f); {
		case owner.Module == source.Std:
			if dir := path.Dir(f.File); f.Package() == "runtime" && path.Base(dir) == "runtime" {
				b.goroot = dir
			}
			continue
		case strings.HasSuffix(f.File, "_test.go"), f.Package() == "main":
			// Inlined code may bear its caller's name, so main.main's own file is the surest.
			if tier = 0; b.mainDir == "" || f.Func == "main.main" {
				b.mainDir = path.Dir(f.File)
			}
		case !owner.User:
			tier = 2
		}
		if unnamed.MatchString(f.Func) {
			name = fmt.Sprint(name, f.Line)
		}
		if b.code[tier] == nil {
			b.code[tier] = map[string]bool{}
		}
		b.code[tier][name] = true
	}
}

// differsFrom says why two files cannot be of one program, or returns "". One program
// may be built in two places, and two files may catch different parts of it, so
// it takes both a sign of another build and mostly different code.
func (b *build) differsFrom(other *build) string {
	differ := func(x, y string) bool { return x != "" && y != "" && x != y }
	if b.id != "" && b.id == other.id {
		return ""
	} else if differ(b.os, other.os) {
		return fmt.Sprintf("one ran on %s and the other on %s", b.os, other.os)
	}
	rebuilt := differ(b.id, other.id) || differ(b.binary, other.binary) || differ(b.goroot, other.goroot) || differ(b.mainDir, other.mainDir)
	for tier, functions := range b.code {
		fewest, shared := min(len(functions), len(other.code[tier])), 0
		for name := range functions {
			if other.code[tier][name] {
				shared++
			}
		}
		switch {
		case fewest == 0:
			continue
		case rebuilt && 2*shared < fewest:
			return "they come from different builds, and ran mostly different code"
		case tier == 0 && shared == 0 && fewest >= 4: // images often build every program in one folder
			return "their main packages have no function in common"
		}
		return ""
	}
	return ""
}

// noteFile begins the build of a window that has just been read.
func (r *reader) noteFile(w capture.Window) {
	if w.Kind == capture.SchedTrace {
		return
	}
	if r.builds[w.File] == nil {
		r.files, r.builds[w.File] = append(r.files, w.File), &build{file: w.File, seen: map[callstack.Frame]bool{}}
	}
	if main := r.profiles.Binary; w.Kind != capture.Trace && main.File != "" {
		r.builds[w.File].id, r.builds[w.File].binary = main.BuildID, path.Base(main.File)
	}
}

// checkBuilds refuses files of different programs, whose sum would describe neither.
func (r *reader) checkBuilds() error {
	owners := source.NewOwners(r.Program.Modules)
	r.eachStack(func(file string, stack callstack.Stack) { r.builds[file].add(stack, owners) })
	var programs [][]*build
	clash := ""
	for _, file := range r.files {
		b, at := r.builds[file], 0
		for ; at < len(programs); at++ {
			reason := ""
			for _, member := range programs[at][:min(len(programs[at]), 20)] {
				if why := member.differsFrom(b); why != "" {
					reason, clash = why, cmp.Or(clash, fmt.Sprintf("%s and %s are not of one program: %s", member.file, file, why))
				}
			}
			if reason == "" {
				break
			}
		}
		if at == len(programs) {
			programs = append(programs, nil)
		}
		programs[at] = append(programs[at], b)
	}
	if clash == "" {
		return nil
	}
	commands := ""
	for _, program := range programs[:min(len(programs), 10)] {
		commands += "\n\tschedtax report"
		for _, b := range program {
			commands += " " + b.file
		}
	}
	return fmt.Errorf("%s. One report on both would describe neither, so report on each, unpacking any archive first:%s", clash, commands)
}

func (e *Evidence) eachStack(visit func(file string, stack callstack.Stack)) {
	for _, p := range e.Profiles {
		for _, s := range p.Samples {
			visit(p.File, s.Stack)
		}
	}
	for _, h := range e.Heaps {
		for _, s := range h.Samples {
			visit(h.File, s.Stack)
		}
	}
	for _, g := range e.Goroutines {
		for _, s := range g.Samples {
			visit(g.File, s.Stack)
		}
	}
	for _, t := range e.Traces {
		stacks := map[*exectrace.Stack]bool{}
		for edge := range t.Edges {
			stacks[edge.At], stacks[edge.By] = true, true
		}
		for edge := range t.Partial {
			stacks[edge.At] = true
		}
		delete(stacks, nil)
		for stack := range stacks {
			visit(t.File, stack.Frames)
		}
	}
}
