package cli

import (
	"strings"
	"testing"
)

func TestAnAddressInPlaceOfACommandIsNotRepeated(t *testing.T) {
	for _, address := range []string{"http://bob:hunter2@127.0.0.1:1", "bob:hunter2@127.0.0.1:1", "127.0.0.1/?token=hunter2"} {
		var output strings.Builder
		code := Main([]string{address}, nil, &output, &output)
		if got := output.String(); code != exitUsage || strings.Contains(got, "hunter2") || !strings.Contains(got, "schedtax attach") {
			t.Errorf("%s: exit %d: %s", address, code, got)
		}
	}
	expectRun(t, "atach 127.0.0.1:1", exitUsage, `unknown command "atach"`)
}
