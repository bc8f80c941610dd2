package cli

import (
	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/terminal"
)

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
	} else if run.Duration > 0 {
		words = append(words, "--load", "YOUR LOAD COMMAND") // try needs the same work in each run
	}
	if words = append(words, target.Patterns...); len(run.Args) > 0 {
		words = append(append(words, "--"), run.Args...)
	}
	return terminal.Command(words...)
}
