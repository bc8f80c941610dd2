package cli

import (
	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/terminal"
)

// maxRepeatedArgs is how many bytes of arguments are repeated. More come from a shell's pattern, and would bury the report.
const maxRepeatedArgs = 500

// tryCommand returns the try command that repeats a run or a test.
func tryCommand(isTest bool, target launch.Target, run launch.Run) string {
	words := []string{"schedtax", "try"}
	if isTest {
		words = append(words, "--test")
	}
	for _, flag := range target.Flags {
		words = append(words, "-"+flag)
	}
	if run.Load.Ready != "" {
		words = append(words, "--ready", run.Load.Ready)
	}
	if run.Load.Command != "" {
		words = append(words, "--load", run.Load.Command)
	}
	words = append(words, target.Patterns...)
	if len(run.Args) > 0 {
		words = append(words, "--")
	}
	command := terminal.Command(append(words, run.Args...)...)
	if len(terminal.Command(run.Args...)) > maxRepeatedArgs {
		command = terminal.Command(words...) + " (and the same arguments)"
	}
	if run.Load.Command == "" && run.Duration > 0 {
		// The program may never end by itself, and try needs the same work in each run.
		return "add --load, with a command that does a fixed amount of work, to: " + command
	}
	return command
}
