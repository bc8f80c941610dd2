package try

import (
	"strings"
	"testing"
)

func TestGOGCIsScaledToTheMemoryThatIsFree(t *testing.T) {
	for _, test := range []struct {
		gogc      int
		megabytes float64
		want      int
	}{{400, 40, 250}, {800, 70, 350}, {200, 45, 150}, {200, 300, 0}} {
		got, ok := gogcWithin(test.gogc, test.megabytes*1e6)
		if ok != (test.want > 0) || ok && got != test.want {
			t.Errorf("%+v gave %d and %v", test, got, ok)
		}
	}
}

func TestAHigherGOGCSaysHowFarTheHeapMayGrow(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "")
	for env, want := range map[string]string{
		"GOGC=600":                  "7 times",
		"GOGC=150":                  "2.5 times",
		"GOGC=600 GOMEMLIMIT=80MiB": "",
		"GOGC=50":                   "",
		"GOMAXPROCS=1":              "",
	} {
		got := strings.Join(newSetting(strings.Fields(env)).Cautions, "; ")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", env, got, want)
		}
	}
}
