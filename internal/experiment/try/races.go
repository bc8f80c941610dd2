package try

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// The race detector slows a program down many times, and most races show early. So a run is
	// stopped after this many times the original's length, though not before leastRaceTime.
	raceTimeFactor = 2
	leastRaceTime  = 6 * time.Second
	// A race of the original's own may not show in every run, so it gets this many before a change is blamed.
	originalRaceRuns = 2
)

// A raceBaseline is what the race detector has found in the original.
type raceBaseline struct {
	// unavailable is set if the race detector cannot be used here.
	unavailable bool
	binary      string
	runs        int
	functions   []string
}

// A dataRace is one report of the race detector.
type dataRace struct {
	// functions and places describe the two accesses, by their first frames outside the runtime.
	functions, places []string
}

func (r dataRace) String() string { return "between " + strings.Join(r.places, " and ") }

// checkRaces runs the real workload under the race detector, for a change to the source.
func (t *trial) checkRaces(ctx context.Context, c *candidate) error {
	if !t.changesSource(c) {
		return nil
	}
	t.Status("running with the race detector, whose first build can take minutes: " + c.Change)
	binary, err := t.compileChange(ctx, c.change, "-race")
	if err != nil {
		// The change builds without -race, so it is the platform or the C compiler that is lacking.
		t.races.unavailable = true
		c.Unchecked = append(c.Unchecked, "data races: the program cannot be built with -race here")
		return nil
	}
	races, extent, err := t.runWithDetector(ctx, c.change, binary)
	if err != nil {
		return err
	}
	isKnown := func(race dataRace) bool {
		return slices.ContainsFunc(race.functions, func(name string) bool {
			return slices.Contains(t.races.functions, name)
		})
	}
	fresh := slices.DeleteFunc(slices.Clone(races), isKnown)
	for len(fresh) > 0 && t.races.runs < originalRaceRuns {
		if err := t.learnOriginalsRaces(ctx); err != nil {
			return err
		}
		fresh = slices.DeleteFunc(fresh, isKnown)
	}
	switch {
	case len(fresh) > 0:
		c.reject(report.Breaks, "it has a data race that the original does not, "+fresh[0].String())
	case len(races) > 0:
		c.Unchecked = append(c.Unchecked, "data races: the original has one too, "+races[0].String())
	case extent == "":
		c.Unchecked = append(c.Unchecked, "data races: the workload fails under the race detector")
	default:
		c.Checked = append(c.Checked, extent+" under the race detector")
	}
	return nil
}

func (t *trial) learnOriginalsRaces(ctx context.Context) error {
	t.Status("running with the race detector: the original")
	t.races.runs++
	if t.races.binary == "" {
		binary, err := t.compileChange(ctx, t.original.change, "-race")
		if err != nil {
			return err
		}
		t.races.binary = binary
	}
	races, _, err := t.runWithDetector(ctx, t.original.change, t.races.binary)
	for _, race := range races {
		t.races.functions = append(t.races.functions, race.functions...)
	}
	return err
}

// runWithDetector returns the races of one run, and how much of the workload ran. That is "" if the run failed.
func (t *trial) runWithDetector(
	ctx context.Context, change experiment.Change, binary string,
) ([]dataRace, string, error) {
	dir, err := os.MkdirTemp(t.runner.Temp(), "races")
	if err != nil {
		return nil, "", err
	}
	change.Binary = binary
	options := fmt.Sprintf(`GORACE=log_path="%s" exitcode=0 atexit_sleep_ms=0`, filepath.Join(dir, "log"))
	change.Env = append(slices.Clone(change.Env), options)
	limit := max(raceTimeFactor*t.original.variant.Took, leastRaceTime)
	if t.isServer() {
		limit += leastRaceTime // A server must start before it gets any work.
	}
	_, failure, err := t.runOnce(ctx, change, limit)
	extent := ""
	if failure == nil {
		extent = "the workload"
	} else if errors.Is(failure, errTooLong) {
		extent = "the first " + units.Duration(limit) + " of the workload"
	}
	var races []dataRace
	logs, _ := os.ReadDir(dir)
	for _, log := range logs {
		text, _ := os.ReadFile(filepath.Join(dir, log.Name()))
		races = append(races, parseRaces(string(text))...)
	}
	return races, extent, err
}

// raceFrame matches a frame of a stack in the race detector's report.
var raceFrame = regexp.MustCompile(`(?m)^  (\S.*)\(\)\r?\n +(.*:\d+)`)

func parseRaces(log string) []dataRace {
	var races []dataRace
	for _, text := range strings.Split(log, "WARNING: DATA RACE")[1:] {
		var race dataRace
		// The first two paragraphs are the stacks of the two accesses.
		stacks := strings.Split(text, "\n\n")
		for _, stack := range stacks[:min(len(stacks), 2)] {
			for _, frame := range raceFrame.FindAllStringSubmatch(stack, -1) {
				if !strings.HasPrefix(frame[1], "runtime.") {
					race.functions = append(race.functions, frame[1])
					race.places = append(race.places, fmt.Sprintf("%s (%s)", frame[1], filepath.Base(frame[2])))
					break
				}
			}
		}
		races = append(races, race)
	}
	return races
}
