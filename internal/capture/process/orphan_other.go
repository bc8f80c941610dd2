//go:build unix && !linux

package process

import "syscall"

// dieWithParent needs a parent-death signal, which macOS lacks.
func dieWithParent(*syscall.SysProcAttr) {}
