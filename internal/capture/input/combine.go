package input

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/capture"
)

// combine makes one capture of the files, which came from paths.
func combine(files []File, paths []string) (*capture.Capture, error) {
	var captures, loose []File
	var skipped []string
	for _, f := range files {
		switch {
		case f.Err != nil:
			skipped = append(skipped, fmt.Sprintf("%s: %v", f.Name, f.Err))
		case f.Capture != nil:
			captures = append(captures, f)
		default:
			loose = append(loose, f)
		}
	}
	if shown := 5; len(skipped) > shown {
		skipped = append(skipped[:shown], fmt.Sprintf("%d more files or subfolders", len(skipped)-shown))
	}
	c := &capture.Capture{Program: capture.Program{Origin: capture.FromFiles, Name: nameOf(paths)}}
	switch {
	case len(files) == 0:
		return nil, fmt.Errorf("%s holds no files; name %s", c.Program.Name, whatIsRead)
	case len(captures) > 0:
		c = mergeCaptures(captures)
	case len(loose) == 0 && len(skipped) == 1:
		return nil, errors.New(skipped[0])
	case len(loose) == 0:
		return nil, fmt.Errorf("there is nothing that can be used in %s:\n\t%s", c.Program.Name,
			strings.Join(skipped, "\n\t"))
	}
	// Growth between two profiles must not depend on the order of the arguments.
	slices.SortStableFunc(loose, func(a, b File) int { return cmp.Compare(a.taken, b.taken) })
	for _, f := range loose {
		for _, w := range f.windows {
			w.File = f.Name
			if w.Kind == capture.CPUProfile {
				c.Program.Usage = nil // the OS's count no longer covers all the profiles
			}
			c.Windows = append(c.Windows, w)
		}
	}
	for _, reason := range skipped {
		c.Warnings = append(c.Warnings, "skipped "+reason)
	}
	return c, nil
}

func nameOf(paths []string) string {
	const shown = 3
	names := slices.Clone(paths[:min(len(paths), shown)])
	if at := slices.Index(names, Stdin); at >= 0 {
		names[at] = stdinName
	}
	if len(paths) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(paths)-shown)
	}
	return strings.Join(names, ", ")
}

// mergeCaptures treats several captures as replicas of the first one's program.
func mergeCaptures(parts []File) *capture.Capture {
	for _, p := range parts {
		for i := range p.Capture.Windows {
			p.Capture.Windows[i].File = p.Name
		}
	}
	if len(parts) == 1 {
		return parts[0].Capture
	}
	merged := &capture.Capture{Program: parts[0].Capture.Program, Sources: map[string]map[int]string{}}
	merged.Program.Benchmarks = nil
	for i, p := range parts {
		c := p.Capture
		if i > 0 {
			addProgram(&merged.Program, c.Program)
		}
		if first := parts[0]; c.Program.Name != first.Capture.Program.Name && c.Program.Origin != capture.FromAttach {
			merged.Warnings = append(merged.Warnings, fmt.Sprintf("%s is of %s and %s is of %s; "+
				"one bill for two programs means little, so report them apart",
				first.Name, first.Capture.Program.Name, p.Name, c.Program.Name))
		}
		for _, w := range c.Windows {
			w.Name = p.Name + ": " + w.Name
			w.Replica = strings.TrimSpace(p.Name + " " + w.Replica)
			merged.Windows = append(merged.Windows, w)
		}
		for _, warning := range c.Warnings {
			merged.Warnings = append(merged.Warnings, p.Name+": "+warning)
		}
		for file, lines := range c.Sources {
			if merged.Sources[file] == nil {
				merged.Sources[file] = map[int]string{}
			}
			maps.Copy(merged.Sources[file], lines)
		}
	}
	return merged
}

// addProgram adds up two runs, as if one had followed the other.
func addProgram(sum *capture.Program, p capture.Program) {
	sum.Wall += p.Wall
	sum.Throttled += p.Throttled
	sum.PeakMemory = max(sum.PeakMemory, p.PeakMemory)
	sum.HadArguments = sum.HadArguments || p.HadArguments
	sum.Failure = cmp.Or(sum.Failure, p.Failure)
	sum.FailedReplicas = append(sum.FailedReplicas, p.FailedReplicas...)
	for _, m := range p.Modules {
		if !slices.Contains(sum.Modules, m) {
			sum.Modules = append(sum.Modules, m)
		}
	}
	if sum.Usage == nil || p.Usage == nil {
		sum.Usage = nil
		return
	}
	sum.Usage.User += p.Usage.User
	sum.Usage.System += p.Usage.System
	sum.Usage.Voluntary += p.Usage.Voluntary
	sum.Usage.Involuntary += p.Usage.Involuntary
	sum.Usage.GCCycles += p.Usage.GCCycles
	sum.Usage.AllocatedBytes += p.Usage.AllocatedBytes
	sum.Usage.CgoCalls += p.Usage.CgoCalls
}
