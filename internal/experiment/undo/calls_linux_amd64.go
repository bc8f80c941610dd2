package undo

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// C libraries still use the older calls, which take no folder.
func init() {
	first := name{none, 0}
	second := name{none, 1}
	calls[unix.SYS_OPEN] = opens(first, 1)
	calls[unix.SYS_CREAT] = opens(first, none)
	calls[unix.SYS_UNLINK] = removes(first)
	calls[unix.SYS_RMDIR] = removes(first)
	calls[unix.SYS_MKDIR] = changes(first)
	calls[unix.SYS_SYMLINK] = changes(second)
	calls[unix.SYS_LINK] = changes(second)
	calls[unix.SYS_RENAME] = changes(first, second)
}
