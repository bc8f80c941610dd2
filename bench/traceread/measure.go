package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"text/tabwriter"

	"golang.org/x/exp/trace"
)

const subject = "schedtax report"

// A reader is one program on one trace, and what each round cost.
type reader struct {
	name, trace string
	command     []string
	cpu, memory []float64 // seconds and megabytes
}

func (r *reader) measure() error {
	cmd := exec.Command(r.command[0], r.command[1:]...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%.500s", cmd, err, out)
	}
	state := cmd.ProcessState
	r.cpu = append(r.cpu, (state.UserTime() + state.SystemTime()).Seconds())
	r.memory = append(r.memory, peakBytes(state)/1e6)
	return nil
}

func printTable(w io.Writer, readers []*reader) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "trace MB\treader\tCPU s\tpeak MB\tCPU / schedtax\tmemory / schedtax")
	var base *reader
	for _, r := range readers {
		if r.name == subject {
			base = r
		}
		info, err := os.Stat(r.trace)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%d\t%s\t%.2f\t%.0f\t%.2f\t%.2f\n", info.Size()/1e6, r.name,
			median(r.cpu), median(r.memory), medianRatio(r.cpu, base.cpu), medianRatio(r.memory, base.memory))
	}
	return table.Flush()
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// medianRatio compares within each round, since the machine's speed drifts between them.
func medianRatio(values, base []float64) float64 {
	ratios := make([]float64, len(values))
	for i := range values {
		ratios[i] = values[i] / base[i]
	}
	return median(ratios)
}

// bareLoop is the floor: it decodes every event and does nothing with it.
func bareLoop(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	events, err := trace.NewReader(bufio.NewReader(file))
	for err == nil {
		_, err = events.ReadEvent()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
