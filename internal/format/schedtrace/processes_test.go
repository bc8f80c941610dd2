package schedtrace

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/schedtax/schedtax/internal/seeded"
)

// A simulated process writes to a log that begins at time 0.
type simulated struct {
	prefix         string
	start, threads int
}

// simulate interleaves the processes' records as time would. Process i has i idle Ps, which shows whose a record was.
func simulate(rng *rand.Rand, processes []simulated, interval, jitter, rounds int) []string {
	type entry struct {
		at   int
		text string
	}
	var entries []entry
	for i, p := range processes {
		for ms := 0; p.start+ms < rounds*interval; ms += interval + rng.IntN(jitter+1) {
			if p.start+ms >= 0 {
				entries = append(entries, entry{p.start + ms, p.prefix + line(ms, 8, i%8, p.threads, 0, 0)})
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.at, b.at) })
	lines := make([]string, len(entries))
	for i, e := range entries {
		lines[i] = e.text
	}
	return lines
}

func inEitherOrder(rng *rand.Rand, lines []string) string {
	if rng.IntN(2) == 0 {
		slices.Reverse(lines)
	}
	return strings.Join(lines, "")
}

// split returns how many processes a log is read as, and whether any has the records of two.
func split(t *testing.T, log string) (count int, mixed, warned bool) {
	t.Helper()
	parsed, err := parse(strings.NewReader(log))
	if err != nil {
		t.Fatal(err)
	}
	processes := splitProcesses(parsed.records)
	for _, p := range processes {
		least, most := p.readings().extremes(idleProcs)
		mixed = mixed || least != most
	}
	_, warnings, _ := summarize(log)
	return len(processes), mixed, strings.Contains(strings.Join(warnings, "\n"), "may mix processes")
}

func TestProcessesOfDifferentAgesAreSeparated(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a second")
	}
	seeded.Run(t, 200, func(t *testing.T, rng *rand.Rand) {
		interval := []int{100, 250, 1000, 5000}[rng.IntN(4)]
		processes, start := make([]simulated, 2+rng.IntN(4)), rng.IntN(10*interval)
		for i := range processes {
			processes[i] = simulated{start: start, threads: 9}
			start -= 3*interval + rng.IntN(interval*[]int{3, 60, 3600}[rng.IntN(3)])
		}
		log := inEitherOrder(rng, simulate(rng, processes, interval, 10, 30+rng.IntN(60)))
		if count, mixed, warned := split(t, log); count != len(processes) || mixed || warned {
			t.Errorf("%+v every %d ms: %d processes, mixed %v, warned %v", processes, interval, count, mixed, warned)
		}
	})
}

func TestProcessesOfOneAgeAreSeparatedOrFlagged(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a second")
	}
	seeded.Run(t, 200, func(t *testing.T, rng *rand.Rand) {
		interval := []int{100, 250, 1000}[rng.IntN(3)]
		processes := make([]simulated, 2+rng.IntN(3))
		for i := range processes {
			processes[i] = simulated{start: rng.IntN(2 * interval), threads: 9 + rng.IntN(2)}
		}
		log := inEitherOrder(rng, simulate(rng, processes, interval, 10, 20+rng.IntN(100)))
		if count, mixed, warned := split(t, log); (mixed || count != len(processes)) && !warned {
			t.Errorf("%+v every %d ms: %d processes, mixed %v, warned %v", processes, interval, count, mixed, warned)
		}
	})
}

func TestOneProcessStaysOne(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a second")
	}
	seeded.Run(t, 300, func(t *testing.T, rng *rand.Rand) {
		interval, jitter := []int{1, 10, 50, 100, 1000}[rng.IntN(5)], []int{0, 10, 30, 100, 500}[rng.IntN(5)]
		lines := simulate(rng, []simulated{{start: -rng.IntN(2) * 50 * interval, threads: 9}}, interval, jitter, (10+rng.IntN(100))*(interval+jitter)/interval)
		lossy := rng.IntN(2) == 0
		lines = slices.DeleteFunc(lines, func(string) bool { return lossy && rng.IntN(8) == 0 })
		if count, _, warned := split(t, inEitherOrder(rng, lines)); count != 1 || warned {
			t.Errorf("every %d ms, up to %d late: %d processes, warned %v", interval, jitter, count, warned)
		}
	})
}

func TestPrefixesSeparateTwins(t *testing.T) {
	const count = 128
	for _, format := range []string{
		"[pod/api-%d/app] ",
		"api-7d-%d api ",
		"prod api-7d-%d api 2026-03-01T10:00:00.5Z ",
		"Mar 01 10:00:00 host%d api[1]: ",
		"2026-03-01T10:00:00+0000 10.0.0.%d api[1]: ",
		"Mar 01 10:00:00 api[%d]: ",
		`{"_PID":"1","_HOSTNAME":"host%d","MESSAGE":"`,
		`{"container_name":"api","pod_name":"api-%d","log":"`,
	} {
		processes := make([]simulated, count)
		for i := range processes {
			processes[i] = simulated{prefix: fmt.Sprintf(format, i), threads: 9}
		}
		lines := simulate(rand.New(rand.NewPCG(1, 0)), processes, 1000, 10, 4)
		for range 2 {
			if got, mixed, warned := split(t, strings.Join(lines, "")); got != count || mixed || warned {
				t.Errorf("%q: %d processes, mixed %v, warned %v", format, got, mixed, warned)
			}
			slices.Reverse(lines)
		}
	}
}

func TestTwinsDrawAWarning(t *testing.T) {
	var log strings.Builder
	for i := range 10 {
		log.WriteString(line(i*1003, 4, 0, 9, 0, 0) + line(i*1003, 4, 4, 9, 0, 0))
	}
	if count, _, warned := split(t, log.String()); count != 2 || !warned {
		t.Errorf("%d processes, warned %v", count, warned)
	}
}

func TestRestartsAreSeparated(t *testing.T) {
	var log strings.Builder
	for i, run := range []struct{ interval, records int }{{1000, 5}, {1000, 200}, {100, 30}, {1000, 8}} {
		for n := range run.records {
			log.WriteString(line(n*run.interval, 4, i, 9, 0, 0))
		}
	}
	if count, mixed, warned := split(t, log.String()); count != 4 || mixed || warned {
		t.Errorf("%d processes, mixed %v, warned %v", count, mixed, warned)
	}
}
