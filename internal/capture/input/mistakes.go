package input

import (
	"errors"
	"regexp"
)

// A mistake is a kind of file that people bring and schedtax cannot use.
type mistake struct {
	// head is matched against the file's first bytes, each taken as one character.
	head   *regexp.Regexp
	advice string
}

var otherContainers = []mistake{
	{regexp.MustCompile(`^(\x7fELF|\xcf\xfa\xed\xfe|\xca\xfe\xba\xbe|MZ\x90\x00)`),
		"it is a program, which is not needed since Go's profiles and traces hold their own symbols; leave it out"},
	{regexp.MustCompile(`^(\x28\xb5\x2f\xfd|\xfd7zXZ\x00|BZh\d1AY|\x04\x22\x4d\x18|7z\xbc\xaf)`),
		"it is packed with something other than gzip; unpack it first"},
	{regexp.MustCompile(`^\xff\xfe(\x1f\x00|g\x00o\x00 \x001\x00\.\x00)`),
		"it is a profile or trace that PowerShell's > rewrote as text, which cannot be undone; download it again with curl.exe -o FILE"},
}

var otherText = []mistake{
	{regexp.MustCompile(`^\s*$`),
		"it is empty but for white space; for a log, run the program with GODEBUG=schedtrace=1000 and keep its standard error"},
	{regexp.MustCompile(`(?i)^\s*<(!doctype html|html)`),
		"it is an HTML page; download /debug/pprof/profile or /debug/pprof/trace instead, or use: schedtax attach URL"},
	{regexp.MustCompile(`^(Could not enable |profile duration exceeds|404 page not found|Unknown profile)`),
		"it is a server's error message, saved in place of a profile; for advice on that error use: schedtax attach URL"},
	{regexp.MustCompile(`(?m)^\s*(Showing nodes accounting for |flat +flat% +sum%|-{5,}\+-{20,}|ROUTINE ={5,} |PeriodType: )`),
		"it is text that go tool pprof printed, as with -top or -traces, which lacks whole stacks with their lines; bring the profile that pprof was given, such as cpu.pprof"},
	{regexp.MustCompile(`^\s*([^\s;]+(;[^;\n]+)+ \d+\s*\n|([^\s;]+ \d+\s*\n)+[^\s;]+(;[^;\n]+)+ \d+\s|[^\s;]+(;[^\s;]+){3,}( \d+)?\s*$)`),
		"it holds folded stacks, as flame graph tools use, which name no files or lines; bring the CPU profile that they were made from, such as cpu.pprof"},
	{regexp.MustCompile(`^(--- (contention|mutex):|threadcreate profile:)`),
		"it is a block, mutex or thread profile, which says nothing of CPU; take a CPU profile from /debug/pprof/profile"},
	{regexp.MustCompile(`^version https://git-lfs`),
		"it is a Git LFS pointer; fetch the file itself with: git lfs pull"},
}

// explain returns the advice for the first mistake that head matches, or nil.
func explain(head []byte, mistakes []mistake) error {
	// A regular expression reads UTF-8, so each byte is widened to a character.
	characters := make([]rune, len(head))
	for i, b := range head {
		characters[i] = rune(b)
	}
	text := string(characters)
	for _, m := range mistakes {
		if m.head.MatchString(text) {
			return errors.New(m.advice)
		}
	}
	return nil
}
