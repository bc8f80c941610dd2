// Package experiment measures changes to a program against each other, for try and tune.
//
// A Change says how a variant of the program differs from the original. A Runner runs a
// variant once and returns a Sample. A Race collects samples in interleaved rounds, and
// Judge compares the samples of each round, which cancels a machine's slow drift.
package experiment

import (
	"os"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/gocmd"
)

// A Change is all that sets a variant of the program apart from the original. The zero Change is the original.
type Change struct {
	// Files replace those in the user's tree during the build.
	Files gocmd.Files
	// Env holds settings as "KEY=VALUE". Those that the go command reads reach the build too.
	Env []string
	// BuildFlags go to the go command, after the user's own.
	BuildFlags []string
	// Args come before the program's own arguments.
	Args []string
	// Binary is the variant's executable. It is given by the user, or else set by the build.
	Binary string
}

// Environment returns the change's settings as the program gets them. GODEBUG
// is a list, so a change adds to the user's own instead of replacing it.
func (c Change) Environment() []string {
	var env []string
	debug := []string{os.Getenv("GODEBUG")}
	for _, setting := range c.Env {
		if value, ok := strings.CutPrefix(setting, "GODEBUG="); ok {
			debug = append(debug, value)
		} else {
			env = append(env, setting)
		}
	}
	if len(debug) > 1 {
		debug = slices.DeleteFunc(debug, func(value string) bool { return value == "" })
		env = append(env, "GODEBUG="+strings.Join(debug, ","))
	}
	return env
}
