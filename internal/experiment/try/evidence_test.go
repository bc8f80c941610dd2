package try

import (
	"slices"
	"testing"

	"github.com/schedtax/schedtax/internal/experiment/counts"
	"github.com/schedtax/schedtax/internal/experiment/output"
)

func TestWeighingEvidence(t *testing.T) {
	same := &counts.Comparison{Agreeing: 9}
	fewer := &counts.Comparison{Agreeing: 9, Differing: 2, Difference: "fewer"}
	diverted := &counts.Comparison{Agreeing: 9, Differing: 2, Difference: "fewer", Diversion: "diverted"}
	cutShort := &counts.Comparison{Agreeing: 9, LessBulk: true}
	cases := []struct {
		name     string
		evidence evidence
		want     string
	}{
		{"a silent program", evidence{}, "doubt"},
		{"a silent program that runs the same code", evidence{counts: same}, "shown"},
		{"a patch that skips work and prints a total", evidence{output: output.Slight, counts: fewer}, "doubt"},
		{"a patch that skips work and gets the checksum", evidence{output: output.Substantial, counts: fewer}, "caution"},
		{"a server that fails its requests", evidence{server: true, output: output.Slight, counts: diverted}, "breaks"},
		{"a rewrite that makes it fail them", evidence{server: true, derived: true, counts: diverted}, "breaks"},
		{"another server's binary", evidence{server: true, output: output.Slight}, "doubt"},
		{"a setting on a binary", evidence{server: true, settings: true, output: output.Slight}, "shown"},
		{"a setting that changes timing", evidence{server: true, settings: true, counts: diverted}, "shown"},
		{"a setting under a load of fixed length", evidence{server: true, settings: true, counts: cutShort}, "doubt"},
		{"polling less often", evidence{server: true, derived: true, retimes: true, counts: fewer}, "shown"},
	}
	for _, c := range cases {
		got := "shown"
		switch finding := c.evidence.weigh(); {
		case finding.breaks != "":
			got = "breaks"
		case finding.doubt != "":
			got = "doubt"
		case finding.caution != "":
			got = "caution"
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestTestArgs(t *testing.T) {
	_, got := testArgs([]string{"--bench", "Parse", "-count=2", "-size", "9", "-args", "-v"})
	if want := []string{"-test.run=^$", "-test.bench", "Parse", "-test.count=2", "-size", "9", "-v"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestKeepsDeclarations(t *testing.T) {
	const before = "package p\n\nfunc F(n int) chan int { return nil }\n"
	for after, want := range map[string]bool{
		"package p\nimport \"os\"\n// F is new.\nfunc F(n int) chan int { os.Exit(n) }\nfunc g() {}\n": true,
		"package p\nfunc F(n int) chan []int { return nil }\n":                                         false,
		"": false,
	} {
		if got := keepsDeclarations([]byte(before), []byte(after)); got != want {
			t.Errorf("%q: got %v", after, got)
		}
	}
}
