package schedtrace

import (
	"reflect"
	"strings"
	"testing"
)

func TestACopyReadsTheSameAndHoldsNothingElse(t *testing.T) {
	const secret = "password=hunter2\n"
	twins := prefixed("Mar 01 10:00:%02d host web[812]: ")(cleanLog()) + prefixed("[pod/web-1/app] %d ")(cleanLog())
	logs := []string{twins + secret, cleanLog() + secret + "SCHED 9000ms: gomaxprocs=2 idlepr"}
	for _, change := range messyForms {
		logs = append(logs, change(secret+cleanLog()), change(secret+detailLog))
	}
	for _, log := range logs {
		var copied strings.Builder
		if err := CopyRecords(&copied, strings.NewReader(log)); err != nil {
			t.Fatal(err)
		}
		want, wantWarnings, _ := summarize(log)
		got, warnings, err := summarize(copied.String())
		if err != nil || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(warnings, wantWarnings) {
			t.Errorf("the copy\n%s\ngives %+v, %q, %v\nwant %+v, %q", &copied, got, warnings, err, want, wantWarnings)
		}
		if strings.Contains(copied.String(), "hunter2") {
			t.Errorf("the copy holds the program's output:\n%s", &copied)
		}
	}
}
