package runner

import (
	"slices"
	"strings"
	"testing"
)

func TestInterleaveComparesWithinARound(t *testing.T) {
	seconds := []float64{2, 1, 1.5, 8, 4, 6, 4, 4, 1}
	order := ""
	cpu, savings, err := interleave(3, []string{"a"}, [][]string{{"b"}, {"c"}}, func(command []string) (outcome, error) {
		order += command[0]
		return outcome{"checksum", seconds[len(order)-1]}, nil
	})
	if err != nil || order != "abcabcabc" || cpu != 4 || !slices.Equal(savings, []float64{0.5, 0.25}) {
		t.Errorf("ran %s: cpu %v, savings %v, error %v", order, cpu, savings, err)
	}
}

func TestInterleaveRefusesAFixThatChangesTheResult(t *testing.T) {
	_, _, err := interleave(1, []string{"a"}, [][]string{{"b"}}, func(command []string) (outcome, error) {
		return outcome{command[0], 1}, nil
	})
	if err == nil || !strings.Contains(err.Error(), `from "a" to "b"`) {
		t.Errorf("error = %v", err)
	}
}
