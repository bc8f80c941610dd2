// Package cgroup reads the CPU and memory limits of a process's Linux control
// group, which the programs that it starts inherit.
package cgroup

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Limits are the tightest limits on a process. A field is zero where there is no limit, or it cannot be read.
type Limits struct {
	// Quota is the CPU limit, in CPUs.
	Quota float64
	// Throttled is the time for which that limit has held the group back so far.
	Throttled time.Duration
	// Memory is the memory limit, in bytes.
	Memory int64
}

// Version 1 writes "no limit" as a number near the largest int64.
const noMemoryLimit = 1 << 60

// Read returns the limits on this process.
func Read() Limits { return read(os.DirFS("/"), "self") }

// Of returns the limits on another process.
func Of(pid int) Limits { return read(os.DirFS("/"), strconv.Itoa(pid)) }

func read(root fs.FS, process string) Limits {
	var tightest Limits
	for line := range strings.Lines(text(root, "proc/"+process+"/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) != 3 {
			continue
		}
		controllers := strings.Split(parts[1], ",")
		var hierarchy string
		readGroup := readV1
		switch {
		case parts[1] == "":
			readGroup = readV2
		case slices.Contains(controllers, "cpu"):
			hierarchy = "cpu"
		case slices.Contains(controllers, "memory"):
			hierarchy = "memory"
		default:
			continue
		}
		for _, dir := range folders(root, process, hierarchy, parts[2]) {
			tightest.tighten(readGroup(root, dir))
		}
	}
	return tightest
}

// folders lists where a group's limits may be: in its own folder, or in that of any group above it.
func folders(root fs.FS, process, hierarchy, group string) []string {
	mount := path.Join("sys/fs/cgroup", hierarchy)
	if process != "self" && !isVisible(root, mount, group) {
		// Another container's group is not under this one's mount, whose limits are not the
		// target's. A container sees its own group at the top of its own mount.
		own := path.Join("proc", process, "root", mount)
		return []string{own}
	}
	// A container may see its own group as the top, under a name that has no folder.
	dirs := []string{mount}
	for dir := path.Join("/", group); dir != "/"; dir = path.Dir(dir) {
		dirs = append(dirs, path.Join(mount, dir))
	}
	slices.Reverse(dirs)
	return dirs
}

// isVisible reports whether a group has a folder under a mount. One outside this cgroup namespace begins with "/..".
func isVisible(root fs.FS, mount, group string) bool {
	if slices.Contains(strings.Split(group, "/"), "..") {
		return false
	}
	_, err := fs.Stat(root, path.Join(mount, group))
	return err == nil
}

func (l *Limits) tighten(other Limits) {
	if other.Quota > 0 && (l.Quota == 0 || other.Quota < l.Quota) {
		l.Quota = other.Quota
		l.Throttled = other.Throttled
	}
	if other.Memory > 0 && other.Memory < noMemoryLimit && (l.Memory == 0 || other.Memory < l.Memory) {
		l.Memory = other.Memory
	}
}

func readV2(root fs.FS, dir string) Limits {
	quota, period, _ := strings.Cut(text(root, dir+"/cpu.max"), " ")
	memory, _ := strconv.ParseInt(text(root, dir+"/memory.max"), 10, 64)
	return Limits{
		Quota:     ratio(quota, period),
		Throttled: stat(root, dir, "throttled_usec") * time.Microsecond,
		Memory:    memory,
	}
}

func readV1(root fs.FS, dir string) Limits {
	memory, _ := strconv.ParseInt(text(root, dir+"/memory.limit_in_bytes"), 10, 64)
	return Limits{
		Quota:     ratio(text(root, dir+"/cpu.cfs_quota_us"), text(root, dir+"/cpu.cfs_period_us")),
		Throttled: stat(root, dir, "throttled_time"),
		Memory:    memory,
	}
}

// ratio is zero for "max" and -1, which both mean no limit.
func ratio(quota, period string) float64 {
	q, _ := strconv.ParseFloat(quota, 64)
	p, _ := strconv.ParseFloat(period, 64)
	if q <= 0 || p <= 0 {
		return 0
	}
	return q / p
}

func stat(root fs.FS, dir, key string) time.Duration {
	for line := range strings.Lines(text(root, dir+"/cpu.stat")) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), key+" "); ok {
			n, _ := strconv.ParseInt(value, 10, 64)
			return time.Duration(n)
		}
	}
	return 0
}

// text reads a small file. A container can put anything under these names, such as a pipe that never answers.
func text(root fs.FS, name string) string {
	const largest = 64 << 10
	if info, err := fs.Stat(root, name); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return ""
	}
	content, _ := fs.ReadFile(root, name)
	return strings.TrimSpace(string(content))
}
