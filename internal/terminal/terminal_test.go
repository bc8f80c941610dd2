package terminal

import (
	"strings"
	"testing"
)

func TestSafe(t *testing.T) {
	if got, want := Safe("a\tb \x1b[2J \u202e é\r\n"), "a\tb \uFFFD[2J \uFFFD é\uFFFD\uFFFD"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNothingIsDrawnOffATerminal(t *testing.T) {
	var log strings.Builder
	status, footer := NewStatus(&log), NewFooter(&log)
	status.Set("building")
	footer.Set("capturing")
	status.Clear()
	footer.Clear()
	if log.Len() > 0 || WantsColour(&log) || Width(&log) != 0 {
		t.Errorf("a log was taken for a terminal, and holds %q", &log)
	}
}
