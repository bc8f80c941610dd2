// Package selfcpu reads this process's CPU time.
package selfcpu

import "time"

// Used returns the CPU time that this process has used so far, in its own code and in the kernel.
func Used() time.Duration { return used() }
