//go:build amd64 || arm64

package perf_test

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/schedtax/schedtax/internal/analyze"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/perf"
	"github.com/schedtax/schedtax/internal/report"
)

var (
	toolchain = flag.String("toolchain", "local", "the GOTOOLCHAIN that builds the target, such as go1.22.12")
	folder    string
	plain     = sync.OnceValues(func() (string, error) { return build("target") })
)

// With WATCH set to a process's id, the test binary stands in for schedtax.
func TestMain(m *testing.M) {
	if pid, err := strconv.Atoi(os.Getenv("WATCH")); err == nil {
		if os.Getenv("NO_LOCKED_MEMORY") != "" {
			useUpLockedMemory()
		}
		c, err := perf.Watch(context.Background(), pid, nil, perf.Limit{Most: time.Second}, func(string) { fmt.Println("watching") })
		if err == nil {
			r, _ := analyze.Analyze(context.Background(), c, analyze.Options{})
			fmt.Println(r.Profile.Samples, "samples")
			for _, f := range r.Findings {
				fmt.Println(f.Rule)
			}
		}
		fmt.Println(err)
		return
	}
	folder, _ = os.MkdirTemp("", "perf")
	defer os.RemoveAll(folder)
	_ = os.Chmod(folder, 0o755)
	m.Run()
}

// build makes a stripped binary of the target, as a module of its own.
func build(name string, flags ...string) (string, error) {
	module, binary := filepath.Join(folder, name+"-source"), filepath.Join(folder, name)
	if err := os.CopyFS(module, os.DirFS("testdata/target")); err != nil {
		return "", err
	}
	_ = os.WriteFile(filepath.Join(module, "go.mod"), []byte("module example.com/target\n\ngo 1.22\n"), 0o600)
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", binary, "-ldflags=-s -w"}, flags)...)
	cmd.Dir, cmd.Stderr, cmd.Env = module, os.Stderr, append(os.Environ(), "GOTOOLCHAIN="+*toolchain)
	return binary, cmd.Run()
}

type target struct {
	*exec.Cmd
	t   testing.TB
	in  io.WriteCloser
	out *bufio.Reader
}

func needPerf(t testing.TB) {
	if err := perf.Available(); err != nil || testing.Short() {
		t.Skip("it is slow, and needs perf events:", err)
	}
}

func start(t testing.TB, binary, load string, as *syscall.Credential) *target {
	needPerf(t)
	var err error
	if binary == "" {
		if binary, err = plain(); err != nil {
			t.Fatal(err)
		}
	}
	p := &target{Cmd: exec.Command(binary, load), t: t}
	p.in, _ = p.StdinPipe()
	out, _ := p.StdoutPipe()
	p.out, p.Stderr, p.SysProcAttr = bufio.NewReader(out), os.Stderr, &syscall.SysProcAttr{Credential: as}
	if err := p.Start(); err != nil {
		t.Skip("the target cannot start:", err)
	}
	t.Cleanup(func() {
		if p.in.Close(); p.Wait() != nil {
			t.Errorf("the target ended with %s", p.ProcessState)
		}
	})
	p.progress()
	return p
}

func (p *target) progress() (items, cpu float64) {
	fmt.Fprintln(p.in)
	if _, err := fmt.Fscanln(p.out, &items, &cpu); err != nil {
		p.t.Fatal("the target does not answer:", err)
	}
	return items, cpu
}

func (p *target) watch(limit perf.Limit, started func(string)) *capture.Capture {
	c, err := perf.Watch(p.t.Context(), p.Process.Pid, nil, limit, started)
	if err != nil {
		p.t.Fatal(err)
	}
	return c
}

func (p *target) diagnose() *report.Report {
	c := p.watch(perf.Limit{Least: time.Second, Most: time.Minute}, nil)
	if warnings := strings.Join(c.Warnings, "\n"); strings.Contains(warnings, "breakpoints") {
		p.t.Skip(warnings)
	}
	r, err := analyze.Analyze(p.t.Context(), c, analyze.Options{SourceDirs: []string{"testdata/target"}})
	if err != nil {
		p.t.Fatal(err)
	}
	return r
}

func wantFinding(t *testing.T, r *report.Report, rule, mark string) {
	t.Helper()
	i := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Rule == rule })
	if i < 0 || !strings.HasSuffix(r.Findings[i].Source, mark) || r.Findings[i].Try != "" || r.Profile.Recorded || r.Tax.Estimated == 0 {
		t.Errorf("want %s at %q, in part estimated and with no try command; got %+v, tax %+v, %q", rule, mark, r.Findings, r.Tax, r.Warnings)
	}
}

