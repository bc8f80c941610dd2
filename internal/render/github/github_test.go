package github

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/schedtax/schedtax/internal/report"
)

func TestWrite(t *testing.T) {
	root := t.TempDir()
	r := &report.Report{Findings: []report.Finding{
		{Rule: "polling", Location: report.Location{File: filepath.Join(root, "a,b", "x.go"), Line: 7}, Headline: "wakes\n::error::text", Remedy: "block", Saving: &report.Saving{Share: 0.5}},
		{Rule: "polling", Location: report.Location{File: "lib@v1/y.go", Display: "lib/y.go", Line: 3}, Headline: "wakes", Remedy: "block"},
		{Rule: "excess-procs", Headline: "too many", Remedy: "fewer"},
	}}
	r.Latency.Findings = []report.Finding{
		{Rule: "slow-holder", Headline: "held", Remedy: "unlock", Delay: &report.Delay{P99Seconds: 0.02, MaxSeconds: 0.04}},
	}
	want := `::warning file=a%2Cb/x.go,line=7,title=schedtax%3A polling::wakes%0A::error::text%0APredicted saving: 50%25 of CPU.%0AHelp: block
::warning title=schedtax%3A polling::lib/y.go:3: wakes%0AHelp: block
::warning title=schedtax%3A excess-procs::too many%0AHelp: fewer
::warning title=schedtax%3A slow-holder::held%0ARequests wait up to 40 ms, p99 20 ms.%0AHelp: unlock
`
	var got strings.Builder
	if err := Write(&got, r, func(string) string { return root }); err != nil || got.String() != want {
		t.Errorf("got %s, %v", &got, err)
	}
}
