//go:build linux

// Command apps is schedtax's main benchmark. It runs schedtax try on well-known applications, measures each
// recommendation again by itself, and prints the table in Markdown. Run it in the accuracy folder:
//
//	go run ./apps [-work DIR] [NAME...]
//
// It downloads the applications as modules. All of their addresses are on loopback, and fixed.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

var (
	workDir  = flag.String("work", "", "keep the checkouts, inputs and results in this `folder`, and reuse the first two")
	schedtax = flag.String("schedtax", "", "use this `binary` instead of building the checkout")
	pairs    = flag.Int("pairs", 7, "measure each recommendation again over `n` pairs of runs")
	budget   = flag.String("budget", "", "pass this --budget to try, in place of its default")
	prepare  = flag.Bool("prepare", false, "only download and build the applications")
)

func main() {
	flag.Parse()
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(workloads, func(w workload) bool { return w.name == name }) {
			log.Fatalf("no workload is named %q; see workloads.go", name)
		}
	}
	if *workDir == "" {
		*workDir = work.Must(os.MkdirTemp("", "apps"))
		defer os.RemoveAll(*workDir)
	}
	*workDir = work.Must(filepath.Abs(*workDir))
	work.Check(buildTools())
	fmt.Println("| Application and load | `try` recommends | It measured | Measured again | Time to the answer |\n|---|---|---|---|--:|")
	for _, w := range workloads {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), w.name) {
			continue
		}
		row, err := w.score()
		if err != nil {
			log.Printf("%s: %v", w.name, err)
			row = "failed | | | "
		}
		fmt.Printf("| %s | %s |\n", w.title, row)
	}
}

// score returns the cells of a workload's row, after the first.
func (w workload) score() (string, error) {
	if err := w.checkOut(); err != nil {
		return "", err
	}
	original, err := w.build("original")
	if err != nil || *prepare {
		return "built | | | ", err
	}
	answer, err := w.try()
	if err != nil {
		return "", err
	}
	best := answer.recommendation()
	if best == nil {
		return fmt.Sprintf("nothing | | | %.0f s", answer.took.Seconds()), nil
	}
	again, err := w.measureAgain(original, best)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s | %s | %s | %.0f s", best.Change, best.claim(), again, answer.took.Seconds()), nil
}
