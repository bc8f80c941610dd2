//go:build go1.25

package procs

import "runtime"

// setDefault also makes the runtime follow the container's limit again.
func (g goRuntime) setDefault() int {
	runtime.SetDefaultGOMAXPROCS()
	return g.get()
}

// isDefault sets the default for a moment, since the runtime offers no other way to learn it.
// If the default is already in force, that costs nothing.
func (g goRuntime) isDefault(current int) bool {
	if g.setDefault() == current {
		return true
	}
	g.set(current)
	return false
}
