package cgroup

import (
	"testing"
	"testing/fstest"
	"time"
)

func TestRead(t *testing.T) {
	const self, mount = "proc/self/cgroup", "sys/fs/cgroup/"
	for name, c := range map[string]struct {
		files map[string]string
		want  Limits
	}{
		"no control groups": {nil, Limits{}},
		"v2 with no limit":  {map[string]string{self: "0::/a\n", mount + "a/cpu.max": "max 100000\n"}, Limits{}},
		"v2 with a tighter ancestor": {map[string]string{
			self:                  "0::/a/b\n",
			mount + "a/b/cpu.max": "400000 100000\n",
			mount + "a/cpu.max":   "150000 100000\n",
			mount + "a/cpu.stat":  "nr_throttled 3\nthrottled_usec 2500\n",
		}, Limits{Quota: 1.5, Throttled: 2500 * time.Microsecond}},
		"v2 in a container that sees its group as the root": {
			map[string]string{self: "0::/docker/abc\n", mount + "cpu.max": "50000 100000\n"}, Limits{Quota: 0.5}},
		"v1": {map[string]string{
			self:                              "5:cpuset:/x\n4:cpu,cpuacct:/a\n",
			mount + "cpu/a/cpu.cfs_quota_us":  "200000\n",
			mount + "cpu/a/cpu.cfs_period_us": "100000\n",
			mount + "cpu/a/cpu.stat":          "throttled_time 7000\n",
			mount + "cpu/cpu.cfs_quota_us":    "-1\n",
			mount + "cpu/cpu.cfs_period_us":   "100000\n",
		}, Limits{Quota: 2, Throttled: 7 * time.Microsecond}},
		"v2 memory": {map[string]string{
			self: "0::/a/b\n", mount + "a/b/memory.max": "max\n", mount + "a/memory.max": "4096\n",
		}, Limits{Memory: 4096}},
		"v1 memory": {map[string]string{
			self:                                     "3:memory:/a\n",
			mount + "memory/a/memory.limit_in_bytes": "8192\n",
			mount + "memory/memory.limit_in_bytes":   "9223372036854771712\n",
		}, Limits{Memory: 8192}},
		"nonsense": {map[string]string{self: "what\n0::/\n", mount + "cpu.max": "1 0"}, Limits{}},
	} {
		root := fstest.MapFS{}
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := read(root, "self"); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestASidecarDoesNotTakeItsOwnLimitForTheTargets(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	// The first is what a private cgroup namespace shows, and the second what the host's does.
	for _, group := range []string{"/../app", "/kubepods/pod1/app"} {
		root := fstest.MapFS{"proc/7/cgroup": file("0::" + group), "sys/fs/cgroup/cpu.max": file("10000 100000")}
		if got := read(root, "7"); got != (Limits{}) {
			t.Errorf("%s: with the target's files out of reach, got %+v", group, got)
		}
		root["proc/7/root/sys/fs/cgroup/cpu.max"] = file("400000 100000")
		if got := read(root, "7"); got.Quota != 4 {
			t.Errorf("%s: got %+v, want the target's 4 CPUs", group, got)
		}
	}
}
