//go:build !linux

package agent

import "time"

// kernelTick is zero where the kernel gives samples at the rate that is asked for.
func kernelTick() time.Duration { return 0 }
