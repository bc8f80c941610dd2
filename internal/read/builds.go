package read

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/source"
	"github.com/schedtax/schedtax/internal/terminal"
)

// A build is what one file shows of the program that it came from. An empty field is unknown.
type build struct {
	file string
	// id and binary come from a profile's first mapping, and the rest from frames.
	id, binary, os string
	// mcall is where the scheduler is entered, which moves with the Go release and the architecture.
	mcall string
	// own holds the user's functions, and main those of the main package or the tests.
	own, main map[string]bool
	// mainDirs holds the main package's folders, and homes the top folders of the user's files.
	mainDirs, homes map[string]bool
	// goroots holds the runtime's folders. One binary can have two, as the build cache serves a Go release wherever it is.
	goroots map[string]bool
	seen    map[callstack.Frame]bool
	// segments are what the file gave.
	segments evidence.Segments
}

var (
	systemFile = regexp.MustCompile(`_(linux|darwin|windows|freebsd|netbsd|openbsd)[._]`)
	home       = regexp.MustCompile(`^([A-Za-z]:)?/((Users|home)/)?[^/]+/`)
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

// guessOS returns the program's operating system, or "". A profile does not
// record it, but the names of the runtime's files give it away.
func guessOS(segments evidence.Segments) string {
	for _, segment := range segments {
		for _, sample := range segment.Samples {
			for _, frame := range sample.Site.Stack {
				if name := osOf(frame); name != "" {
					return name
				}
			}
		}
	}
	return ""
}

func (b *build) add(stack callstack.Stack, owners *source.Owners) {
	if root := stack.Root(); b.mcall == "" && len(stack) > 1 && root.Func == "runtime.mcall" {
		b.mcall = fmt.Sprint(path.Base(root.File), root.Line)
	}
	for _, f := range stack {
		if b.seen[f] || strings.HasSuffix(f.File, "_testmain.go") {
			continue
		}
		b.seen[f] = true
		b.os = cmp.Or(b.os, osOf(f))
		name := f.Func + " " + path.Base(f.File)
		dir := path.Dir(f.File)
		isTest := strings.HasSuffix(f.File, "_test.go")
		if unnamed.MatchString(f.Func) {
			name = fmt.Sprint(name, f.Line)
		}
		if f.Package() == "runtime" && path.Base(dir) == "runtime" {
			b.goroots[dir] = true
		}
		if isMain := isTest || f.Package() == "main" && strings.HasSuffix(f.File, ".go"); isMain || owners.Of(f).User {
			b.own[name] = true
			if home.MatchString(f.File) {
				b.homes[home.FindString(f.File)] = true
			}
			// A closure may be inlined from another package, and then bears its caller's name.
			if isMain && (isTest || !strings.Contains(f.Func, ".func") || path.Base(f.File) == "main.go") {
				b.main[name] = true
				b.mainDirs[dir] = true
			}
		}
	}
}

// differsFrom says why two files cannot be of one program, or returns "". One program
// may be built in two places, and two files may catch different parts of it, so
// it takes both a sign of another build and mostly different code.
func (b *build) differsFrom(other *build) string {
	differ := func(x, y string) bool { return x != "" && y != "" && x != y }
	apart := func(x, y map[string]bool) bool { return len(x) > 0 && len(y) > 0 && inBoth(x, y) == 0 }
	if b.id != "" && b.id == other.id {
		return ""
	} else if differ(b.os, other.os) {
		return fmt.Sprintf("one ran on %s and the other on %s", b.os, other.os)
	}
	rebuilt := differ(b.id, other.id) || differ(b.binary, other.binary) || apart(b.goroots, other.goroots) || differ(b.mcall, other.mcall) ||
		apart(b.mainDirs, other.mainDirs) || apart(b.homes, other.homes)
	mine, theirs := b.main, other.main
	if len(mine) == 0 || len(theirs) == 0 {
		mine = b.own
		theirs = other.own
	}
	switch shared := inBoth(mine, theirs); {
	case rebuilt && (shared == 0 || 2*shared < min(len(mine), len(theirs))):
		return "they come from different builds, and ran mostly different code"
	// Images often build every program in one folder, and only some profiles name their binary.
	case inBoth(b.own, other.own) == 0 && (min(len(b.main), len(other.main)) >= 4 || min(len(b.own), len(other.own)) >= 4 && max(len(b.own), len(other.own)) >= 20):
		return "none of your functions is in both"
	}
	return ""
}

func inBoth(a, b map[string]bool) (count int) {
	for name := range a {
		if b[name] {
			count++
		}
	}
	return count
}

// noteFile adds a window that has just been read to the build of its file.
func (r *reader) noteFile(w capture.Window, segments evidence.Segments) {
	if w.Kind == capture.SchedTrace {
		return
	}
	if r.builds[w.File] == nil {
		r.files = append(r.files, w.File)
		r.builds[w.File] = &build{
			file: w.File, own: map[string]bool{}, main: map[string]bool{}, mainDirs: map[string]bool{},
			homes: map[string]bool{}, goroots: map[string]bool{}, seen: map[callstack.Frame]bool{},
		}
	}
	b := r.builds[w.File]
	b.segments = append(b.segments, segments...)
	if main := r.profiles.Binary; isProfile(w.Kind) && main.File != "" {
		b.id = main.BuildID
		b.binary = path.Base(main.File)
	}
}

// checkBuilds refuses files of different programs, whose sum would describe neither.
func (r *reader) checkBuilds() error {
	owners := source.NewOwners(r.Program.Modules)
	for _, b := range r.builds {
		for _, segment := range b.segments {
			segment.EachSite(func(site **evidence.Site) { b.add((*site).Stack, owners) })
		}
	}
	var programs [][]*build
	clash := ""
	for _, file := range r.files {
		b, at := r.builds[file], 0
		for ; at < len(programs); at++ {
			reason := ""
			for _, member := range programs[at][:min(len(programs[at]), 20)] {
				if why := member.differsFrom(b); why != "" {
					reason = why
					clash = cmp.Or(clash, fmt.Sprintf("%s and %s are not of one program: %s", member.file, file, why))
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
			commands += " " + terminal.Command(b.file)
		}
	}
	return fmt.Errorf("%s. One report on both would describe neither, so report on each, unpacking any archive first:%s", clash, commands)
}
