package try

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/experiment/output"
	"github.com/schedtax/schedtax/internal/gocmd"
)

const (
	// A difference is proved once the original has run this often without it, and a change this often with it.
	// With fewer runs, something that varies anyway would too often look steady.
	provingOriginals = 6
	provingChanges   = 3
	// A program that runs for this long gets half as many.
	longRun = 10 * time.Second
	// A run that writes more files than this has them compared whole, and not word by word.
	maxDetailedFiles = 200
)

var streamNames = map[experiment.Stream]string{
	experiment.Stdout:     "its stdout",
	experiment.Stderr:     "its stderr",
	experiment.LoadOutput: "the load's output",
}

var streams = []experiment.Stream{experiment.Stdout, experiment.LoadOutput, experiment.Stderr}

// An observation is all that one run wrote.
type observation struct {
	streams map[experiment.Stream]*output.Summary
	// files has the files that the run changed. One that it deleted is nil.
	files    map[string]*output.Summary
	shutdown string
}

// observe notes what the run that has just ended wrote.
func (t *trial) observe(c *candidate, run experiment.Run) error {
	if t.Test {
		return nil // A benchmark prints only its times, and says by its exit code whether it passed.
	}
	o := observation{
		streams:  map[experiment.Stream]*output.Summary{},
		files:    map[string]*output.Summary{},
		shutdown: run.Shutdown,
	}
	for _, stream := range streams {
		options := output.Options{Binary: c.change.Binary, Measurements: stream == experiment.LoadOutput}
		summary, err := t.reader.Read(t.runner.Path(stream), options)
		if err != nil {
			return err
		}
		o.streams[stream] = summary
	}
	effects := t.runner.Effects()
	options := output.Options{Binary: c.change.Binary, Whole: len(effects) > maxDetailedFiles}
	for _, effect := range effects {
		if !effect.Exists {
			o.files[effect.Path] = nil
		} else if summary, err := t.reader.Read(effect.Path, options); err == nil {
			o.files[effect.Path] = summary
		}
	}
	c.observations = append(c.observations, o)
	return nil
}

// baseline gathers one output from each of the original's runs. It returns nil if some run lacks that output.
func (t *trial) baseline(pick func(observation) *output.Summary) output.Baseline {
	var all output.Baseline
	for _, o := range t.original.observations {
		summary := pick(o)
		if summary == nil {
			return nil
		}
		all = append(all, summary)
	}
	return all
}

func (t *trial) streamBaseline(stream experiment.Stream) output.Baseline {
	return t.baseline(func(o observation) *output.Summary { return o.streams[stream] })
}

func (t *trial) fileBaseline(path string) output.Baseline {
	return t.baseline(func(o observation) *output.Summary { return o.files[path] })
}

// allFiles joins the content of a run's files, for a program that names them anew in each run.
func (o observation) allFiles() *output.Summary {
	return output.Join(slices.Collect(maps.Values(o.files)))
}

func (o observation) paths() []string { return slices.Sorted(maps.Keys(o.files)) }

// A runComparison says how many of a candidate's runs wrote something that the original's never did.
type runComparison struct {
	originals, runs, differing int
	// difference describes one such run, and inResult another in which a result differed, and not only a log.
	difference, inResult string
}

// suspect reports whether most runs differ so far.
func (r runComparison) suspect() bool { return r.differing > 0 && 4*r.differing >= 3*r.runs }

// runsToProve returns how many runs of the original, and of a change, it takes to prove a difference.
func (t *trial) runsToProve() (originals, changes int) {
	if t.original.variant.Took >= longRun {
		return provingOriginals / 2, (provingChanges + 1) / 2
	}
	return provingOriginals, provingChanges
}

func (t *trial) proves(r runComparison) bool {
	originals, changes := t.runsToProve()
	return r.suspect() && r.originals >= originals && r.runs >= changes
}

func (t *trial) compareRuns(c *candidate) runComparison {
	r := runComparison{originals: len(t.original.observations), runs: len(c.observations)}
	for _, o := range c.observations {
		difference, inResult := t.difference(c, o)
		if difference == "" {
			continue
		}
		r.differing++
		r.difference = difference
		if inResult {
			r.inResult = difference
		}
	}
	return r
}

