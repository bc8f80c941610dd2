// Package cgroup reads the CPU limit of a process's Linux control group,
// which the programs that it starts inherit.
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

// CPU is a control group's CPU limit. It is zero where there is none.
type CPU struct {
	// Quota is the limit, in CPUs.
	Quota float64
	// Throttled is the time for which the limit has held the group back so far.
	Throttled time.Duration
}

// Read returns the tightest limit on this process.
func Read() CPU { return read(os.DirFS("/"), "self") }

// Of returns the tightest limit on another process.
func Of(pid int) CPU { return read(os.DirFS("/"), strconv.Itoa(pid)) }

func read(root fs.FS, process string) CPU {
	var tightest CPU
	for line := range strings.Lines(text(root, "proc/"+process+"/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) != 3 {
			continue
		}
		mount, readGroup := "sys/fs/cgroup", readV2
		if parts[1] != "" {
			if !slices.Contains(strings.Split(parts[1], ","), "cpu") {
				continue
			}
			mount, readGroup = "sys/fs/cgroup/cpu", readV1
		}
		// A limit may sit on any ancestor, and a container may see its own group as the root.
		for dir := path.Join("/", parts[2]); ; dir = path.Dir(dir) {
			if c := readGroup(root, path.Join(mount, dir)); c.Quota > 0 && (tightest.Quota == 0 || c.Quota < tightest.Quota) {
				tightest = c
			}
			if dir == "/" {
				break
			}
		}
	}
	return tightest
}

func readV2(root fs.FS, dir string) CPU {
	quota, period, _ := strings.Cut(text(root, dir+"/cpu.max"), " ")
	return CPU{ratio(quota, period), stat(root, dir, "throttled_usec") * time.Microsecond}
}

func readV1(root fs.FS, dir string) CPU {
	quota := ratio(text(root, dir+"/cpu.cfs_quota_us"), text(root, dir+"/cpu.cfs_period_us"))
	return CPU{quota, stat(root, dir, "throttled_time")}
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

func text(root fs.FS, name string) string {
	content, _ := fs.ReadFile(root, name)
	return strings.TrimSpace(string(content))
}
