package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/schedtax/schedtax/internal/source"
)

// spinsIn reports whether a function, which begins on line 1, gets a finding or a lead of busy-loop.
func spinsIn(function string, build func(*scene)) bool {
	lines := map[int]string{}
	for i, text := range strings.Split(function, "\n") {
		lines[i+1] = text
	}
	s := subjectOf(build)
	s.Source = source.NewFinder(s.Owners, nil, map[string]map[int]string{"/app/main.go": lines})
	return slices.ContainsFunc(Diagnose(s, All()), func(f *Finding) bool { return f.Rule == "busy-loop" })
}

func TestALoopThatWorksInItsConditionsIsNotSpinning(t *testing.T) {
	for _, statement := range []string{
		"if err := next(); err != nil { return }",
		"if next() != nil { return }",
		"item := next(); if item == nil { return }",
	} {
		function := "func run() {\n\tfor {\n\t\tselect { case <-stop: return; default: }\n\t\t" + statement + "\n\t}\n}"
		if spinsIn(function, func(s *scene) { s.CPU(8, ".selectnbrecv main.run:3").CPU(92, "main.next:50 main.run:4") }) {
			t.Errorf("%s: a check for cancellation is taken for spinning", statement)
		}
		if !spinsIn(function, func(s *scene) { s.CPU(70, ".selectnbrecv main.run:3").CPU(30, "main.next:50 main.run:4") }) {
			t.Errorf("%s: a loop of cheap checks is not found", statement)
		}
	}
}

func TestWorkThatOnlySomePassesDoLeavesALoopSpinning(t *testing.T) {
	const function = `func run() {
	for {
		select {
		case job := <-jobs:
			if err := do(job); err != nil { return }
		default:
		}
	}
}`
	if !spinsIn(function, func(s *scene) { s.CPU(15, ".selectnbrecv main.run:4").CPU(85, "main.do:50 main.run:5") }) {
		t.Error("the spinning is not found")
	}
}
