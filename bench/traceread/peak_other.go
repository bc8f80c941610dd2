//go:build !unix

package main

import (
	"math"
	"os"
)

// peakBytes is unknown here: the OS does not keep it for a process that has ended.
func peakBytes(*os.ProcessState) float64 { return math.NaN() }
