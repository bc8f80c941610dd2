package analyze

import (
	"os"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/source"
)

// checkSources shows the finder every sampled line, so that it can tell an
// edited file before any is quoted. A build of our own needs no check.
func checkSources(program capture.Program, segments evidence.Segments, finder *source.Finder) {
	if len(program.Modules) > 0 && !program.Prebuilt {
		if host, _ := os.Hostname(); host == program.Host {
			finder.BuiltHere(program.Started)
		}
		return
	}
	checked := map[*evidence.Site]bool{}
	for _, s := range segments {
		for _, sample := range s.Samples {
			if !checked[sample.Site] {
				checked[sample.Site] = true
				finder.Check(sample.Site.Stack)
			}
		}
	}
}

// noteSources says why lines are not quoted.
func (a *analysis) noteSources(dirs []string) {
	if edited := a.places.finder.Mismatched(); len(edited) > 0 {
		a.warn("%s is not the text that was built, so it is not quoted and its line numbers have moved; "+
			"give --source a checkout of that commit", edited[0])
	}
	for _, dir := range a.places.finder.Unmatched(dirs) {
		a.warn("--source %s holds none of the program's files; name the folder of its go.mod", dir)
	}
}
