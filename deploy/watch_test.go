//go:build linux

package deploy

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/report"
)

func pidOf(c *child) string { return strconv.Itoa(c.Process.Pid) }

func isPlanted(line int) bool {
	lines := strings.Split(string(must(os.ReadFile("../internal/watch/testdata/incident/main.go"))), "\n")
	return line > 0 && line <= len(lines) && strings.HasSuffix(lines[line-1], "// CULPRIT")
}

func stamp(t time.Time) string { return t.Format(time.RFC3339Nano) }

func TestAnIncidentIsDiagnosedAfterwards(t *testing.T) {
	needLive(t)
	target := start(t, copyAs(t, incident, "api"), "-pprof", "-calm", "15s", "-waste", "20s", "-pause", "2ms")
	byPID, byAddress := t.TempDir(), t.TempDir()
	watchers := []*child{
		start(t, schedtax, "watch", "--listen", "0", "--store", byPID, "--pid", pidOf(target)),
		start(t, schedtax, "watch", "--listen", "0", "--store", byAddress, target.nextLine()),
	}
	target.nextLine()
	began := time.Now()
	target.nextLine()
	ended := time.Now()
	time.Sleep(20 * time.Second)
	for _, w := range watchers {
		w.end(syscall.SIGTERM)
	}
	before := stamp(began.Add(-time.Second))
	for _, store := range []string{byPID, byAddress} {
		during := decode[report.Report](run(t, schedtax, "report", "--json", "-", "--since", stamp(began), "--until", stamp(ended), store))
		if len(during.Findings) == 0 || during.Findings[0].Rule != "chatty-channel" || !isPlanted(during.Findings[0].Line) {
			t.Errorf("the incident gave:\n%s", run(t, schedtax, "report", "--since", stamp(began), "--until", stamp(ended), store))
		}
		for _, calm := range []string{"--until=" + before, "--since=" + stamp(ended.Add(time.Second))} {
			if r := decode[report.Report](run(t, schedtax, "report", "--json", "-", calm, store)); r.CPUSeconds == nil || len(r.Findings) > 0 {
				t.Errorf("a calm stretch gave:\n%s", run(t, schedtax, "report", calm, store))
			}
		}
	}
	history := decode[report.History](run(t, schedtax, "history", "--json", "-", byPID))
	if again := run(t, "sh", "-c", schedtax+strings.TrimPrefix(history.Next, "schedtax")); !strings.Contains(again, "[chatty-channel]") {
		t.Errorf("%s gave:\n%s", history.Next, again)
	}
	if diff := run(t, schedtax, "diff", "--before", ".."+before, "--after", stamp(began)+".."+stamp(ended), byPID); !strings.Contains(diff, "chatty-channel") {
		t.Errorf("the diff is:\n%s", diff)
	}
}

func TestFiftyKillsHarmNeitherTheStoreNorTheTarget(t *testing.T) {
	needLive(t)
	target := start(t, incident, "-calm", "0s", "-waste", "10m", "-pause", "30ms")
	store := t.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		w := start(t, schedtax, "watch", "--listen", "0", "--store", store, "--interval", "1s", "--pid", pidOf(target))
		w.quiet = true
		// Most lives are short, and a few are long enough to store something.
		time.Sleep(time.Duration(random.ExpFloat64() * float64(1500*time.Millisecond)))
		w.end(syscall.SIGKILL)
		if w.ProcessState.Exited() {
			t.Fatalf("a watcher ended by itself: %s", w.logged())
		}
	}
	r := run(t, schedtax, "report", store)
	state := string(must(os.ReadFile("/proc/" + pidOf(target) + "/status")))
	if strings.Contains(r, "could not be read") || !regexp.MustCompile(`State:\s+[RS]`).MatchString(state) || target.logged() != "" {
		t.Errorf("the report is:\n%s\nand the target:\n%s", r, state)
	}
}

// This runs with the user and the capabilities of schedtax.service.
func TestAllFollowsProcessesWithTheLeastPrivileges(t *testing.T) {
	needLive(t)
	store := must(os.MkdirTemp("", "store"))
	defer os.RemoveAll(store)
	must(0, os.Chown(store, 65534, 65534))
	const capabilities = "-all,+perfmon,+sys_ptrace"
	address := freeAddress()
	w := start(t, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs", "--bounding-set="+capabilities,
		"--inh-caps="+capabilities, "--ambient-caps="+capabilities,
		schedtax, "watch", "--all", "--listen", address, "--store", store, "--interval", "1s", "--budget", "10")

	const name, secret = `<b>"odd`, "s3cr3t-argument"
	odd := copyAs(t, incident, name)
	for range 2 {
		target := start(t, "env", "TOKEN="+secret, odd, secret)
		await(t, "its start", func() bool {
			return strings.Contains(w.logged(), fmt.Sprintf("watching %s (pid %s)", name, pidOf(target)))
		})
		target.end(syscall.SIGKILL)
		await(t, "its end", func() bool { return strings.Contains(w.logged(), fmt.Sprintf("(pid %s) has ended", pidOf(target))) })
	}

	// The kernel runs a file whose section headers are nonsense.
	content := must(os.ReadFile(incident))
	const sectionCountAt = 60
	copy(content[sectionCountAt:], "\xf0\xf0")
	damaged := filepath.Join(t.TempDir(), "content")
	must(0, os.WriteFile(damaged, content, 0o755))
	start(t, copyAs(t, damaged, "damaged"))
	await(t, "a message", func() bool { return strings.Contains(w.logged(), `("damaged") has headers that are malformed`) })

	if page := fetch("http://" + address); strings.Contains(page, name) || strings.Count(page, "&lt;b&gt;&#34;odd") != 2 {
		t.Errorf("the index is:\n%s", page)
	}
	saved := run(t, "sh", "-c", `find "$0" -name '*.schedtax' -exec unzip -p {} \; ; cat "$0"/*/target.json`, store)
	if strings.Contains(saved, secret) || !strings.Contains(saved, `"origin": "watch"`) {
		t.Error("the store holds an argument or a variable, or nothing at all")
	}
}

func TestANamedProcessIsFollowedAcrossARestart(t *testing.T) {
	needLive(t)
	program := copyAs(t, incident, "restarting")
	bystander := start(t, program)
	first := start(t, program)
	w := start(t, schedtax, "watch", "--listen", "0", "--store", t.TempDir(), "--interval", "1s", "--pid", pidOf(first))
	await(t, "the watcher", func() bool { return strings.Contains(w.logged(), "serving") })
	time.Sleep(2 * time.Second)
	first.end(syscall.SIGKILL)
	second := start(t, program)
	await(t, "the restart", func() bool { return strings.Contains(w.logged(), "watching restarting (pid "+pidOf(second)+")") })
	if strings.Contains(w.logged(), "(pid "+pidOf(bystander)+")") {
		t.Error("a process that was already running was taken for the restart")
	}
}
