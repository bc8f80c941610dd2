package cli

import (
	"slices"
	"testing"

	"github.com/schedtax/schedtax/internal/capture/launch"
)

func TestTheTryCommandLeavesOutALongListOfArguments(t *testing.T) {
	for count, want := range map[int]string{
		0:    "schedtax try ./lint",
		2:    "schedtax try ./lint -- a.yml a.yml",
		1000: "schedtax try ./lint -- (and the same arguments)",
	} {
		run := launch.Run{Args: slices.Repeat([]string{"a.yml"}, count)}
		if got := tryCommand(false, launch.Target{Patterns: []string{"./lint"}}, run); got != want {
			t.Errorf("with %d arguments, got %.100q", count, got)
		}
	}
}
