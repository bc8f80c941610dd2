package input

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/capture"
)

// combine makes one capture of the parts, which came from paths.
func combine(parts []part, paths []string) *capture.Capture {
	var captures, loose []part
	for _, p := range parts {
		if p.capture != nil {
			captures = append(captures, p)
		} else {
			loose = append(loose, p)
		}
	}
	c := &capture.Capture{Program: capture.Program{Origin: capture.FromFiles, Name: nameOf(paths)}}
	if len(captures) > 0 {
		c = mergeCaptures(captures)
	}
	// Growth between two profiles must not depend on the order of the arguments.
	slices.SortStableFunc(loose, func(a, b part) int { return cmp.Compare(a.taken, b.taken) })
	for _, p := range loose {
		c.Windows = append(c.Windows, p.window)
		if p.window.Kind == capture.CPUProfile {
			c.Program.Usage = nil // the OS's count no longer covers all the profiles
		}
	}
	return c
}

func nameOf(paths []string) string {
	const shown = 3
	names := slices.Clone(paths[:min(len(paths), shown)])
	if at := slices.Index(names, Stdin); at >= 0 {
		names[at] = "standard input"
	}
	if len(paths) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(paths)-shown)
	}
	return strings.Join(names, ", ")
}

// mergeCaptures treats several captures as replicas of the first one's program.
func mergeCaptures(parts []part) *capture.Capture {
	if len(parts) == 1 {
		return parts[0].capture
	}
	merged := &capture.Capture{Program: parts[0].capture.Program, Sources: map[string]map[int]string{}}
	merged.Program.Benchmarks = nil
	for i, p := range parts {
		c := p.capture
		if i > 0 {
			addProgram(&merged.Program, c.Program)
		}
		if first := parts[0]; c.Program.Name != first.capture.Program.Name && c.Program.Origin != capture.FromAttach {
			merged.Warnings = append(merged.Warnings, fmt.Sprintf("%s is of %s and %s is of %s; one bill for two programs means little, so report them apart",
				first.name, first.capture.Program.Name, p.name, c.Program.Name))
		}
		for _, w := range c.Windows {
			w.Name = p.name + ": " + w.Name
			w.Replica = strings.TrimSpace(p.name + " " + w.Replica)
			merged.Windows = append(merged.Windows, w)
		}
		for _, warning := range c.Warnings {
			merged.Warnings = append(merged.Warnings, p.name+": "+warning)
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
}
