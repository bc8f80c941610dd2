package schedtrace

import "strings"

// detailMark is in every P and G line of scheddetail=1.
const detailMark = ": status="

// The goroutine states of runtime/runtime2.go.
const (
	statusSyscall   = 3
	statusWaiting   = 4
	statusDead      = 6
	statusDeadExtra = 11
	statusScanBit   = 0x1000
)

// maxWaitReasons is well above the number that the runtime has.
const maxWaitReasons = 100

// A census counts the goroutines that one detailed record lists.
type census struct {
	goroutines int
	inSyscall  int
	waiting    map[string]int
}

// addDetail reads one P or G line. M lines add nothing to the SCHED line's counts.
func (r *record) addDetail(line string) {
	before, after, _ := strings.Cut(line, detailMark)
	kind := strings.TrimRight(before, digits)
	status, rest, ok := cutNumber(after)
	switch {
	case !ok || kind == before:
	case strings.HasSuffix(kind, "P"):
		_, size, _ := strings.Cut(rest, " runqsize=")
		length, _, _ := cutNumber(size)
		r.localQueues += length
	case strings.HasSuffix(kind, "G") && strings.HasPrefix(rest, "("):
		if r.census == nil {
			r.census = &census{waiting: map[string]int{}}
		}
		reason, _, whole := strings.Cut(rest[1:], ") m=")
		if !whole {
			reason = ""
		}
		r.census.add(status&^statusScanBit, reason)
	}
}

func (c *census) add(status int64, reason string) {
	if status == statusDead || status == statusDeadExtra {
		return
	}
	c.goroutines++
	switch {
	case status == statusSyscall:
		c.inSyscall++
	case status == statusWaiting && reason != "" && (c.waiting[reason] > 0 || len(c.waiting) < maxWaitReasons):
		c.waiting[strings.Clone(reason)]++
	}
}
