//go:build linux

// Procsload measures package procs in a program, against the default GOMAXPROCS and a fixed one.
// It adds the package through an overlay, so the program's tree is not changed.
//
//	go run ./procsload -dir ~/src/api -ready 127.0.0.1:8080 -light './load -rate 2000' -full ./load -- ARGS
//
// Each round starts the server once for each variant, in an order that rotates.
// The server gets the light load, and straight afterwards the full one. Both are
// shell commands that do a fixed amount of work, and print "p99=1.2ms" or
// "p99_ms=1.2". With no loads, the program runs to its end and prints that itself.
// In ARGS, {} stands for a new empty folder.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
)

var (
	dir    = flag.String("dir", ".", "the program's module")
	pkg    = flag.String("pkg", ".", "its main package, as a folder within that")
	source = flag.String("procs", "../procs", "the folder of package procs")
	ready  = flag.String("ready", "", "the `address` on which the server listens")
	light  = flag.String("light", "", "a paced load of four seconds or more")
	full   = flag.String("full", "", "a saturating load of about a second")
	rounds = flag.Int("rounds", 5, "how many times to run each variant")
	fixed  = flag.String("fixed", "1", "the fixed GOMAXPROCS to compare with, or \"\" for none")
	show   = flag.Bool("v", false, "print each run's figures and changes")
)

// A variant is one way to run the program.
type variant struct {
	name, env string
	runs      []figures
}

// figures holds what one run measured, by name.
type figures map[string]float64

func main() {
	flag.Parse()
	if err := measure(); err != nil {
		log.Fatal(err)
	}
}

func measure() error {
	temp, err := os.MkdirTemp("", "procsload")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	binary, err := build(temp)
	if err != nil {
		return err
	}
	variants := []*variant{{name: "default", env: "FOLLOW="}, {name: "procs", env: "FOLLOW=1"}}
	if *fixed != "" {
		variants = append(variants, &variant{name: "fixed " + *fixed, env: "GOMAXPROCS=" + *fixed})
	}
	for round := range *rounds {
		for i := range variants {
			v := variants[(round+i)%len(variants)]
			run, err := runOnce(binary, v.env, temp)
			if err != nil {
				return fmt.Errorf("%s: %w", v.name, err)
			}
			if *show {
				fmt.Printf("%s: %.3v\n", v.name, run)
			}
			v.runs = append(v.runs, run)
		}
	}
	for _, v := range variants {
		v.print(variants[0])
	}
	return nil
}

// print gives each figure's median, and the median and range of its ratio to the default's in the same round.
func (v *variant) print(base *variant) {
	fmt.Println(v.name)
	names := figures{}
	for _, run := range v.runs {
		maps.Copy(names, run)
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		var values, ratios []float64
		for i, run := range v.runs {
			if value, ok := run[name]; ok {
				values = append(values, value)
			}
			if against := base.runs[i][name]; against > 0 && v != base {
				ratios = append(ratios, run[name]/against)
			}
		}
		fmt.Printf("  %-28s %8.3f", name, median(values))
		if len(ratios) > 0 {
			fmt.Printf("  ratio %.2f (%.2f to %.2f)", median(ratios), slices.Min(ratios), slices.Max(ratios))
		}
		fmt.Println()
	}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
