package agent_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/launch"
)

// run builds a program with the probe and the agent, and captures it.
func run(t *testing.T, source string, env ...string) (c *capture.Capture, output string) {
	if testing.Short() {
		t.Skip("it builds and runs a program")
	}
	dir := t.TempDir()
	for name, text := range map[string]string{"go.mod": "module example.com/app\n\ngo 1.22\n", "main.go": source} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	program, err := launch.Build(t.Context(), launch.Target{Patterns: []string{dir}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { program.Close() })
	var out bytes.Buffer
	c, err = program.Capture(launch.Run{Env: env, Stdout: &out, Stderr: &out, Duration: time.Minute})
	if err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	return c, out.String()
}

func TestAShortProgramThatExitsGivesItsHeapAndItsCounters(t *testing.T) {
	c, _ := run(t, `package main

import "os"

var sink []*int

func main() {
	for range 200 {
		sink = make([]*int, 1<<15)
	}
	os.Exit(3)
}
`, "GOGC=150", "GOMEMLIMIT=1GiB", "GODEBUG=madvdontneed=1,token=secret")
	u := c.Program.Usage
	if u.GOGC != 150 || u.MemoryLimit != 1<<30 || u.GCCycles == 0 || u.AllocatedBytes < 200<<17 ||
		u.LiveHeapBytes == 0 || u.HeapGoalBytes == 0 || u.GlobalsBytes == 0 || u.StartingStackBytes == 0 {
		t.Errorf("the last reading is %+v", u)
	}
	p := c.Program
	if p.Started.IsZero() || p.Host == "" || p.PeakMemory == 0 && runtime.GOOS != "windows" {
		t.Errorf("the program is %+v", p)
	}
	// The module's go line turns asynctimerchan on.
	if !strings.Contains(p.GODEBUG, "asynctimerchan=1") || !strings.Contains(p.GODEBUG, "madvdontneed=1") ||
		strings.Contains(p.GODEBUG, "secret") {
		t.Errorf("GODEBUG is %q", p.GODEBUG)
	}
	var last io.ReadCloser
	for _, w := range c.Windows {
		if w.Kind == capture.HeapProfile {
			last, _ = w.Data.Open()
		}
	}
	if last == nil {
		t.Fatal("there is no heap profile")
	}
	heap, err := profile.Parse(last)
	if err != nil || !strings.Contains(heap.String(), "main.main") {
		t.Errorf("the heap profile lacks the program's allocations (%v)", err)
	}
}

func TestAProgramMayCloseEveryDescriptorAsItStarts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has handles")
	}
	c, output := run(t, `package main

import (
	"syscall"
	"time"
)

func main() {
	for fd := 3; fd < 1024; fd++ {
		syscall.Close(fd)
	}
	time.Sleep(200 * time.Millisecond)
	print("alive")
}
`, "GOGC=off")
	if output != "alive" || c.Program.Failure != "" {
		t.Errorf("it printed %q, and ended with %q", output, c.Program.Failure)
	}
	if u := c.Program.Usage; u.GOGC != -1 || u.MemoryLimit != 0 || u.HeapGoalBytes != 0 {
		t.Errorf("with the collector off, the last reading is %+v", u)
	}
}

func TestThousandsOfBusySitesLoseNoRecord(t *testing.T) {
	var functions, calls strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&functions, "//go:noinline\nfunc f%d(c chan int) {\n\tgo put(c)\n\t<-c\n}\n", i)
		fmt.Fprintf(&calls, "f%d(c)\n", i)
	}
	c, _ := run(t, fmt.Sprintf(`package main

func put(c chan int) { c <- 1 }

func main() {
	c := make(chan int)
	for range 500 {
		%s
	}
}
%s`, &calls, &functions))
	if len(c.Warnings) > 0 {
		t.Errorf("warnings: %q", c.Warnings)
	}
}

func TestAPluginThatCannotBeLoadedSaysWhy(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles the runtime for a plugin")
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "plugin.go"), []byte("package main\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	build := exec.Command("go", "build", "-buildmode=plugin", "-o", "plugin.so", "plugin.go")
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Skipf("this system has no plugins: %s", out)
	}
	_, output := run(t, `package main

import (
	"os"
	"plugin"
)

func main() {
	_, err := plugin.Open(os.Getenv("PLUGIN"))
	print(err.Error())
}
`, "PLUGIN="+filepath.Join(dir, "plugin.so"))
	if !strings.Contains(output, "give 'schedtax run' the binary") {
		t.Errorf("got %q", output)
	}
}

// The compiler turns these variables into an initialiser whose inlined call is its
// own caller. Each lies on a page of its own, so that it runs long enough to be sampled.
func TestASampleInAnInlinedInitialiserDoesNotHangTheProgram(t *testing.T) {
	var variables, addresses strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&variables, "var v%d = padded{v: narrow(%[1]d)}\n", i)
		fmt.Fprintf(&addresses, "&v%d, ", i)
	}
	_, output := run(t, fmt.Sprintf(`package main

type value struct {
	kind int
	n    uint64
}

type padded struct {
	v   value
	pad [1 << 14]byte
}

func raw(n int64) uint64  { return uint64(n) }
func wide(n int64) value  { return value{kind: 2, n: raw(n)} }
func narrow(n int) value  { return wide(int64(n)) }

var all = []*padded{%s}

func main() { print(len(all)) }

%s`, &addresses, &variables))
	if output != "3000" {
		t.Errorf("it printed %q", output)
	}
}
