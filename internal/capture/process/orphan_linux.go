package process

import "syscall"

// dieWithParent ends the process even if schedtax is killed outright.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
