package text

import (
	"strings"
	"testing"

	"github.com/schedtax/schedtax/internal/report"
)

func TestAHealthyProgramGetsOnlyNotableRemarks(t *testing.T) {
	story := &report.Story{Summary: []report.Remark{
		{Topic: "procs", Text: "2 of 2 Ps ran Go code", Notable: true},
		{Topic: "goroutines", Text: "7 started"},
	}}
	for verdict, want := range map[report.Verdict]string{
		report.Healthy:              "\n\nprocs: 2 of 2 Ps ran Go code\n",
		report.InsufficientEvidence: "\n\nprocs: 2 of 2 Ps ran Go code\ngoroutines: 7 started\n",
	} {
		if got := render(t, &report.Report{Verdict: verdict, Scheduler: story}, Style{}); !strings.HasSuffix(got, want) {
			t.Errorf("%s: got\n%s\nwant it to end with%s", verdict, got, want)
		}
	}
}
