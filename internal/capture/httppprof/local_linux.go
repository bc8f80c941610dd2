package httppprof

import (
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/cgroup"
)

// readLocalLimits notes the CPUs and the limits of a target that is a process on this machine, which pprof does
// not give. The owner of the port must run the executable that the target's profile names, or else it is a
// tunnel or a proxy. Anything that cannot be read leaves the limits unknown, as they are for a remote target.
func readLocalLimits(p *capture.Program, t Target, executable string) {
	host := t.origin.Hostname()
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return
	}
	pid, found := listenerOf(t.origin.Port(), executable)
	var cpus unix.CPUSet
	if !found || unix.SchedGetaffinity(pid, &cpus) != nil {
		return
	}
	limits := cgroup.Of(pid)
	p.CPUs = cpus.Count()
	p.Quota = limits.Quota
	p.MemoryLimit = limits.Memory
}

// listenerOf finds the process that runs an executable and listens on a TCP port, if there is exactly one.
func listenerOf(port, executable string) (pid int, found bool) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, false
	}
	// procfs deprecates these two in favour of a raw netlink socket, whose messages the caller must decode.
	// The tables that they read from /proc are enough for one look-up.
	v4, _ := proc.NetTCP()  //nolint:staticcheck // see above
	v6, _ := proc.NetTCP6() //nolint:staticcheck // see above
	var sockets []string
	for _, socket := range append(v4, v6...) {
		if socket.St == unix.BPF_TCP_LISTEN && strconv.FormatUint(socket.LocalPort, 10) == port {
			sockets = append(sockets, fmt.Sprintf("socket:[%d]", socket.Inode))
		}
	}
	var listeners []int
	processes, _ := proc.AllProcs()
	for _, process := range processes {
		if name, _ := process.Executable(); name == "" || name != executable {
			continue
		}
		files, _ := process.FileDescriptorTargets()
		if slices.ContainsFunc(files, func(file string) bool { return slices.Contains(sockets, file) }) {
			listeners = append(listeners, process.PID)
		}
	}
	if len(listeners) != 1 {
		return 0, false
	}
	return listeners[0], true
}
