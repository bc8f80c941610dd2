// Package overhead measures what `schedtax run` costs the program that it captures.
package overhead

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

var (
	otherDir  = flag.String("dir", "", "measure the main package in this folder, instead of calc and shade")
	otherLoad = flag.String("load", "", "with -dir, the program is a server, and this shell command loads it")
	ready     = flag.String("ready", "", "with -load, the address on which the server listens")
)

// BenchmarkCapture runs a program alone and captured, in pairs whose order
// alternates. It reports the median ratio of their CPU times with its
// quartiles, and the longest wait from the program's last output to the end of
// the report. calc hands every token over a channel and shade starts a
// goroutine for every pixel, so both are as hard on the tracer as a program can be.
func BenchmarkCapture(b *testing.B) {
	schedtax := build(b, "../../cmd/schedtax")
	dirs := []string{"./testdata/calc", "./testdata/shade"}
	if *otherDir != "" {
		dirs = []string{*otherDir}
	}
	for _, dir := range dirs {
		b.Run(filepath.Base(dir), func(b *testing.B) {
			program := build(b, dir)
			var ratios []float64
			var longest time.Duration
			for b.Loop() {
				var alone float64
				aloneFirst := len(ratios)%2 == 0
				if aloneFirst {
					alone = runAlone(b, program)
				}
				captured, delay := runCaptured(b, schedtax, dir)
				if !aloneFirst {
					alone = runAlone(b, program)
				}
				ratios = append(ratios, captured/alone)
				longest = max(longest, delay)
			}
			b.Logf("ratios: %.3f", ratios)
			slices.Sort(ratios)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(quantile(ratios, 0.5), "cpu-ratio")
			b.ReportMetric(quantile(ratios, 0.25), "cpu-ratio-q1")
			b.ReportMetric(quantile(ratios, 0.75), "cpu-ratio-q3")
			b.ReportMetric(longest.Seconds(), "max-report-delay-s")
		})
	}
}

func quantile(sorted []float64, q float64) float64 {
	position := q * float64(len(sorted)-1)
	below := int(position)
	above := min(below+1, len(sorted)-1)
	return sorted[below] + (sorted[above]-sorted[below])*(position-float64(below))
}

func build(b *testing.B, dir string) string {
	binary := filepath.Join(b.TempDir(), filepath.Base(dir)+".exe") // Windows needs the ending
	cmd := exec.Command("go", "build", "-o", binary, ".")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return binary
}

func runAlone(b *testing.B, program string) (cpuSeconds float64) {
	cmd := exec.Command(program)
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	if *otherLoad != "" {
		// The load must wait for the server by itself.
		err := exec.Command("sh", "-c", *otherLoad).Run()
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait() // the interrupt may be what ends it
		if err != nil {
			b.Fatal(err)
		}
	} else if err := cmd.Wait(); err != nil {
		b.Fatal(err)
	}
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
}

// lastWrite keeps the time of the program's last output, which is its last act.
type lastWrite struct{ at time.Time }

func (w *lastWrite) Write(p []byte) (int, error) {
	w.at = time.Now()
	return len(p), nil
}

func runCaptured(b *testing.B, schedtax, dir string) (cpuSeconds float64, delay time.Duration) {
	file := filepath.Join(b.TempDir(), "report.json")
	output := lastWrite{at: time.Now()}
	cmd := exec.Command(schedtax, "run", "--json", file, dir)
	if *otherLoad != "" {
		cmd.Args = append(cmd.Args, "--load", *otherLoad, "--ready", *ready)
	}
	cmd.Stdout = &output
	if err := cmd.Run(); err != nil {
		b.Fatal(err)
	}
	delay = time.Since(output.at)

	var report struct {
		CPUSeconds float64 `json:"cpu_seconds"`
	}
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &report)
	}
	if err != nil {
		b.Fatal(err)
	}
	return report.CPUSeconds, delay
}
