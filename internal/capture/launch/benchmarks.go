package launch

import (
	"bytes"

	"golang.org/x/perf/benchfmt"

	"github.com/schedtax/schedtax/internal/capture"
)

// maxBenchmarkLine bounds the memory that a test which prints no newline can take.
const maxBenchmarkLine = 4096

// A BenchmarkScanner picks the results out of go test's output as it passes.
type BenchmarkScanner struct {
	Results []capture.Benchmark
	line    []byte
}

// Write takes the next part of the output. It never fails.
func (s *BenchmarkScanner) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		room := maxBenchmarkLine - len(s.line)
		s.line = append(s.line, piece[:min(len(piece), room)]...)
		if piece[len(piece)-1] == '\n' {
			s.parseLine()
			s.line = s.line[:0]
		}
	}
	return len(p), nil
}

func (s *BenchmarkScanner) parseLine() {
	if !bytes.HasPrefix(s.line, []byte("Benchmark")) {
		return
	}
	reader := benchfmt.NewReader(bytes.NewReader(s.line), "")
	if !reader.Scan() {
		return
	}
	result, ok := reader.Result().(*benchfmt.Result)
	if !ok {
		return
	}
	for _, value := range result.Values {
		if value.OrigUnit == "ns/op" {
			s.Results = append(s.Results, capture.Benchmark{
				Name:       "Benchmark" + result.Name.String(),
				Iterations: int64(result.Iters),
				NsPerOp:    value.OrigValue,
			})
		}
	}
}
