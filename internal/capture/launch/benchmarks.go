package launch

import (
	"bytes"
	"regexp"
	"strconv"

	"github.com/schedtax/schedtax/internal/capture"
)

var benchmarkLine = regexp.MustCompile(`^(Benchmark\S*)\s+(\d+)\s+([\d.]+) ns/op`)

const maxBenchmarkLine = 4096

// A benchmarkScanner picks the results out of go test's output as it passes.
type benchmarkScanner struct {
	line    []byte
	results []capture.Benchmark
}

func (s *benchmarkScanner) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		s.line = append(s.line, piece[:min(len(piece), maxBenchmarkLine-len(s.line))]...)
		if piece[len(piece)-1] != '\n' {
			continue
		}
		if m := benchmarkLine.FindSubmatch(s.line); m != nil {
			iterations, _ := strconv.ParseInt(string(m[2]), 10, 64)
			nsPerOp, _ := strconv.ParseFloat(string(m[3]), 64)
			s.results = append(s.results, capture.Benchmark{Name: string(m[1]), Iterations: iterations, NsPerOp: nsPerOp})
		}
		s.line = s.line[:0]
	}
	return len(p), nil
}
