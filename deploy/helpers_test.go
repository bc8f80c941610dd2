//go:build linux

package deploy

import (
	"bufio"
	"encoding/json"
	"flag"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

var live = flag.Bool("live", false, "run real watchers and servers; see .ci/steps/61-watch.sh")

// schedtax and incident are the paths of the programs, once TestMain has built them.
var schedtax, incident string

func TestMain(m *testing.M) {
	flag.Parse()
	if *live {
		dir := must(os.MkdirTemp("", "deploy"))
		defer os.RemoveAll(dir)
		must(0, os.Chmod(dir, 0o755))
		build := exec.Command("go", "build", "-o", dir, "../cmd/schedtax", "../internal/watch/testdata/incident")
		build.Stderr = os.Stderr
		must(0, build.Run())
		schedtax = filepath.Join(dir, "schedtax")
		incident = filepath.Join(dir, "incident")
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// needLive skips a test unless it was asked for. watch --all must see only the tests' own processes.
func needLive(t *testing.T) {
	t.Helper()
	if !*live {
		t.Skip("it needs root, a PID namespace and servers; .ci/run 61-watch runs it")
	}
	if os.Getpid() != 1 {
		t.Fatal("run the tests in a PID namespace of their own, with -exec 'unshare --pid --fork --mount-proc'")
	}
	t.Parallel()
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// A child is a process that is killed when its test ends.
type child struct {
	*exec.Cmd
	lines *bufio.Scanner
	log   string
	// quiet keeps its log out of a failed test's.
	quiet bool
}

func start(t *testing.T, name string, args ...string) *child {
	t.Helper()
	c := &child{Cmd: exec.Command(name, args...), log: filepath.Join(t.TempDir(), "log")}
	log := must(os.Create(c.log))
	defer log.Close()
	c.Stderr = log
	must(c.StdinPipe())
	c.lines = bufio.NewScanner(must(c.StdoutPipe()))
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		c.end(syscall.SIGKILL)
		if text := c.logged(); t.Failed() && text != "" && !c.quiet {
			t.Logf("%s said:\n%s", name, text[max(len(text)-2000, 0):])
		}
	})
	return c
}

func (c *child) end(signal syscall.Signal) {
	_ = c.Process.Signal(signal)
	_ = c.Wait()
}

func (c *child) logged() string { return string(must(os.ReadFile(c.log))) }

func (c *child) nextLine() string {
	c.lines.Scan()
	return c.lines.Text()
}

// copyAs copies a program under another name. A shell does it, so that no child of this process holds the file open.
func copyAs(t *testing.T, program, name string) string {
	path := filepath.Join(t.TempDir(), name)
	run(t, "cp", program, path)
	return path
}

func run(t *testing.T, name string, args ...string) string {
	t.Helper()
	cmd := exec.Command(name, args...)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", name, args, err, out, &complaint)
	}
	return string(out)
}

func decode[T any](text string) (value T) {
	_ = json.Unmarshal([]byte(text), &value) // the caller checks what it got
	return value
}

// fetch returns a page, or "" if its server is not up yet.
func fetch(url string) string {
	response, err := http.Get(url)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(300 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
