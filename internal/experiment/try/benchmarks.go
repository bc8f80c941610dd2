package try

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/experiment"
)

var (
	// testFlag matches a flag of go test that the test binary takes with "test." before its name.
	testFlag = regexp.MustCompile(
		`^--?(bench|benchtime|benchmem|count|cpu|run|skip|short|parallel|timeout|shuffle|failfast|v)(=|$)`)
	// choosesTests matches a flag that says which tests or benchmarks run.
	choosesTests = regexp.MustCompile(`^--?(test\.)?(bench|run)(=|$)`)
)

// testArgs returns the flags for go test, which are for all benchmarks unless
// they choose, and the same flags as the test binary spells them.
func testArgs(given []string) (forGo, forBinary []string) {
	// Tests would dilute a benchmark's saving. A later -run wins.
	forGo = []string{"-run=^$"}
	if !slices.ContainsFunc(given, choosesTests.MatchString) {
		forGo = append(forGo, "-bench=.")
	}
	forGo = append(forGo, given...)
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
	out, err := os.ReadFile(t.runner.Path(experiment.Stdout))
	if err != nil {
		return err
	}
	var scanner launch.BenchmarkScanner
	_, _ = scanner.Write(out)
	var iterations []int64
	for _, benchmark := range scanner.Results {
		iterations = append(iterations, benchmark.Iterations)
	}
	if len(iterations) == 0 && slices.Contains(t.runner.Args, "-test.bench=.") {
		return errors.New("the package ran no benchmark; to time its tests, choose them with -run after --")
	}
	if len(iterations) == 0 {
		return nil
	}
	fewest := slices.Min(iterations)
	t.runner.Args = append(t.runner.Args, fmt.Sprintf("-test.benchtime=%dx", fewest))
	if slices.Max(iterations) > 2*fewest {
		t.warn("every benchmark ran %d times, so the slowest weighs most; choose one with -bench", fewest)
	}
	return nil
}
