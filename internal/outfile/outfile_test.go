package outfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func writeNew(w io.Writer) error {
	_, err := io.WriteString(w, "new")
	return err
}

// oldFile returns a private file that is alone in its folder.
func oldFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "report")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func expectOnly(t *testing.T, path, want string) {
	t.Helper()
	got, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if string(got) != want || len(entries) != 1 {
		t.Errorf("the file holds %q, want %q; its folder holds %v", got, want, entries)
	}
}

func TestCheckChangesNothing(t *testing.T) {
	path := oldFile(t)
	for _, good := range []string{path, path + "2", Stdout, os.DevNull} {
		if err := Check(good); err != nil {
			t.Error(err)
		}
	}
	for _, bad := range []string{filepath.Dir(path), filepath.Join(path, "under a file"), filepath.Join(path+"2", "in no folder")} {
		if err := Check(bad); err == nil || !strings.Contains(err.Error(), "cannot write "+bad) {
			t.Errorf("Check(%q) = %v", bad, err)
		}
	}
	expectOnly(t, path, "old")
}

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	path, broken := oldFile(t), errors.New("broken")
	if err := Write(path, nil, func(w io.Writer) error { return errors.Join(writeNew(w), broken) }); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	expectOnly(t, path, "old")
}

func TestWriteToStdout(t *testing.T) {
	var stdout strings.Builder
	if err := Write(Stdout, &stdout, writeNew); err != nil || stdout.String() != "new" {
		t.Errorf("got %q, %v", &stdout, err)
	}
}

func TestWriteKeepsLinkAndMode(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no file modes")
	}
	path, link := oldFile(t), filepath.Join(t.TempDir(), "link")
	if err := errors.Join(os.Symlink(path, link), Write(link, nil, writeNew)); err != nil {
		t.Fatal(err)
	}
	expectOnly(t, path, "new")
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("a private file became %v", info.Mode())
	}
}

// With "--json /dev/stdout >>log", the log must not be replaced.
func TestWriteAppendsToADescriptor(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux's /dev/fd")
	}
	path := oldFile(t)
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	if err := Write(fmt.Sprintf("/dev/fd/%d", log.Fd()), nil, writeNew); err != nil {
		t.Fatal(err)
	}
	expectOnly(t, path, "oldnew")
}