func TestVerdicts(t *testing.T) {
	for load, want := range map[string][2]string{"chat": {"chatty-channel", "// handoff"}, "spawn": {"tiny-goroutines", "// start"}, "leak": {"timer-leak", "// leak"}, "poll": {"polling", "// poll"}} {
		t.Run(load, func(t *testing.T) { wantFinding(t, start(t, "", load, nil).diagnose(), want[0], want[1]) })
	}
}

func TestPositionIndependentBinaryThatWasDeleted(t *testing.T) {
	needPerf(t)
	binary, err := build("moved", "-buildmode=pie", "-trimpath")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOMAXPROCS", "3")
	p := start(t, binary, "chat", nil)
	os.Remove(binary)
	r := p.diagnose()
	if wantFinding(t, r, "chatty-channel", "// handoff"); r.Program.Name != "moved" || r.Program.GOMAXPROCS != 3 {
		t.Errorf("%+v", r.Program)
	}
}

func TestNewThreadsAreFollowed(t *testing.T) {
	r := start(t, "", "threads", nil).diagnose()
	if r.Verdict != report.Healthy || r.Tax.WorkShare < 0.8 || r.Profile.Samples < 100 {
		t.Errorf("%s, tax %+v, profile %+v", r.Verdict, r.Tax, r.Profile)
	}
}

// A debugger does the same when it takes one of a thread's four debug registers.
func TestWithoutBreakpointsSamplesStillNameTheLine(t *testing.T) {
	p := start(t, "", "chat", nil)
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.Process.Pid))
	for _, thread := range threads {
		const execute = 4
		id, _ := strconv.Atoi(thread.Name())
		attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_BREAKPOINT, Size: unix.PERF_ATTR_SIZE_VER1, Bp_type: execute, Ext1: 0x1000, Ext2: 8, Bits: unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv | unix.PerfBitInherit}
		if event, err := unix.PerfEventOpen(&attr, id, -1, -1, unix.PERF_FLAG_FD_CLOEXEC); err == nil {
			defer unix.Close(event)
		}
	}
	r, err := analyze.Analyze(t.Context(), p.watch(perf.Limit{Least: time.Second, Most: time.Minute}, nil), analyze.Options{SourceDirs: []string{"testdata/target"}})
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(fmt.Sprint(r.Warnings), "hardware breakpoints could not be set") || r.Verdict == report.Healthy || len(r.Tax.Lines) == 0 || !strings.HasSuffix(r.Tax.Lines[0].Source, "// handoff") {
		t.Errorf("%s, tax %+v, %q", r.Verdict, r.Tax, r.Warnings)
	}
}

func TestExitEndsTheCapture(t *testing.T) {
	p := start(t, "", "chat", nil)
	c := p.watch(perf.Limit{}, func(string) { time.AfterFunc(300*time.Millisecond, func() { p.in.Close() }) })
	if c.Program.Stopped || strings.Contains(fmt.Sprint(c.Warnings), "exec") {
		t.Errorf("%+v", c)
	}
}

func TestExecEndsTheCapture(t *testing.T) {
	p := start(t, "", "chat", nil)
	c := p.watch(perf.Limit{}, func(string) { time.AfterFunc(300*time.Millisecond, func() { fmt.Fprintln(p.in, "exec") }) })
	fmt.Fprintln(p.in, "echo")
	if line, _ := p.out.ReadString('\n'); line != "echo\n" || c.Program.Stopped {
		t.Errorf("the new program said %q; %+v", line, c)
	}
}

// watcher starts a process that watches the target.
func watcher(t *testing.T, binary string, p *target, as *syscall.Credential, caps ...uintptr) (*exec.Cmd, *bufio.Reader) {
	cmd := exec.Command(binary)
	cmd.Env = append(os.Environ(), fmt.Sprint("WATCH=", p.Process.Pid))
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: as, AmbientCaps: caps}
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return cmd, bufio.NewReader(out)
}

// The target checks every result, and exits with an error on a wrong one.
func TestKillingTheWatcherLeavesTheTargetRight(t *testing.T) {
	p, random := start(t, "", "spawn", nil), rand.New(rand.NewPCG(1, 2))
	for i := range 100 {
		cmd, out := watcher(t, os.Args[0], p, nil)
		if i%4 > 0 { // the others die while they set up
			_, _ = out.ReadString('\n')
		}
		time.Sleep(time.Duration(random.IntN(60_000)) * time.Microsecond)
		_, _ = cmd.Process.Kill(), cmd.Wait()
		p.progress()
	}
	for before, _ := p.progress(); ; time.Sleep(time.Millisecond) {
		if after, _ := p.progress(); after > before {
			return
		}
	}
}

