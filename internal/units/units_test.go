package units

import (
	"testing"
	"time"
)

func TestFormats(t *testing.T) {
	for _, test := range [][2]string{
		{Percent(0), "0%"}, {Percent(0.001), "<1%"}, {Percent(0.856), "86%"}, {Percent(-0.001), "0%"},
		{Duration(72), "72 ns"}, {Duration(352), "0.35 µs"}, {Duration(1234 * time.Microsecond), "1.2 ms"}, {Duration(90 * time.Second), "90 s"},
		{Number(412345), "410,000"}, {Number(0.0456), "0.046"}, {Number(999), "1,000"},
		{Count(1234567), "1,234,567"}, {Count(-123), "-123"}, {Count(-1234), "-1,234"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}
