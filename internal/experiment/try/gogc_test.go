package try

import "testing"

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
