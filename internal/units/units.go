// Package units writes numbers for people, with no false precision.
package units

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// Percent writes a share as a whole percentage.
func Percent(share float64) string {
	if share > 0 && share < 0.005 {
		return "<1%"
	}
	return fmt.Sprintf("%d%%", int(math.Round(100*share)))
}

// Duration writes d to two significant figures.
func Duration(d time.Duration) string {
	switch {
	case d < 100*time.Nanosecond:
		return Number(float64(d)) + " ns"
	case d < time.Millisecond:
		return Number(float64(d)/float64(time.Microsecond)) + " µs"
	case d < time.Second:
		return Number(float64(d)/float64(time.Millisecond)) + " ms"
	}
	return Number(d.Seconds()) + " s"
}

// Seconds writes a number of seconds as Duration does.
func Seconds(seconds float64) string {
	return Duration(time.Duration(seconds * float64(time.Second)))
}

// Number writes x to two significant figures, with commas between thousands.
func Number(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 2, 64), 64)
	if math.Abs(rounded) < 1000 {
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return Count(int64(rounded))
}

// Count writes n in full, with commas between thousands.
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Plural returns a count and a noun that agrees with it.
func Plural[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(int64(n)) + " " + noun
}

// Bytes writes a size to two significant figures, in decimal units.
func Bytes(n int64) string {
	switch {
	case n < 1e3:
		return Count(n) + " B"
	case n < 1e6:
		return Number(float64(n)/1e3) + " kB"
	case n < 1e9:
		return Number(float64(n)/1e6) + " MB"
	}
	return Number(float64(n)/1e9) + " GB"
}