// difference says what one run of a candidate wrote that the original's runs did not, or returns "".
// The results of a program that ends by itself are its stdout and its files. A server has only logs and state.
func (t *trial) difference(c *candidate, o observation) (difference string, inResult bool) {
	leeway := output.Leeway{
		Settings: c.change.Env,
		Procs:    runtime.GOMAXPROCS(0),
		Wall:     t.first.Sample.Duration(experiment.Wall),
		AnyOrder: t.isServer(),
	}
	if difference := t.fileDifference(o, leeway); difference != "" {
		return difference, !t.isServer()
	}
	for _, stream := range streams {
		isLog := t.isServer() || stream == experiment.Stderr
		leeway.AnyOrder = isLog || t.onlyTunesCollector(c)
		leeway.Measurements = stream == experiment.LoadOutput
		baseline := t.streamBaseline(stream)
		if difference := baseline.Difference(o.streams[stream], leeway); difference != "" {
			isResult := !isLog || stream == experiment.LoadOutput && baseline.Repeats()
			return streamNames[stream] + " " + difference, isResult
		}
	}
	endsAlike := func(usual observation) bool { return usual.shutdown == o.shutdown }
	usual := t.first.Shutdown
	if !slices.ContainsFunc(t.original.observations, endsAlike) && o.shutdown != "" && usual != "" {
		return fmt.Sprintf("asked to stop, it ended with %s, and the original with %s", o.shutdown, usual), false
	}
	return "", false
}

// reordersOutput reports whether some run of a candidate printed the original's lines in an order that the original never did.
func (t *trial) reordersOutput(c *candidate) bool {
	baseline := t.streamBaseline(experiment.Stdout)
	return slices.ContainsFunc(c.observations, func(o observation) bool {
		return baseline.IsReorderedIn(o.streams[experiment.Stdout])
	})
}

func (t *trial) fileDifference(o observation, leeway output.Leeway) string {
	originals := t.original.observations
	usual := originals[0].paths()
	for _, path := range usual {
		baseline := t.fileBaseline(path)
		if baseline == nil {
			continue
		}
		if o.files[path] == nil {
			return fmt.Sprintf("it does not write %s, as the original does", display(path))
		}
		if difference := baseline.Difference(o.files[path], leeway); difference != "" {
			return fmt.Sprintf("the file %s %s", display(path), difference)
		}
	}
	if slices.ContainsFunc(originals, func(other observation) bool { return !slices.Equal(other.paths(), usual) }) {
		difference := t.baseline(observation.allFiles).Difference(o.allFiles(), output.Leeway{AnyOrder: true})
		if difference != "" {
			return "what it writes to files " + difference
		}
		return ""
	}
	for _, path := range slices.Concat(usual, o.paths()) {
		before, usually := originals[0].files[path]
		after, now := o.files[path]
		if !usually {
			return fmt.Sprintf("it changes %s, which the original leaves alone", display(path))
		}
		if before == nil && (!now || after != nil) {
			return fmt.Sprintf("it does not delete %s, as the original does", display(path))
		}
	}
	return ""
}

// display shortens a path that lies under the current folder.
func display(path string) string {
	if relative, err := filepath.Rel(gocmd.Absolute("."), path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// outputEvidence says how much the outputs that repeat in the original show of its work, and names those outputs.
func (t *trial) outputEvidence() (weight output.Weight, compared []string) {
	if len(t.original.observations) == 0 {
		return output.Nothing, nil
	}
	weights := map[experiment.Stream]output.Weight{}
	for _, stream := range streams {
		baseline := t.streamBaseline(stream)
		weights[stream] = baseline.Weight()
		if !baseline.Empty() {
			compared = append(compared, strings.TrimPrefix(streamNames[stream], "its "))
		}
	}
	paths := t.original.observations[0].paths()
	inFiles := t.baseline(observation.allFiles).Weight()
	ofFile := map[string]output.Weight{}
	for _, path := range paths {
		if baseline := t.fileBaseline(path); baseline != nil {
			ofFile[path] = baseline.Weight()
			inFiles = max(inFiles, ofFile[path])
		}
	}
	if len(paths) > 0 {
		// The file that shows the most is the one to name, and not a log beside it.
		slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(ofFile[b], ofFile[a]) })
		compared = append(compared, "what repeats in "+describeFiles(paths))
	}
	// A server writes the same banner and the same settings whether or not it answers.
	if t.isServer() {
		return weights[experiment.LoadOutput], compared
	}
	return max(inFiles, weights[experiment.Stdout], min(weights[experiment.Stderr], output.Slight)), compared
}

func describeFiles(paths []string) string {
	if len(paths) == 1 {
		return display(paths[0])
	}
	return fmt.Sprintf("%d files, such as %s", len(paths), display(paths[0]))
}
