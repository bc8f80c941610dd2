package schedpolicy

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestEditPlacesCode(t *testing.T) {
	const source = "package p\ntype g struct{ a int }\nfunc (g) run() {}\nfunc run() { old() }\n"
	for target, want := range map[string]string{
		"g":       "a int \nNEW\n}",
		"run":     "func run() {\nNEW\n old() }",
		endOfFile: "old() }\n\nNEW\n",
	} {
		got, err := edit{"proc.go", target, "NEW"}.apply([]byte(source))
		if err != nil || !strings.Contains(string(got), want) {
			t.Errorf("edit of %q gave %q, %v", target, got, err)
		}
	}
	_, err := edit{"proc.go", "gone", "NEW"}.apply([]byte(source))
	if err == nil || !strings.Contains(err.Error(), "runtime/proc.go declares no gone") {
		t.Errorf("edit of a missing function gave %v", err)
	}
}

func lastNumber(t *testing.T, output []byte, pattern string) int {
	t.Helper()
	matches := regexp.MustCompile(pattern).FindAllSubmatch(output, -1)
	if matches == nil {
		t.Fatalf("no %s in\n%s", pattern, output)
	}
	n, _ := strconv.Atoi(string(matches[len(matches)-1][1]))
	return n
}

func TestPoliciesChangeTheScheduler(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles the runtime three times")
	}
	for _, policy := range All {
		t.Run(policy.Name, func(t *testing.T) {
			program, err := policy.Build(t.Context(), "./testdata/probe", t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			// A preemption at the wrong instant reorders the queues, hence the retries.
			var output []byte
			for range 5 {
				cmd := exec.Command(program)
				cmd.Env = append(os.Environ(), "GOMAXPROCS=1", "GODEBUG=schedtrace=100000")
				output, _ = cmd.CombinedOutput() // it ends in a panic
				if observedPolicy(t, output) == policy.Name {
					break
				}
			}
			if got := observedPolicy(t, output); got != policy.Name {
				t.Errorf("the scheduler behaves like %s:\n%s", got, output)
			}
			switches := lastNumber(t, output, `probe: \d+ (\d+)`)
			migrations := lastNumber(t, output, `probe: \d+ \d+ (\d+)`)
			if switches < 1000 || migrations > switches/10 {
				t.Errorf("1,000 hand-offs on one P counted %d switches and %d migrations", switches, migrations)
			}
		})
	}
}

func observedPolicy(t *testing.T, output []byte) string {
	switch {
	case lastNumber(t, output, `runqueue=(\d+)`) >= 100:
		return "global"
	case lastNumber(t, output, `probe: (\d+)`) == 0:
		return "stealing"
	default:
		return "runnext"
	}
}
