// Package host lists the processes of a Linux machine, and finds the container and the pod of each.
package host

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// A Process is a running program.
type Process struct {
	PID int
	// Executable tells whether two processes run the same file, or one has started another.
	Executable fs.FileInfo
}

// Runs reports whether the process is running a file, which has not been written since.
func (p Process) Runs(file fs.FileInfo) bool {
	return file != nil && os.SameFile(p.Executable, file) && p.Executable.ModTime().Equal(file.ModTime())
}

func procPath(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

// Find looks up one process. It fails for one that has ended, and without the right to read it.
func Find(pid int) (Process, error) {
	executable, err := os.Stat(procPath(pid, "exe"))
	return Process{PID: pid, Executable: executable}, err
}

// PIDs lists the ids of all the processes but this one.
func PIDs() (pids []int) {
	folder, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Path returns where the process's executable was when it started, inside its own container.
func (p Process) Path() string {
	path, _ := os.Readlink(procPath(p.PID, "exe"))
	return strings.TrimSuffix(path, " (deleted)")
}

// ProcessOf returns the process that a thread belongs to. Tools such as top show threads' ids too.
func ProcessOf(id int) int {
	status, _ := os.ReadFile(procPath(id, "status"))
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	_, _ = fmt.Sscan(rest, &id)
	return id
}

// Place returns the short id of the process's container and the name of its Kubernetes pod. Either may be empty.
func (p Process) Place() (container, pod string) {
	groups, _ := os.ReadFile(procPath(p.PID, "cgroup"))
	return placeOf(string(groups), func() string { return hostname(procPath(p.PID, "root")) })
}

var (
	// Docker, containerd, CRI-O and Podman all put a container's id in the name of its control group.
	containerID = regexp.MustCompile(`([0-9a-f]{12})[0-9a-f]{52}`)
	podUID      = regexp.MustCompile(`pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){4}[0-9a-f]{8})`)
	dnsName     = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,252}$`)
)

// placeOf reads the names of a process's control groups. Kubernetes gives a pod its name as
// its host name, unless the pod shares the node's network; such a pod is known by its UID.
func placeOf(groups string, hostname func() string) (container, pod string) {
	if ids := containerID.FindAllStringSubmatch(groups, -1); ids != nil {
		container = ids[len(ids)-1][1]
	}
	uid := podUID.FindStringSubmatch(groups)
	if uid == nil {
		return container, ""
	}
	if name := hostname(); dnsName.MatchString(name) && name != os.Getenv("NODE_NAME") {
		return container, name
	}
	return container, strings.ReplaceAll(uid[1], "_", "-")
}

// hostname reads a container's /etc/hostname. The container controls that file, so
// it may not lead out of the container, and it may not keep the reader waiting.
func hostname(rootDir string) string {
	root, err := os.OpenRoot(rootDir)
	if err != nil {
		return ""
	}
	defer root.Close()
	if info, err := root.Stat("etc/hostname"); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := root.OpenFile("etc/hostname", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	const longest = 255
	name, _ := io.ReadAll(io.LimitReader(file, longest))
	return strings.TrimSpace(string(name))
}
