package capture

import (
	"maps"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
)

// runtimeKeys are the GODEBUG keys that change what the scheduler, the timers or the collector cost.
var runtimeKeys = []string{
	"adaptivestackstart", "asyncpreemptoff", "asynctimerchan", "cgocheck", "clobberfree", "containermaxprocs",
	"disablethp", "efence", "gccheckmark", "gcshrinkstackoff", "gcstoptheworld", "harddecommit", "madvdontneed",
	"memprofilerate", "sbrk", "tracebackancestors", "updatemaxprocs",
}

// RuntimeSettings picks the runtime's own settings out of GODEBUG lists, for Program.GODEBUG. A later
// setting overrides an earlier one. Nothing else is kept, since a capture must not hold the environment.
func RuntimeSettings(lists ...string) string {
	settings := map[string]string{}
	for setting := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		key, value, _ := strings.Cut(setting, "=")
		if _, err := strconv.Atoi(value); err == nil && slices.Contains(runtimeKeys, key) {
			settings[key] = setting
		}
	}
	return strings.Join(slices.Sorted(maps.Values(settings)), ",")
}

// BuildSetting returns a value that the go command stamped into a binary, such as "vcs.revision", or "".
func BuildSetting(info *debug.BuildInfo, key string) string {
	for _, setting := range info.Settings {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}
