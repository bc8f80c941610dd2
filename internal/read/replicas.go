package read

import (
	"maps"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
)

// Replicas returns the names of the replicas that have a CPU profile or a trace, sorted.
func (e *Evidence) Replicas() []string {
	var names []string
	for _, p := range e.Profiles {
		names = append(names, p.Replica)
	}
	for _, t := range e.Traces {
		names = append(names, t.Replica)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// Lifetime returns the time for which all replicas ran, added up.
// Runs and packages follow one another, so Wall covers them all; only the replicas of one attach share theirs.
func (e *Evidence) Lifetime() time.Duration {
	if e.Program.Origin != capture.FromAttach {
		return e.Program.Wall
	}
	captures := map[string]bool{}
	for _, p := range e.Profiles {
		captures[p.File] = true
	}
	return e.Program.Wall * time.Duration(max(len(e.Replicas())/max(len(captures), 1), 1))
}

// Of returns one replica's part of the evidence.
func (e *Evidence) Of(replica string) *Evidence {
	program := e.Program
	program.Usage = nil // it covers them all
	return &Evidence{
		Program:    program,
		Profiles:   only(replica, e.Profiles, func(p Profile) capture.Window { return p.Window }),
		Traces:     only(replica, e.Traces, func(t Trace) capture.Window { return t.Window }),
		Recordings: only(replica, e.Recordings, func(r Recording) capture.Window { return r.Window }),
		Heaps:      only(replica, e.Heaps, func(h Heap) capture.Window { return h.Window }),
		Goroutines: only(replica, e.Goroutines, func(g Goroutines) capture.Window { return g.Window }),
	}
}

// CPUsInUse returns the CPUs that the replicas together kept busy while they
// were profiled, or zero if the profiles do not give their length.
func (e *Evidence) CPUsInUse() (cpus float64) {
	cpu, length := map[string]time.Duration{}, map[string]time.Duration{}
	for _, p := range e.Profiles {
		cpu[p.Replica] += p.Total()
		length[p.Replica] += p.Duration
	}
	for _, replica := range slices.Sorted(maps.Keys(cpu)) {
		if length[replica] <= 0 {
			return 0
		}
		cpus += cpu[replica].Seconds() / length[replica].Seconds()
	}
	return cpus
}

func only[T any](replica string, list []T, window func(T) capture.Window) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return window(item).Replica != replica })
}
