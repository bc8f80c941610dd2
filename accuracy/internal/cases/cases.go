// Package cases reads and writes what is known about the benchmark's programs.
package cases

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	listFile   = "cases.json"
	firstMark  = "// CULPRIT"
	secondMark = "// CULPRIT 2"
)

// A Case is one program, and one entry of a cases.json. A name that ends in
// "-light" stands for the program of the shorter name, run with that flag.
type Case struct {
	Name       string   `json:"name"`
	Batch      string   `json:"batch"`
	Rules      []string `json:"rules"` // any of them fits; none for a healthy program
	CPUSeconds float64  `json:"cpu_seconds"`
	Saving     float64  `json:"saving"`              // the share of CPU that mending every fault saves
	Inside     string   `json:"inside,omitempty"`    // the package or module in which the waste happens
	Resembles  string   `json:"resembles,omitempty"` // the rule that a healthy program might trip
	Paced      bool     `json:"paced,omitempty"`
	Second     *Second  `json:"second,omitempty"`
	// FixedModfile, relative to the program, selects a dependency's later
	// release. Building with it takes the place of -fixed.
	FixedModfile string `json:"fixed_modfile,omitempty"`

	Dir    string  `json:"-"`
	Faults []Fault `json:"-"`
}

// Second describes the smaller of two independent faults.
type Second struct {
	Rules  []string `json:"rules"`
	Saving float64  `json:"saving"` // of mending this fault alone
}

// A Fault holds the answers that count as right for one cause of waste.
type Fault struct {
	Rules []string
	Lines []int // in main.go
}

// HasNoLine reports whether a rule is about a setting of the whole process, so that naming the rule is enough.
func HasNoLine(rule string) bool { return rule == "excess-procs" || rule == "frequent-gc" }

// Healthy reports whether the program should draw no finding.
func (c Case) Healthy() bool { return len(c.Rules) == 0 }

// Program returns the name of the program's folder.
func (c Case) Program() string { return strings.TrimSuffix(c.Name, "-light") }

// Args returns the program's own arguments.
func (c Case) Args() []string {
	if c.Name != c.Program() {
		return []string{"-light"}
	}
	return nil
}

// Load reads a folder's cases.json, and the marks in each program's source.
func Load(folder string) ([]Case, error) {
	path := filepath.Join(folder, listFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var all []Case
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // Record would drop them
	if err := decoder.Decode(&all); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i := range all {
		all[i].Dir = filepath.Join(folder, all[i].Program())
		if err := all[i].readFaults(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (c *Case) readFaults() error {
	path := filepath.Join(c.Dir, "main.go")
	source, err := os.ReadFile(path)
	if err != nil || c.Healthy() {
		return err
	}
	c.Faults = []Fault{{c.Rules, markedLines(source, firstMark)}}
	if c.Second != nil {
		c.Faults = append(c.Faults, Fault{c.Second.Rules, markedLines(source, secondMark)})
	}
	for i, fault := range c.Faults {
		if len(fault.Lines) == 0 && !slices.ContainsFunc(fault.Rules, HasNoLine) {
			return fmt.Errorf("%s: no line ends in %q", path, []string{firstMark, secondMark}[i])
		}
	}
	return nil
}

func markedLines(source []byte, mark string) []int {
	var lines []int
	for i, text := range strings.Split(string(source), "\n") {
		if strings.HasSuffix(strings.TrimSpace(text), mark) {
			lines = append(lines, i+1)
		}
	}
	return lines
}

// Record replaces the case's entry in the cases.json that it came from.
func Record(c Case) error {
	folder := filepath.Dir(c.Dir)
	all, err := Load(folder)
	if err != nil {
		return err
	}
	entries := make([]string, len(all))
	for i, entry := range all {
		if entry.Name == c.Name {
			entry = c
		}
		text, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		entries[i] = "  " + string(text)
	}
	return os.WriteFile(filepath.Join(folder, listFile), []byte("[\n"+strings.Join(entries, ",\n")+"\n]\n"), 0o644)
}

// Select keeps the cases of a batch that have one of the names. An empty batch,
// or no names, matches all.
func Select(all []Case, batch string, names []string) ([]Case, error) {
	for _, name := range names {
		if !slices.ContainsFunc(all, func(c Case) bool { return c.Name == name }) {
			return nil, fmt.Errorf("no program is named %q: see %s", name, listFile)
		}
	}
	kept := slices.DeleteFunc(slices.Clone(all), func(c Case) bool {
		return batch != "" && c.Batch != batch || len(names) > 0 && !slices.Contains(names, c.Name)
	})
	if len(kept) == 0 {
		return nil, fmt.Errorf("no selected program is in batch %q: see %s", batch, listFile)
	}
	return kept, nil
}
