package terminal

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// openTerminal returns a terminal of 10 columns and 24 rows, and a function
// that returns what has been written to it since the last call.
func openTerminal(t *testing.T) (*os.File, func() string) {
	t.Setenv("TERM", "xterm")
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { master.Close() })
	fd := int(master.Fd())
	number, _ := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	_ = unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: 10, Row: 24})
	screen, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { screen.Close() })
	written := bufio.NewReader(master)
	return screen, func() string {
		fmt.Fprint(screen, "$")
		text, _ := written.ReadString('$')
		return strings.TrimSuffix(text, "$")
	}
}

func TestWantsColour(t *testing.T) {
	screen, _ := openTerminal(t)
	for _, c := range []struct {
		term, noColour string
		want           bool
	}{{"xterm", "", true}, {"xterm", "1", false}, {"dumb", "", false}} {
		t.Setenv("TERM", c.term)
		t.Setenv("NO_COLOR", c.noColour)
		if WantsColour(screen) != c.want {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestStatusNeverWraps(t *testing.T) {
	screen, written := openTerminal(t)
	status := NewStatus(screen)
	status.Set("reading %s", "a long name")
	status.Clear()
	if got, want := written(), "\r\x1b[Kreading a\r\r\x1b[K"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFooterGivesItsRowBack(t *testing.T) {
	screen, written := openTerminal(t)
	footer := NewFooter(screen)
	footer.Set("one")
	if got := written(); !strings.Contains(got, "\x1b[1;23r") || !strings.HasSuffix(got, "\x1b[24;1H\x1b[Kone"+restoreCursor) {
		t.Errorf("the footer did not take the last row: %q", got)
	}
	footer.Set("two")
	if got := written(); strings.Contains(got, makeRoom) {
		t.Errorf("a redraw scrolled the screen: %q", got)
	}
	footer.Clear()
	if got := written(); !strings.Contains(got, scrollAll) {
		t.Errorf("the last row is still held: %q", got)
	}
}
