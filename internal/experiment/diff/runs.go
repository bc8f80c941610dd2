package diff

import (
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/schedtax/schedtax/internal/experiment/stats"
	"github.com/schedtax/schedtax/internal/report"
)

// Runs are the reports of one side. There is at least one.
type Runs struct {
	Name    string
	Reports []*report.Report
	// Warnings are about the files that were read.
	Warnings []string
}

// A measure reads one figure from a report, if it has it.
type measure func(*report.Report) (float64, bool)

func (s Runs) values(read measure) (values []float64) {
	for _, r := range s.Reports {
		if value, ok := read(r); ok {
			values = append(values, value)
		}
	}
	return values
}

func (s Runs) any(is func(*report.Report) bool) bool { return slices.ContainsFunc(s.Reports, is) }

// samples counts the CPU samples of all the runs, as at least one.
func (s Runs) samples() float64 {
	var n int64
	for _, r := range s.Reports {
		if r.Profile != nil {
			n += r.Profile.Samples
		}
	}
	return float64(max(n, 1))
}

func (s Runs) describe() report.DiffSide {
	side := report.DiffSide{Name: s.Name, Runs: len(s.Reports)}
	for _, r := range s.Reports {
		side.Doubt = r.Doubt()
		if side.Doubt != "" {
			break
		}
	}
	return side
}

// cpuSeconds scales what attach profiled up to the whole capture, since it rests more on a busier service.
func cpuSeconds(r *report.Report) (float64, bool) {
	if r.CPUSeconds == nil {
		return 0, false
	}
	cpu := *r.CPUSeconds
	if wall := r.Program.WallSeconds; wall > 0 {
		cpu *= wall / r.CPUSpan()
	}
	return cpu, cpu > 0
}

func wallSeconds(r *report.Report) (float64, bool) {
	return r.Program.WallSeconds, r.Program.WallSeconds > 0
}

func cpuRate(r *report.Report) (float64, bool) {
	cpu, hasCPU := cpuSeconds(r)
	wall, hasWall := wallSeconds(r)
	return cpu / wall, hasCPU && hasWall
}

func taxShare(r *report.Report) (float64, bool) {
	if r.Tax == nil {
		return 0, false
	}
	return r.Tax.Share, true
}

func workSeconds(r *report.Report) (float64, bool) {
	cpu, ok := cpuSeconds(r)
	if !ok || r.Tax == nil {
		return 0, false
	}
	return cpu * r.Tax.WorkShare, true
}

// cpuPerOp does not divide CPU by iterations, since go test leaves its trial
// runs out of that count. Several benchmarks give their geometric mean.
func cpuPerOp(r *report.Report) (float64, bool) {
	rate, ok := cpuRate(r)
	times := benchmarkTimes(r)
	var logSum float64
	for _, name := range slices.Sorted(maps.Keys(times)) {
		logSum += math.Log(stats.Median(times[name]))
	}
	return rate * math.Exp(logSum/float64(len(times))), ok && len(times) > 0
}

var procsSuffix = regexp.MustCompile(`-\d+$`)

// benchmarkTimes returns the ns/op of each benchmark's repeats, by its name
// without the GOMAXPROCS that go test adds to it.
func benchmarkTimes(r *report.Report) map[string][]float64 {
	times := map[string][]float64{}
	for _, b := range r.Program.Benchmarks {
		name := b.Name
		if r.Program.GOMAXPROCS != 1 {
			name = procsSuffix.ReplaceAllString(name, "")
		}
		if b.NsPerOp > 0 {
			times[name] = append(times[name], b.NsPerOp)
		}
	}
	return times
}

func benchmarkNames(r *report.Report) []string { return slices.Sorted(maps.Keys(benchmarkTimes(r))) }
