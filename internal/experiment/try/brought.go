package try

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/gocmd"
	"github.com/schedtax/schedtax/internal/report"
)

// Brought describes a change of the user's own. All of its parts together make one change.
type Brought struct {
	// Patch is a file to apply, and Against a git revision that stands in for the original.
	Patch, Against string
	// Binary is another executable to run.
	Binary                string
	Env, BuildFlags, Args []string
}

// bring returns the user's change, or nil if there is none.
func (t *trial) bring(ctx context.Context) (*candidate, error) {
	b := t.Brought
	c := &candidate{brought: true, change: experiment.Change{Env: b.Env, BuildFlags: b.BuildFlags, Args: b.Args}}
	c.Kind = report.KindEnv
	c.Commands = b.Env
	c.knownCosts = costsOfSettings(b.Env)
	c.Cautions = cautionsOfSettings(b.Env)
	if slices.ContainsFunc(b.Env, func(s string) bool { return strings.HasPrefix(s, "GOAMD64=") && s != "GOAMD64=v1" }) {
		c.Cautions = append(c.Cautions, "the program will not start on a CPU below that level of GOAMD64")
	}
	parts := slices.Concat(b.Env, b.BuildFlags)
	if len(b.Args) > 0 {
		parts = append(parts, "the arguments "+strings.Join(b.Args, " "))
	}
	if len(b.BuildFlags)+len(b.Args) > 0 {
		c.Kind = report.KindFlags
	}
	needsBuild := b.Patch != "" || b.Against != "" || len(b.BuildFlags)+len(buildEnv(c.change)) > 0
	if needsBuild && (t.binary != "" || b.Binary != "") {
		return nil, fmt.Errorf("this change needs a build, and %s is already built; name its package instead",
			cmp.Or(b.Binary, t.name))
	}
	var err error
	switch {
	case b.Binary != "":
		c.Kind = report.KindBinary
		c.change.Binary = gocmd.Absolute(b.Binary)
		parts = append(parts, b.Binary)
	case b.Patch != "":
		c.Kind = report.KindPatch
		c.change.Files, err = t.readPatch(ctx, b.Patch)
		parts = append(parts, b.Patch)
	case b.Against != "":
		c.Kind = report.KindRevision
		t.original.change.Files, err = t.readRevision(ctx, b.Against)
		parts = append(parts, "the work tree against "+b.Against)
		if err == nil && len(t.original.change.Files) == 0 {
			t.warn("the work tree has the same source as %s", b.Against)
		}
	}
	if len(parts) == 0 {
		return nil, nil
	}
	c.Change = strings.Join(parts, " and ")
	return c, err
}

// costsOfSettings names what settings give up that no run of this workload need show.
func costsOfSettings(env []string) []string {
	var costs []string
	for _, setting := range env {
		value, setsProcs := strings.CutPrefix(setting, "GOMAXPROCS=")
		// schedtax has the program's environment and limits, so it has the program's default too.
		if procs, err := strconv.Atoi(value); setsProcs && err == nil && procs < runtime.GOMAXPROCS(0) {
			costs = append(costs, fmt.Sprintf("it can use only %d of %d CPUs, however high the load gets",
				procs, runtime.GOMAXPROCS(0)))
		}
		if setting == "GOGC=off" && !limitsMemory(env) {
			costs = append(costs, "it never frees memory, however large the input is")
		}
	}
	return costs
}

// compilerSettings change the machine code of a program, but not its meaning.
var compilerSettings = []string{"GOAMD64", "GOARM64", "GOEXPERIMENT"}

// onlyTunesRuntime reports whether a candidate changes nothing but variables that the Go runtime or the compiler reads.
func (t *trial) onlyTunesRuntime(c *candidate) bool {
	if t.changesSource(c) || c.Kind == report.KindBinary || len(c.change.Args)+len(c.change.BuildFlags) > 0 {
		return false
	}
	return !slices.ContainsFunc(c.change.Env, func(setting string) bool {
		variable := variableOf(setting)
		return !gocmd.IsRuntimeVariable(variable) && !slices.Contains(compilerSettings, variable)
	})
}

// onlyTunesCollector reports whether a candidate changes nothing but when garbage is collected. That moves the moments at
// which goroutines run, as a busier machine would. Other settings, such as GOMAXPROCS, can change how work is divided.
func (t *trial) onlyTunesCollector(c *candidate) bool {
	return t.onlyTunesRuntime(c) && len(c.change.Env) > 0 && !slices.ContainsFunc(c.change.Env, func(setting string) bool {
		variable := variableOf(setting)
		return variable != "GOGC" && variable != "GOMEMLIMIT"
	})
}
