package timing

import (
	"strings"
	"testing"
)

func TestParseReadsWhatReportWrote(t *testing.T) {
	watch := Start()
	for _, cpu := watch.Elapsed(); cpu.Milliseconds() < 1; {
		_, cpu = watch.Elapsed()
	}
	var stderr strings.Builder
	watch.Report(&stderr, Figures{"records": 20_000_263})
	got, err := Parse("timings: records=1\nstarting\n" + stderr.String() + "done\n")
	if err != nil || got["records"] != 20_000_263 || got[CPU] < 0.001 || len(got) != 3 {
		t.Errorf("%q parsed as %v, %v", stderr.String(), got, err)
	}
}

func TestParseRefusesOtherText(t *testing.T) {
	for _, stderr := range []string{"", "done\n", "timings: wall_s=fast\n"} {
		if got, err := Parse(stderr); err == nil {
			t.Errorf("%q parsed as %v", stderr, got)
		}
	}
}
