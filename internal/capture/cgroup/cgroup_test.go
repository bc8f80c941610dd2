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
		want  CPU
	}{
		"no control groups": {nil, CPU{}},
		"v2 with no limit":  {map[string]string{self: "0::/a\n", mount + "a/cpu.max": "max 100000\n"}, CPU{}},
		"v2 with a tighter ancestor": {map[string]string{
			self:                  "0::/a/b\n",
			mount + "a/b/cpu.max": "400000 100000\n",
			mount + "a/cpu.max":   "150000 100000\n",
			mount + "a/cpu.stat":  "nr_throttled 3\nthrottled_usec 2500\n",
		}, CPU{1.5, 2500 * time.Microsecond}},
		"v2 in a container that sees its group as the root": {
			map[string]string{self: "0::/docker/abc\n", mount + "cpu.max": "50000 100000\n"}, CPU{Quota: 0.5}},
		"v1": {map[string]string{
			self:                              "5:cpuset:/x\n4:cpu,cpuacct:/a\n",
			mount + "cpu/a/cpu.cfs_quota_us":  "200000\n",
			mount + "cpu/a/cpu.cfs_period_us": "100000\n",
			mount + "cpu/a/cpu.stat":          "throttled_time 7000\n",
			mount + "cpu/cpu.cfs_quota_us":    "-1\n",
			mount + "cpu/cpu.cfs_period_us":   "100000\n",
		}, CPU{2, 7 * time.Microsecond}},
		"nonsense": {map[string]string{self: "what\n0::/\n", mount + "cpu.max": "1 0"}, CPU{}},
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