var nobody = &syscall.Credential{Uid: 65534, Gid: 65534}

// copyForNobody returns a copy of the test binary that another user may run.
func copyForNobody(t *testing.T) string {
	needPerf(t)
	self, err := os.ReadFile(os.Args[0])
	copied := filepath.Join(folder, t.Name())
	if os.Getuid() != 0 || err != nil || os.WriteFile(copied, self, 0o755) != nil {
		t.Skip("it takes root to become another user")
	}
	return copied
}

func TestTheDocumentedCapabilitiesAreEnoughForAnotherUsersProcess(t *testing.T) {
	copied := copyForNobody(t)
	_, out := watcher(t, copied, start(t, "", "chat", nil), nobody, unix.CAP_PERFMON, unix.CAP_SYS_PTRACE)
	said, _ := io.ReadAll(out)
	var samples int
	if _, err := fmt.Sscanf(string(said), "watching\n%d samples", &samples); err != nil || samples == 0 {
		t.Errorf("got %q", said)
	}
}

// useUpLockedMemory leaves this user a few pages for perf rings: enough for a check, but not for every thread.
func useUpLockedMemory() {
	const spare = 4
	_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{})
	var rings [][]byte
	for {
		attr := unix.PerfEventAttr{
			Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_DUMMY, Size: unix.PERF_ATTR_SIZE_VER1,
			Bits: unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
		}
		event, _ := unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
		ring, err := unix.Mmap(event, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		unix.Close(event)
		if err != nil {
			break
		}
		rings = append(rings, ring)
	}
	for _, ring := range rings[:min(spare, len(rings))] {
		_ = unix.Munmap(ring)
	}
}

func TestTooLittleLockedMemoryIsNamed(t *testing.T) {
	copied := copyForNobody(t)
	if setting, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid"); strings.HasPrefix(string(setting), "-") {
		t.Skip("this kernel sets no limit")
	}
	t.Setenv("NO_LOCKED_MEMORY", "1")
	_, out := watcher(t, copied, start(t, "", "chat", nobody), nobody, unix.CAP_PERFMON)
	if said, _ := io.ReadAll(out); !strings.Contains(string(said), "ulimit -l") {
		t.Errorf("got %q", said)
	}
}

func TestUnprivilegedUser(t *testing.T) {
	copied := copyForNobody(t)
	for owner, want := range map[*syscall.Credential][]string{nobody: {"watching\n", "no permission to sample"}, nil: {"CAP_SYS_PTRACE"}} {
		_, out := watcher(t, copied, start(t, "", "chat", owner), nobody)
		said, _ := io.ReadAll(out)
		if !slices.ContainsFunc(want, func(s string) bool { return strings.Contains(string(said), s) }) {
			t.Errorf("got %q, want one of %q", said, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	cat := exec.Command("cat")
	in, _ := cat.StdinPipe()
	if err := cat.Start(); err != nil {
		t.Skip(err)
	}
	defer func() { _, _ = in.Close(), cat.Wait() }()
	for pid, want := range map[int]string{cat.Process.Pid: "is not a Go program", 1<<31 - 1: "there is no process"} {
		if _, err := perf.Watch(t.Context(), pid, nil, perf.Limit{}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// BenchmarkCost compares the target's CPU for each item, watched and not, in alternating turns of one process.
func BenchmarkCost(b *testing.B) {
	for _, load := range []string{"work", "chat", "spawn", "pipe"} {
		b.Run(load, func(b *testing.B) {
			const turn = 250 * time.Millisecond
			p := start(b, "", load, nil)
			price := func() float64 {
				items, cpu := p.progress()
				time.Sleep(turn)
				itemsAfter, cpuAfter := p.progress()
				return (cpuAfter - cpu) / (itemsAfter - items)
			}
			var ratios []float64
			for b.Loop() {
				// A turn leaves out the reading of the binary and the making of the recording, which a capture does only once.
				watching, stop := context.WithCancel(b.Context())
				watched := make(chan float64, 1)
				if _, err := perf.Watch(watching, p.Process.Pid, nil, perf.Limit{}, func(string) {
					runtime.GC()
					time.AfterFunc(turn/4, func() { watched <- price(); stop() })
				}); err != nil {
					b.Fatal(err)
				}
				stop()
				runtime.GC()
				ratios = append(ratios, <-watched/price())
			}
			slices.Sort(ratios)
			for quarter, unit := range map[int]string{1: "q1", 2: "watched/alone", 3: "q3"} {
				b.ReportMetric(ratios[len(ratios)*quarter/4], unit)
			}
		})
	}
}
