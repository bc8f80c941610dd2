package procs

import "runtime"

// goRuntime is the real GOMAXPROCS. Its other methods depend on the release of Go.
type goRuntime struct{}

func (goRuntime) get() int      { return runtime.GOMAXPROCS(0) }
func (goRuntime) set(n int) int { return runtime.GOMAXPROCS(n) }
