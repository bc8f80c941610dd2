// Package timing writes and reads the line of figures that each example prints
// on stderr:
//
//	timings: wall_s=1.25 cpu_s=2.31 records=20000263
package timing

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const prefix = "timings:"

// Names of the figures that every report has.
const (
	Wall = "wall_s"
	CPU  = "cpu_s"
)

// Figures maps a name, which ends in its unit and has no spaces, to a value.
type Figures map[string]float64

// A Stopwatch measures wall time, and the CPU time of this process without its
// children.
type Stopwatch struct {
	wall time.Time
	cpu  time.Duration
}

// Start returns a running stopwatch.
func Start() Stopwatch {
	return Stopwatch{wall: time.Now(), cpu: processCPU()}
}

// Elapsed returns the wall and CPU time since Start.
func (s Stopwatch) Elapsed() (wall, cpu time.Duration) {
	return time.Since(s.wall), processCPU() - s.cpu
}

// Report prints the time since Start, then the extra figures, on one line.
func (s Stopwatch) Report(w io.Writer, extra Figures) {
	wall, cpu := s.Elapsed()
	line := fmt.Sprintf("%s %s=%.4f %s=%.4f", prefix, Wall, wall.Seconds(), CPU, cpu.Seconds())
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		rounded := math.Round(extra[name]*1e4) / 1e4
		line += " " + name + "=" + strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	fmt.Fprintln(w, line)
}

// Parse returns the figures of the last report in a program's stderr.
func Parse(stderr string) (Figures, error) {
	var report string
	for line := range strings.Lines(stderr) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			report = rest
		}
	}
	if report == "" {
		return nil, errors.New("the program printed no timings")
	}
	figures := Figures{}
	for _, field := range strings.Fields(report) {
		name, text, _ := strings.Cut(field, "=")
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, fmt.Errorf("timing %q is not name=number", field)
		}
		figures[name] = value
	}
	return figures, nil
}
