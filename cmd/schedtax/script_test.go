package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/goproxytest"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/schedtax/schedtax/internal/capture/perf"
	"github.com/schedtax/schedtax/internal/report"
)

var toolchain = flag.String("toolchain", "local", "the GOTOOLCHAIN that the scripts build with, such as go1.22.12")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"schedtax": main})
}

// TestScript runs each scenario in testdata/script as a user would. No script
// may depend on how long anything takes: the programs do fixed amounts of work.
func TestScript(t *testing.T) {
	if testing.Short() {
		t.Skip("each script builds and runs programs")
	}
	goEnv := readGoEnv(t)
	proxy, err := goproxytest.NewServer("testdata/mod", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Close)
	goEnv["TESTPROXY"] = proxy.URL
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup:               func(env *testscript.Env) error { return setUp(env, goEnv) },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "finding": finding, "tree": tree, "stop-with": stopWith,
		},
		Condition: func(name string) (bool, error) {
			if release, ok := strings.CutPrefix(name, "since:"); ok {
				return version.Compare(goEnv["GOVERSION"], release) >= 0, nil
			}
			if name == "perf" {
				return perf.Available() == nil, nil
			}
			if name == "cgo" {
				return goEnv["CGO_ENABLED"] == "1", nil
			}
			return false, fmt.Errorf("unknown condition %q", name)
		},
	})
}

// readGoEnv returns the settings that let a script share this machine's caches.
func readGoEnv(t *testing.T) (env map[string]string) {
	cmd := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPATH", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN", "GOVERSION", "CGO_ENABLED")
	cmd.Env = append(os.Environ(), "GOTOOLCHAIN="+*toolchain)
	cmd.Dir, cmd.Stderr = t.TempDir(), os.Stderr // outside this module, which needs a newer Go
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &env)
	}
	if err != nil {
		t.Fatal(err)
	}
	return env
}

// envKey finds the environment that a script started with.
type envKey struct{}

// setUp gives a script the package "work" in $WORK/work, and fails it if
// schedtax leaves a temporary file.
func setUp(env *testscript.Env, goEnv map[string]string) error {
	for name, value := range goEnv {
		env.Setenv(name, value)
	}
	env.Setenv("XDG_CACHE_HOME", filepath.Join(env.WorkDir, ".cache"))
	env.Values[envKey{}] = env.Vars
	env.Defer(func() {
		for _, pattern := range []string{"schedtax-*", "go-build*"} {
			if left, _ := filepath.Glob(filepath.Join(env.WorkDir, ".tmp", pattern)); len(left) > 0 {
				env.T().(testing.TB).Errorf("temporary files were left: %v", left)
			}
		}
	})
	return os.CopyFS(filepath.Join(env.WorkDir, "work"), os.DirFS("testdata/work"))
}

// exits CODE COMMAND... runs a command that must end with that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	checkExit(ts, ts.Exec(args[1], args[2:]...), args[0])
}

func checkExit(ts *testscript.TestScript, err error, want string) {
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != want {
		ts.Fatalf("exit code %d, want %s", got, want)
	}
}

// finding REPORT RULE TEXT requires that a JSON report's first finding has the
// rule, and names a file that exists and a line of it that holds the text.
func finding(ts *testscript.TestScript, _ bool, args []string) {
	var r report.Report
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &r))
	if r.Verdict != report.Taxed || r.Findings[0].Rule != args[1] {
		ts.Fatalf("verdict %s with findings %+v, want %s first", r.Verdict, r.Findings, args[1])
	}
	f := r.Findings[0]
	if !filepath.IsAbs(f.File) {
		ts.Fatalf("the finding's file %q is not absolute", f.File)
	}
	if line := strings.Split(ts.ReadFile(f.File), "\n")[f.Line-1]; !strings.Contains(line, args[2]) {
		ts.Fatalf("the finding is at %s:%d: %s; want a line with %q", f.File, f.Line, line, args[2])
	}
}

// tree DIR prints the name, time and hash of everything in a folder.
func tree(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(filepath.Walk(ts.MkAbs(args[0]), func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path) // a folder has none
			_, err = fmt.Fprintf(ts.Stdout(), "%s %s %x\n", path, info.ModTime(), sha256.Sum256(content))
		}
		return err
	}))
}
