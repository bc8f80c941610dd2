// Command score grades a schedtax binary on the delay benchmark. Run it in accuracy/delay:
//
//	go run ./score [-traces] [-cgroup DIR] SCHEDTAX [NAME...]
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

type program struct {
	// rule is empty for a look-alike.
	name, rule string
	// quota is in CPUs.
	quota float64
}

var programs = []program{
	{"reindex", "long-runner", 0}, {"archive", "long-runner", 0}, {"progress", "", 0},
	{"broadcast", "wake-burst", 0}, {"leases", "wake-burst", 0}, {"sleepers", "", 0},
	{"watchdog", "stop-the-world", 0}, {"heapdump", "stop-the-world", 0}, {"memstats", "", 0},
	{"trim", "gc-pressure", 0}, {"importer", "gc-pressure", 0}, {"litter", "", 0},
	{"snapshot", "slow-holder", 0}, {"buffers", "slow-holder", 0}, {"ledger", "slow-holder", 0}, {"mailbox", "", 0},
	{"limited", "cpu-throttling", 0.5}, {"sidecar", "cpu-throttling", 0.5}, {"neighbours", "cpu-throttling", 0}, {"roomy", "", 1},
	{"flood", "overload", 0}, {"surge", "overload", 0}, {"busy", "", 0},

	// These were written after the rules.
	{"reports", "long-runner", 0}, {"backup", "long-runner", 0}, {"polite", "", 0},
	{"reload", "wake-burst", 0}, {"chat", "wake-burst", 0}, {"debugpage", "stop-the-world", 0},
	{"sweeper", "gc-pressure", 0}, {"decoder", "gc-pressure", 0},
	{"misses", "slow-holder", 0}, {"rebuild", "slow-holder", 0}, {"logsink", "slow-holder", 0}, {"gate", "slow-holder", 0}, {"once", "slow-holder", 0},
	{"shutdown", "", 0}, {"proxy", "", 0}, {"commits", "", 0},

	// In these, the line at which requests wait is not the one to blame.
	{"wholefile", "stop-the-world", 0}, {"pieces", "", 0},
	{"recompute", "long-runner", 0}, {"nudge", "", 0},
	{"chain", "slow-holder", 0}, {"nested", "", 0},
	{"crowded", "wake-burst", 0}, {"limiter", "", 0},
}

var (
	traces = flag.Bool("traces", false, "grade schedtax report on each program's own trace, in place of schedtax run")
	cgroup = flag.String("cgroup", "", "a cgroup with the cpu controller, in which to make a child with a quota; without it those programs are skipped")
	length = flag.Duration("for", 4*time.Second, "how long each program offers requests")
	keep   = flag.String("keep", "", "keep the captures and traces in this folder")
)

type finding struct {
	Rule, Source string
	Line         int
	Delay        delay
}

type delay struct {
	P99 float64 `json:"p99_seconds"`
	Max float64 `json:"max_seconds"`
}

func main() {
	if flag.Parse(); flag.NArg() == 0 {
		log.Fatal("usage: score [flags] SCHEDTAX [NAME...]")
	}
	dir := *keep
	if dir == "" {
		dir = work.Must(os.MkdirTemp("", "delay"))
		defer os.RemoveAll(dir)
	}
	// Building first keeps the compiler's work out of the quota.
	binary := filepath.Join(dir, "programs.exe")
	build := exec.Command(flag.Arg(0), "run", "./programs", "--", "-for", "1ms", "spin")
	if *traces {
		build = exec.Command("go", "build", "-o", binary, "./programs")
	}
	if out, err := build.CombinedOutput(); err != nil {
		log.Panicf("%v: %s", err, out)
	}
	var ran, right, sized, faulty int
	for _, p := range programs {
		if flag.NArg() > 1 && !slices.Contains(flag.Args()[1:], p.name) || p.quota > 0 && *cgroup == "" {
			continue
		}
		findings, own, err := p.run(flag.Arg(0), binary, filepath.Join(dir, p.name))
		if err != nil {
			fmt.Printf("%-11s %v\n", p.name, err)
		}
		isRight, isSized := p.grade(findings, own)
		count := func(total *int, yes bool) {
			if yes && err == nil {
				*total++
			}
		}
		count(&right, isRight)
		count(&sized, isSized)
		count(&faulty, p.rule != "")
		ran++
		fmt.Printf("%-11s right=%-5t sized=%-5t own p99 %.0f max %.0f ms", p.name, isRight, isSized, 1e3*own.P99, 1e3*own.Max)
		for _, f := range findings {
			fmt.Printf("; %s:%d p99 %.0f max %.0f", f.Rule, f.Line, 1e3*f.Delay.P99, 1e3*f.Delay.Max)
		}
		fmt.Println()
	}
	fmt.Printf("%d of %d right; %d of %d delays within a factor of two\n", right, ran, sized, faulty)
}

