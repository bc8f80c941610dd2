package delay

import (
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/units"
)

var slowHolder = &check{
	Rule: rules.Rule{Name: "slow-holder", Summary: "a lock or a pool's last slot is held for long"},
	describe: func(d *diagnosis, c *cause) *rules.Finding {
		site, _ := largestGroup(c.holders, bySite)
		release := d.releaseLine(site)
		line := d.takenAt(release)
		held := "a lock"
		remedy := "do the slow work before taking the lock, on a copy if need be, " +
			"and hold it only to swap the result in; " +
			"if others write too, check then that nothing has changed"
		if d.pools[c.worst().waits[0].Site] {
			held = "a pool's last slot"
			remedy = "give the slot back before the slow work, give that work a pool of its own, or make the pool larger"
		} else if pkg := d.library(site); pkg != "" && !d.isReleasedByUser(site) {
			line = release
			held = "a lock of package " + pkg
			remedy = libraryLockRemedy(pkg)
		}
		f := d.newFinding(line, site, held+" is held for long here, and requests wait for it")
		f.AddOther(release, "releases it")
		f.AddMeasured("no waiter got through for up to %s at a time, until this holder released it",
			units.Duration(longestTime(c.holders)))
		f.Remedy = remedy
		f.WontHelp = []string{"more Ps or more CPU: the waiters are not waiting for either"}
		return f
	},
}

var releaseCall = regexp.MustCompile(`\.(R?Unlock|Release|Commit|Rollback)$`)

// isReleasedByUser reports whether the user's code asked a library to
// release the lock, and so chose how long to hold it.
func (d *diagnosis) isReleasedByUser(site *evidence.Site) bool {
	i := slices.IndexFunc(site.Stack, func(f callstack.Frame) bool { return d.Owners.Of(f).User })
	return i > 0 && releaseCall.MatchString(site.Stack[i-1].Func)
}

// libraryLockRemedy words the fix for a lock that is taken and released
// inside one call, which the user cannot rearrange.
func libraryLockRemedy(pkg string) string {
	switch pkg {
	case "context":
		return "a context is locked while it cancels its children, so keep them few: " +
			"call each child's cancel function as soon as its work is done"
	case "log", "log/slog", "github.com/sirupsen/logrus", "go.uber.org/zap/zapcore", "github.com/rs/zerolog":
		return "a logger is locked while it writes, so log less here, or give it a writer that queues lines " +
			"for another goroutine to write; queued lines are lost in a crash"
	}
	return "the library holds its lock during this call, so give each call less to do, " +
		"and keep slow work out of any function that it calls back"
}

// releaseLine returns the line at which the slow holder released the lock. Quick holders may release it through the
// same helper function, so it is the innermost line that none of them has on its stack.
func (d *diagnosis) releaseLine(site *evidence.Site) callstack.Frame {
	shared := map[callstack.Frame]bool{}
	for quick := range d.releasesQuickly {
		for _, frame := range d.framesOf(quick) {
			shared[frame] = shared[frame] || quick != site
		}
	}
	for _, frame := range d.framesOf(site) {
		if !shared[frame] {
			return frame
		}
	}
	return d.line(site)
}

// holderIsARequest reports whether the holder runs the same function as the
// waiters, or has no known line. Such a holder may be slow only because it was kept off its CPU.
func (d *diagnosis) holderIsARequest(c *cause) bool {
	site, _ := largestGroup(c.holders, bySite)
	line := d.line(site)
	return line.IsZero() || slices.ContainsFunc(c.waits, func(w wait) bool { return d.line(w.Site).Func == line.Func })
}

var takeCall = regexp.MustCompile(`\.(R?Lock\(\)|Acquire\(|Begin(Tx)?\(|Conn\(|Query(Context)?\()`)

// takenAt looks back from a release for the line that took the lock. A deferred
// release is often reported at the function's closing brace, which would tell the reader nothing.
func (d *diagnosis) takenAt(release callstack.Frame) callstack.Frame {
	const maxLinesBack = 60
	for at := release; at.Line > max(release.Line-maxLinesBack, 0); at.Line-- {
		text, ok := d.Source.Line(release, at.Line)
		if ok && takeCall.MatchString(text) {
			return at
		}
		if !ok || strings.HasPrefix(text, "func ") {
			break
		}
	}
	return release
}
