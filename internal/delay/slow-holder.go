package delay

import (
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/delay/timeline"
	"github.com/schedtax/schedtax/internal/units"
)

var slowHolder = &Rule{
	Name: "slow-holder", Summary: "a lock or a pool's last slot is held for long",
	describe: func(d *diagnosis, c *cause) *Finding {
		site, _ := largestGroup(c.held, bySite)
		release, _ := d.releaseLine(c)
		what, remedy := "a lock", "do the slow work before taking the lock, on a copy if need be, and hold it only to swap the result in; if others write too, check then that nothing has changed"
		line := d.takenAt(release)
		if d.pools[c.worst().waits[0].Site] {
			what, remedy = "a pool's last slot", "give the slot back before the slow work, give that work a pool of its own, or make the pool larger"
		} else if pkg := d.library(site); pkg != "" && !d.isLetGoByUser(site) {
			line, what, remedy = release, "a lock of package "+pkg, libraryLockRemedy(pkg)
		}
		f := d.at(line, site, what+" is held for long here, and requests wait for it")
		d.relate(f, release, "lets it go")
		f.measured("no waiter got through for up to %s at a time, until this holder let go", units.Duration(longest(c.held)))
		f.Remedy, f.WontHelp = remedy, []string{"more Ps or more CPU: the waiters are not waiting for either"}
		return f
	},
}

var releases = regexp.MustCompile(`\.(R?Unlock|Release|Commit|Rollback)$`)

// isLetGoByUser reports whether the user's code asked a library to let go, and so chose how long to hold on.
func (d *diagnosis) isLetGoByUser(site *timeline.Site) bool {
	i := slices.IndexFunc(site.Stack, func(f callstack.Frame) bool { return d.Owners.Of(f).User })
	return i > 0 && releases.MatchString(site.Stack[i-1].Func)
}

// libraryLockRemedy words the cure for a lock that is taken and let go inside one call, which the user cannot rearrange.
func libraryLockRemedy(pkg string) string {
	switch pkg {
	case "context":
		return "a context is locked while it cancels its children, so keep them few: call each child's cancel function as soon as its work is done"
	case "log", "log/slog", "github.com/sirupsen/logrus", "go.uber.org/zap/zapcore", "github.com/rs/zerolog":
		return "a logger is locked while it writes, so log less here, or give it a writer that queues lines for another goroutine to write; queued lines are lost in a crash"
	}
	return "the library holds its lock during this call, so give each call less to do, and keep slow work out of any function that it calls back"
}

// releaseLine returns the holder's innermost line that quick holders do not
// share, since both may let go through one helper. It reports whether there is one.
func (d *diagnosis) releaseLine(c *cause) (line callstack.Frame, distinct bool) {
	site, _ := largestGroup(c.held, bySite)
	for _, frame := range d.userFrames(site) {
		shared := false
		for quick := range d.releasesQuickly {
			shared = shared || quick != site && slices.Contains(d.userFrames(quick), frame)
		}
		if !shared {
			return frame, true
		}
	}
	return d.line(site), false
}

// isOrdinaryHolder reports whether the holder is one of the waiters' own kind. It may only have lost its CPU.
func (d *diagnosis) isOrdinaryHolder(c *cause) bool {
	site, _ := largestGroup(c.held, bySite)
	return d.line(site).IsZero() || slices.ContainsFunc(c.waits, func(w wait) bool { return d.line(w.Site).Func == d.line(site).Func })
}

var takes = regexp.MustCompile(`\.(R?Lock\(\)|Acquire\(|Begin(Tx)?\(|Conn\(|Query(Context)?\()`)

// takenAt looks back from a release for the line that took the lock. A deferred release is often a bare brace.
func (d *diagnosis) takenAt(release callstack.Frame) callstack.Frame {
	const furthest = 60
	for at := release; at.Line > max(release.Line-furthest, 0); at.Line-- {
		text, ok := d.Source.Line(release, at.Line)
		if ok && takes.MatchString(text) {
			return at
		}
		if !ok || strings.HasPrefix(text, "func ") {
			break
		}
	}
	return release
}
