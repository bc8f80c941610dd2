package read

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
)

// nameCreators copies go statements from the dumps to the same replica's goroutine
// profiles, which lack them. A stack that the dump did not catch is matched by its
// first function. One that two go statements could have started is left without.
func nameCreators(snapshots, dumps []Goroutines) {
	type key struct{ replica, stack string }
	creators := map[key]callstack.Frame{}
	keys := func(replica string, stack callstack.Stack) [2]key {
		// A dump hides most of the runtime's frames.
		shown := slices.DeleteFunc(slices.Clone(stack), func(f callstack.Frame) bool { return strings.HasPrefix(f.Func, "runtime.") })
		return [2]key{{replica, shown.Key()}, {replica, shown.Root().Func}}
	}
	for _, dump := range dumps {
		for _, s := range dump.Samples {
			for _, k := range keys(dump.Replica, s.Stack) {
				if earlier, seen := creators[k]; k.stack == "" || seen && earlier != s.Creator {
					creators[k] = callstack.Frame{}
				} else {
					creators[k] = s.Creator
				}
			}
		}
	}
	if len(creators) == 0 {
		return
	}
	for _, snapshot := range snapshots {
		for i := range snapshot.Samples {
			for _, k := range keys(snapshot.Replica, snapshot.Samples[i].Stack) {
				if s := &snapshot.Samples[i]; s.Creator.IsZero() {
					s.Creator = creators[k]
				}
			}
		}
	}
}
