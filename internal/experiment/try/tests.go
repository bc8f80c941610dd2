package try

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/report"
)

const dataRace = "WARNING: DATA RACE"

var (
	testFailure = regexp.MustCompile(`(?m)^\s*(--- FAIL: \S+|FAIL\t\S+( \[\w+ failed\])?|` + dataRace + `|panic: test timed out)`)
	// slowTests matches a package that took 2 s or more.
	slowTests = regexp.MustCompile(`(?m)^ok  \t\S+\t([2-9]|\d\d+)\.\d+s`)
	noRace    = regexp.MustCompile(`-race (requires|is not supported)|C compiler .* not found`)
)

// test runs the tests of the changed packages, and of the one that was named.
// A test that fails without the change too does not count against it.
func (t *trial) test(ctx context.Context, c *change) {
	if c.tested || c.rejected() || ctx.Err() != nil {
		return
	}
	changed := slices.Concat(slices.Collect(maps.Keys(c.files)), slices.Collect(maps.Keys(t.original.files)))
	own, _ := t.ownPackages(ctx, c.files)
	var dirs []string
	for _, p := range own {
		touched := slices.ContainsFunc(changed, func(path string) bool { return filepath.Dir(path) == p.Dir }) ||
			slices.ContainsFunc(p.Imports, func(path string) bool { return c.module != "" && strings.HasPrefix(path, c.module) })
		if (touched || !p.DepOnly) && len(p.TestGoFiles)+len(p.XTestGoFiles) > 0 {
			dirs = append(dirs, p.Dir)
		}
	}
	if len(changed) == 0 || len(dirs) == 0 {
		if c.tested = true; len(changed) > 0 {
			c.Unchecked = append(c.Unchecked, "tests and races: the changed packages have no tests")
		}
		return
	}
	t.Status("testing: " + c.Change)
	failures, out := t.findFailures(ctx, c.files, dirs)
	var known []string
	if key := strings.Join(dirs, "\n"); len(failures) > 0 {
		if _, ran := t.knownFailures[key]; !ran {
			t.knownFailures[key], _ = t.findFailures(ctx, t.original.files, dirs)
		}
		known = t.knownFailures[key]
	}
	fresh := slices.DeleteFunc(failures, func(failure string) bool { return slices.Contains(known, failure) })
	switch c.tested = ctx.Err() == nil; {
	case !c.tested:
	case len(fresh) > 0:
		c.reject(report.Breaks, fmt.Errorf("tests fail that pass without it: %s\n%s", strings.Join(fresh, "; "), out))
	case len(known) > 0:
		c.Unchecked = append(c.Unchecked, "some tests, which fail or time out without the change too: "+strings.Join(known, "; "))
	case t.noRace:
		c.Checked, c.Unchecked = append(c.Checked, "the tests"), append(c.Unchecked, "races: -race is not available here")
	default:
		c.Checked = append(c.Checked, "the tests, with -race")
	}
}

// findFailures repeats quick tests, since a race need not show in one run. Only
// a race counts then, because some tests cannot be run twice in one process.
func (t *trial) findFailures(ctx context.Context, changed files, dirs []string) (failures []string, output string) {
	const repeats = 5
	if failures, output = t.runTests(ctx, changed, dirs, 1); len(failures) > 0 || t.noRace || slowTests.MatchString(output) {
		return failures, output
	}
	if failures, output = t.runTests(ctx, changed, dirs, repeats); slices.Contains(failures, dataRace) {
		return failures, output
	}
	return nil, ""
}

func (t *trial) runTests(ctx context.Context, changed files, dirs []string, count int) (failures []string, output string) {
	limit := max(t.budget/4, 15*time.Second)
	out, err := t.goCommand(ctx, changed, "test", append([]string{fmt.Sprint("-count=", count), "-vet=off", "-timeout=" + limit.String(), fmt.Sprint("-race=", !t.noRace)}, dirs...)...)
	if err != nil && !t.noRace && noRace.MatchString(err.Error()) {
		t.noRace = true
		return t.runTests(ctx, changed, dirs, count)
	}
	if err == nil {
		return nil, string(out)
	}
	output = strings.TrimSpace(string(out) + err.Error())
	for _, match := range testFailure.FindAllStringSubmatch(output, -1) {
		if failure := strings.Join(strings.Fields(match[1]), " "); !slices.Contains(failures, failure) {
			failures = append(failures, failure)
		}
	}
	if len(failures) == 0 {
		failures = []string{"go test"}
	}
	return failures, output
}