// grade judges the first finding. A stall too rare to show in the p99 is sized by the longest delay.
func (p program) grade(findings []finding, own delay) (right, sized bool) {
	if len(findings) == 0 || p.rule == "" {
		return len(findings) == 0 && p.rule == "", false
	}
	f := findings[0]
	lineless := p.rule == "cpu-throttling" || p.rule == "overload"
	right = f.Rule == p.rule && (lineless || strings.HasSuffix(f.Source, "// CULPRIT "+p.name))
	// Each program has one cause, so a second lock is a consequence that was taken for another.
	if len(findings) > 1 && findings[1].Rule == "slow-holder" && p.rule == "slow-holder" {
		right = false
	}
	said, measured := f.Delay.P99, own.P99
	if own.P99 < 0.01 {
		said, measured = f.Delay.Max, own.Max
	}
	return right, right && said <= 2*measured && measured <= 2*said
}

func (p program) run(schedtax, binary, base string) (findings []finding, own delay, err error) {
	command := []string{schedtax, "run", "--json", base + ".json", "--save", base + ".schedtax", "./programs", "--", "-for", length.String(), p.name}
	if *traces {
		command = []string{binary, "-trace", base + ".trace", "-for", length.String(), p.name}
	}
	if p.quota > 0 {
		group, err := limit(p.quota)
		defer os.Remove(group)
		if err != nil {
			return nil, own, err
		}
		command = append([]string{"sh", "-c", `echo $$ > "$0/cgroup.procs" && exec "$@"`, group}, command...)
	}
	cmd := exec.Command(command[0], command[1:]...)
	if p.quota > 0 {
		cmd.Env = append(os.Environ(), "CLIENT_CGROUP_PROCS="+filepath.Join(*cgroup, "cgroup.procs"))
	}
	out, err := cmd.CombinedOutput()
	if _, figures, ok := strings.Cut(string(out), "p99_seconds="); ok {
		_, _ = fmt.Sscanf(figures, "%f max_seconds=%f", &own.P99, &own.Max)
	}
	if err == nil && *traces {
		out, err = exec.Command(schedtax, "report", "--json", base+".json", base+".trace").CombinedOutput()
	}
	if err != nil {
		return nil, own, fmt.Errorf("%w: %s", err, out)
	}
	var report struct{ Latency struct{ Findings []finding } }
	err = json.Unmarshal(work.Must(os.ReadFile(base+".json")), &report)
	return report.Latency.Findings, own, err
}

// limit makes a cgroup of version 1 or 2, with a quota of so many CPUs.
func limit(cpus float64) (group string, err error) {
	if group, err = os.MkdirTemp(*cgroup, "schedtax-delay"); err != nil {
		return "", err
	}
	const period = 100_000 // microseconds, the kernel's default
	name := filepath.Join(group, "cpu.max")
	if _, err := os.Stat(name); err != nil {
		name = filepath.Join(group, "cpu.cfs_quota_us")
	}
	return group, os.WriteFile(name, []byte(strconv.Itoa(int(cpus*period))), 0)
}
