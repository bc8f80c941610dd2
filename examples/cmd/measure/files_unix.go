//go:build unix

package main

import (
	"math"
	"syscall"
)

// openFileLimit returns how many sockets a Go program may hold here.
func openFileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 1200
	}
	return int(min(limit.Cur, math.MaxInt32))
}
