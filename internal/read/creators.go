package read

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
)

// A creatorKey names some goroutines of one replica, by their stack or by their first function.
type creatorKey struct{ replica, name string }

// keysOf returns the exact key of a stack, and then the looser one.
func keysOf(replica string, stack callstack.Stack) [2]creatorKey {
	// A dump hides most of the runtime's frames.
	shown := slices.DeleteFunc(slices.Clone(stack), func(f callstack.Frame) bool { return strings.HasPrefix(f.Func, "runtime.") })
	return [2]creatorKey{{replica, shown.Key()}, {replica, shown.Root().Func}}
}

// nameCreators copies go statements from the dumps to the same replica's goroutine
// profiles, which lack them. A stack that the dump did not catch is matched by its
// first function. One that two go statements could have started is left without.
func nameCreators(snapshots, dumps evidence.Segments) {
	creators := map[creatorKey]*evidence.Site{}
	for _, dump := range dumps {
		for _, group := range dump.Census.Groups {
			for _, key := range keysOf(dump.Replica, group.Site.Stack) {
				earlier, seen := creators[key]
				creators[key] = group.Family.Start
				if key.name == "" || seen && earlier != group.Family.Start {
					creators[key] = nil
				}
			}
		}
	}
	if len(creators) == 0 {
		return
	}
	for _, snapshot := range snapshots {
		for i := range snapshot.Census.Groups {
			group := &snapshot.Census.Groups[i]
			for _, key := range keysOf(snapshot.Replica, group.Site.Stack) {
				if group.Family.Start == nil {
					group.Family.Start = creators[key]
				}
			}
		}
	}
}
