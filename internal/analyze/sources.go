package analyze

import (
	"github.com/schedtax/schedtax/internal/read"
	"github.com/schedtax/schedtax/internal/source"
)

// checkSources shows the finder every sampled line, so that it can tell an
// edited file before any is quoted. A build of our own needs no check.
func checkSources(ev *read.Evidence, finder *source.Finder) {
	if len(ev.Program.Modules) > 0 && !ev.Program.Prebuilt {
		return
	}
	for _, r := range ev.Recordings {
		finder.Check(r.Frames)
	}
	for _, p := range ev.Profiles {
		for _, s := range p.Samples {
			finder.Check(s.Stack)
		}
	}
}

// noteSources says why lines are not quoted.
func (a *analysis) noteSources(dirs []string) {
	if edited := a.places.finder.Mismatched(); len(edited) > 0 {
		a.warn("%s is not the text that was built, so it is not quoted and its line numbers have moved; give --source a checkout of that commit", edited[0])
	}
	for _, dir := range a.places.finder.Unmatched(dirs) {
		a.warn("--source %s holds none of the program's files; name the folder of its go.mod", dir)
	}
}
