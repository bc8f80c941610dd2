package input

import (
	"bytes"
	"errors"
	"regexp"
)

// otherContainers lists the binary files that people bring and schedtax cannot use, by how they start.
var otherContainers = []struct {
	starts []string
	advice string
}{
	{[]string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "MZ\x90\x00"},
		"it is a program, which is not needed since Go's profiles and traces hold their own symbols; leave it out"},
	{[]string{"\x28\xb5\x2f\xfd", "\xfd7zXZ\x00", "BZh9", "\x04\x22\x4d\x18", "7z\xbc\xaf"},
		"it is packed with something other than gzip; unpack it first"},
	{[]string{"\xff\xfe\x1f\x00", "\xff\xfeg\x00o\x00 \x001\x00.\x00"},
		"it is a profile or trace that PowerShell's > rewrote as text, which cannot be undone; " +
			"download it again with curl.exe -o FILE"},
}

// otherText does the same for text.
var otherText = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`^\s*$`),
		"it is empty but for white space; for a log, run the program with GODEBUG=schedtrace=1000 and keep its " +
			"standard error"},
	{regexp.MustCompile(`(?i)^\s*<(!doctype html|html)`),
		"it is an HTML page; download /debug/pprof/profile or /debug/pprof/trace instead, or use: schedtax attach URL"},
	{regexp.MustCompile(`^(Could not enable |profile duration exceeds|404 page not found|Unknown profile)`),
		"it is a server's error message, saved in place of a profile; for advice on that error use: " +
			"schedtax attach URL"},
	{regexp.MustCompile(`(?m)^\s*(Showing nodes accounting for |flat +flat% +sum%|-{5,}\+-{20,}|ROUTINE ={5,} |PeriodType: )`),
		"it is text that go tool pprof printed, as with -top or -traces, which lacks whole stacks with their lines; " +
			"bring the profile that pprof was given, such as cpu.pprof"},
	{regexp.MustCompile(`^\s*([^\s;]+(;[^;\n]+)+ \d+\s*\n|([^\s;]+ \d+\s*\n)+[^\s;]+(;[^;\n]+)+ \d+\s|[^\s;]+(;[^\s;]+){3,}( \d+)?\s*$)`),
		"it holds folded stacks, as flame graph tools use, which name no files or lines; " +
			"bring the CPU profile that they were made from, such as cpu.pprof"},
	{regexp.MustCompile(`^(--- (contention|mutex):|threadcreate profile:)`),
		"it is a block, mutex or thread profile, which says nothing of CPU; " +
			"take a CPU profile from /debug/pprof/profile"},
	{regexp.MustCompile(`^version https://git-lfs`),
		"it is a Git LFS pointer; fetch the file itself with: git lfs pull"},
}

// explainContainer returns the advice for a file's first bytes, or nil.
func explainContainer(head []byte) error {
	for _, other := range otherContainers {
		for _, start := range other.starts {
			if bytes.HasPrefix(head, []byte(start)) {
				return errors.New(other.advice)
			}
		}
	}
	return nil
}

// explainText returns the advice for the start of a text, or nil.
func explainText(head []byte) error {
	for _, other := range otherText {
		if other.pattern.Match(head) {
			return errors.New(other.advice)
		}
	}
	return nil
}
