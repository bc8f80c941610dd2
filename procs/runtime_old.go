//go:build !go1.25

package procs

import "runtime"

// Before Go 1.25, the default is the number of CPUs, whatever the container's limit.
func (g goRuntime) setDefault() int {
	g.set(runtime.NumCPU())
	return runtime.NumCPU()
}

func (goRuntime) isDefault(current int) bool { return current == runtime.NumCPU() }
