package undo

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// shell runs a script in dir, through start.
func shell(t *testing.T, start func(*exec.Cmd) error, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Stderr = t.Output()
	if err := start(cmd); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
}

// tree returns the mode and the content of everything in dir.
func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path) // A folder has none.
			all[path] = info.Mode().String() + " " + string(content)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func open(t *testing.T) *Journal {
	t.Helper()
	journal, err := Open(t.TempDir())
	if err != nil {
		t.Skip(err)
	}
	return journal
}

func TestEveryRunIsUndoneAndTheKeptOneRemains(t *testing.T) {
	journal := open(t)
	dir := t.TempDir()
	shell(t, (*exec.Cmd).Start, dir, `
		echo old >out; echo 1 >ledger; echo job >input; chmod 640 input; echo real >real; ln -s real link
		mkdir -p folder/deep gone; echo x >folder/deep/x; echo y >gone/y`)
	const work = `
		echo new >out; echo 2 >>ledger; rm input; echo through >link; mv folder moved; rm -r gone
		mkdir tmp; echo wal >tmp/0; mv tmp wal; ln -s out newlink; echo quiet >/dev/null`
	initial := tree(t, dir)
	shell(t, journal.Start, dir, work)
	complete := tree(t, dir)
	journal.Keep()
	for _, next := range []string{work, "echo corrupt >out; echo stray >stray; rm ledger; mkdir ledger"} {
		if err := journal.Undo(); err != nil {
			t.Fatal(err)
		}
		if got := tree(t, dir); !maps.Equal(got, initial) {
			t.Fatalf("after Undo:\n%q\nwant:\n%q", got, initial)
		}
		shell(t, journal.Start, dir, next)
	}
	if err := journal.Close(); err != nil {
		t.Fatal(err)
	}
	if got := tree(t, dir); !maps.Equal(got, complete) {
		t.Errorf("after Close:\n%q\nwant:\n%q", got, complete)
	}
}

func TestWhatOthersWriteIsLeftAlone(t *testing.T) {
	journal := open(t)
	dir := t.TempDir()
	shell(t, (*exec.Cmd).Start, dir, "echo first >config; echo old >out; echo input >source")
	shell(t, journal.Start, dir, "cat config; rm -f stop; ln -f source out; mkdir made; echo mine >made/mine")
	shell(t, (*exec.Cmd).Start, dir, "echo edited >config; echo theirs >made/theirs; touch stop")
	if effects := journal.Effects(); len(effects) != 2 || filepath.Base(effects[0].Path) != "mine" {
		t.Errorf("the effects are %+v", effects)
	}
	if err := journal.Close(); err != nil {
		t.Fatal(err)
	}
	shell(t, (*exec.Cmd).Start, dir, `
		grep -q edited config; grep -q input source; grep -q old out
		test -f stop; test -f made/theirs; test ! -e made/mine`)
}

func TestAFileThatAnotherProcessIsWritingIsNotPutBack(t *testing.T) {
	journal := open(t)
	dir := t.TempDir()
	log, err := os.OpenFile(filepath.Join(dir, "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	shell(t, journal.Start, dir, "echo program >>log")
	if _, err := log.WriteString("other\n"); err != nil {
		t.Fatal(err)
	}
	if err := journal.Close(); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(log.Name()); string(got) != "program\nother\n" {
		t.Errorf("the log holds %q", got)
	}
}
