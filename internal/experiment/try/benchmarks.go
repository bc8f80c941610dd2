package try

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
)

var (
	testFlag      = regexp.MustCompile(`^--?(bench|benchtime|benchmem|count|cpu|run|skip|short|parallel|timeout|shuffle|failfast|v)(=|$)`)
	chooses       = regexp.MustCompile(`^--?(test\.)?(bench|run)(=|$)`)
	benchmarkLine = regexp.MustCompile(`(?m)\s(\d+)\s+[\d.]+ ns/op`)
)

// testArgs returns the flags for go test, which are for all benchmarks unless
// they choose, and the same as the test binary spells them.
func testArgs(given []string) (forGo, forBinary []string) {
	if forGo = given; !slices.ContainsFunc(given, chooses.MatchString) {
		forGo = append([]string{"-bench=."}, given...)
	}
	// Tests would dilute a benchmark's saving. A later -run wins.
	forGo = append([]string{"-run=^$"}, forGo...)
	for i, arg := range forGo {
		if arg == "-args" {
			return forGo, append(forBinary, forGo[i+1:]...)
		}
		forBinary = append(forBinary, testFlag.ReplaceAllString(arg, "-test.$1$2"))
	}
	return forGo, forBinary
}

// pinIterations makes every later run do the same work. A benchmark runs for a
// set time, in which a faster one would only do more.
func (t *trial) pinIterations() error {
	out, _ := os.ReadFile(t.logs.Path("stdout"))
	var counts []int
	for _, match := range benchmarkLine.FindAllSubmatch(out, -1) {
		n, _ := strconv.Atoi(string(match[1]))
		counts = append(counts, n)
	}
	switch {
	case len(counts) > 0:
		t.Program.Args = append(t.Program.Args, fmt.Sprintf("-test.benchtime=%dx", slices.Min(counts)))
		if slices.Max(counts) > 2*slices.Min(counts) {
			t.warn("every benchmark ran %d times, so the slowest weighs most; choose one with -bench", slices.Min(counts))
		}
	case slices.Contains(t.Program.Args, "-test.bench=."):
		return errors.New("the package ran no benchmark; to time its tests, choose them with -run after --")
	}
	return nil
}
