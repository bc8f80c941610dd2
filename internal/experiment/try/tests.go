package try

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/capture/process"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

// A package's tests get a quarter of the budget, and at least this long.
const leastTestTime = 15 * time.Second

// checkTests runs the tests of the changed packages, and of the one that was named.
// A test counts against a change only if it fails twice with it, and passes without it.
func (t *trial) checkTests(ctx context.Context, c *candidate) error {
	if !t.editable() || !t.changesSource(c) && !t.Test {
		return nil
	}
	dirs := t.packagesToTest(c)
	if len(dirs) == 0 {
		c.Unchecked = append(c.Unchecked, "tests: the changed packages have none")
		return nil
	}
	t.Status("testing: " + c.Change)
	race := t.changesSource(c) && !t.races.unavailable
	run, err := t.runTests(ctx, c, dirs, race)
	if err != nil {
		return err
	}
	if len(run.failures) == 0 {
		t.noteTests(c, run, race)
		return nil
	}
	key := strings.Join(dirs, "\n")
	if _, ran := t.knownFailures[key]; !ran {
		t.Status("testing: the original")
		original, err := t.runTests(ctx, t.original, dirs, race)
		if err != nil {
			return err
		}
		t.knownFailures[key] = original.failures
	}
	fresh := slices.DeleteFunc(slices.Clone(run.failures), func(name string) bool {
		return slices.Contains(t.knownFailures[key], name)
	})
	if len(fresh) == 0 {
		c.Unchecked = append(c.Unchecked,
			"some tests, which fail or time out without the change too: "+strings.Join(run.failures, ", "))
		return nil
	}
	again, err := t.runTests(ctx, c, dirs, race)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(fresh, func(name string) bool { return slices.Contains(again.failures, name) }) {
		c.reject(report.Breaks, "tests fail that pass without it: "+strings.Join(fresh, ", ")+"\n"+run.output[fresh[0]])
	} else {
		c.doubt = cmp.Or(c.doubt, "a test that passes without it failed in one run of two: "+fresh[0])
	}
	return nil
}

func (t *trial) noteTests(c *candidate, run testRun, race bool) {
	if run.passed == 0 {
		c.Unchecked = append(c.Unchecked, "tests: the changed packages have none")
		return
	}
	checked := units.Plural(run.passed, "test")
	if race {
		checked += ", with -race"
	}
	c.Checked = append(c.Checked, checked)
	// A benchmark has no result to compare. Its iterations are fixed,
	// and its package's tests say that the code is right.
	c.vouchedFor = c.vouchedFor || t.Test
}

// packagesToTest returns the folders of the user's packages that a change touches, and that have tests.
func (t *trial) packagesToTest(c *candidate) []string {
	changed := t.changedPaths(c)
	var dirs []string
	for _, pkg := range t.own {
		edited := slices.ContainsFunc(changed, func(path string) bool { return filepath.Dir(path) == pkg.Dir })
		if pkg.HasTests() && (pkg == t.main || edited || slices.ContainsFunc(pkg.Imports, c.upgraded)) {
			dirs = append(dirs, pkg.Dir)
		}
	}
	return dirs
}

// A testRun is the result of go test.
type testRun struct {
	passed int
	// failures names the tests that failed, or their package if it failed in another way. Output has what each printed.
	failures []string
	output   map[string]string
}

// A testEvent is a line of go test -json.
type testEvent struct{ Action, Package, Test, Output string }

func (t *trial) runTests(ctx context.Context, c *candidate, dirs []string, race bool) (testRun, error) {
	tool, err := t.toolFor(ctx, c.change)
	if err != nil {
		return testRun{}, err
	}
	limit := max(t.budgetFor(t.original.variant.Took)/4, leastTestTime)
	args := []string{"test", "-json", "-count=1", "-vet=off", "-timeout=" + limit.String()}
	if race {
		args = append(args, "-race")
	}
	var stdout, stderr bytes.Buffer
	// The process package ends the go command together with the tests that it has started.
	cmd := tool.Command(context.Background(), slices.Concat(args, tool.LikeGoRun().Flags, dirs)...)
	cmd.Env = slices.Concat(cmd.Env, c.change.Environment(), []string{"GOTMPDIR=" + tool.Temp})
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	ended, err := process.Run(ctx, process.Job{Cmd: cmd})
	if err != nil {
		return testRun{}, err
	}
	run := readTestEvents(stdout.Bytes())
	if !ended.State.Success() && len(run.failures) == 0 {
		run.failures = []string{"go test"}
	}
	for name := range run.output {
		run.output[name] = tool.RestoreNames(run.output[name])
	}
	if len(run.failures) > 0 {
		run.output[run.failures[0]] += tool.RestoreNames(stderr.String())
	}
	return run, nil
}

func readTestEvents(events []byte) testRun {
	const maxOutput = 4 << 10
	run := testRun{output: map[string]string{}}
	hasFailedTest := map[string]bool{}
	for line := range bytes.Lines(events) {
		var event testEvent
		if json.Unmarshal(line, &event) != nil {
			continue // Before Go 1.24, the errors of a build are plain text.
		}
		name := strings.TrimSuffix(path.Base(event.Package)+"."+event.Test, ".")
		switch {
		case event.Action == "output" && len(run.output[name]) < maxOutput && !strings.HasPrefix(event.Output, "=== "):
			run.output[name] += event.Output
		case event.Action == "pass" && event.Test != "":
			run.passed++
		case event.Action == "fail" && (event.Test != "" || !hasFailedTest[event.Package]):
			hasFailedTest[event.Package] = true
			run.failures = append(run.failures, name)
		}
	}
	return run
}
