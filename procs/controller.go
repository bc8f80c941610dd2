//go:build go1.21

package procs

import "time"

// recheckEvery is how often the default is looked up while the value is lowered.
// Setting GOMAXPROCS stops the runtime from following a container's limit by itself.
const recheckEvery = 10 * time.Second

// A setting is the process's GOMAXPROCS. Tests stand in for it.
type setting interface {
	get() int
	// set returns the value that it replaced.
	set(n int) (previous int)
	// isDefault reports whether the runtime would have chosen the current value, which it leaves in force.
	isDefault(current int) bool
	// setDefault gives the choice back to the runtime, and returns what that chose.
	setDefault() int
}

// A controller carries out a policy, and gives way to other code that sets GOMAXPROCS.
type controller struct {
	setting  setting
	onChange func(Change)
	policy   policy

	// limit is the default value. expected is the value that is in force unless other code has set one.
	// Both are zero until the default has been seen.
	limit, expected int
	// aside is set while a value that other code chose is in force.
	aside bool
	// sinceCheck is the time for which limit has been taken on trust.
	sinceCheck time.Duration
}

// newController leaves the first look at the value to the first step. Other code
// usually sets it as the program starts, and a look at that moment could undo it.
func newController(s setting, options Options) *controller {
	return &controller{setting: s, onChange: options.OnChange, policy: newPolicy(options.Min)}
}

func (c *controller) interval() time.Duration {
	if c.aside {
		return slowInterval
	}
	return c.policy.interval()
}

// step acts on one reading.
func (c *controller) step(r reading) {
	if !c.inControl() {
		return
	}
	if c.isLowered() {
		c.sinceCheck += r.elapsed
	}
	c.policy = c.policy.next(r, c.limit)
	switch wanted := c.policy.lowered; {
	case wanted == 0 && c.isLowered():
		c.restore(c.policy.reason)
	case wanted > 0 && wanted != c.expected:
		c.lower(wanted)
	case wanted > 1 && c.sinceCheck >= recheckEvery: // no default is below one
		c.recheck()
	}
}

// stop restores the default, unless other code has chosen the value.
func (c *controller) stop() {
	if c.isLowered() && c.setting.get() == c.expected {
		c.restore("stopped")
	}
}

func (c *controller) isLowered() bool { return c.expected < c.limit }

// inControl looks for a change that it did not make, and reports whether it may act.
func (c *controller) inControl() bool {
	current := c.setting.get()
	switch {
	case c.aside && current == c.expected:
		// Other code saved the value, changed it and has put it back, as testing.AllocsPerRun does.
		// It did not choose that value, and a lowered one must not stay for good.
		c.aside = false
		c.policy = newPolicy(c.policy.floor)
		c.restore("other code put back the value that it found")
	case c.aside:
	case current == c.expected:
		return true
	case c.isLowered():
		c.standAside(current)
	default:
		c.adoptIfDefault(current)
		return !c.aside
	}
	return false
}

// adoptIfDefault takes a value for the limit if the runtime chose it, and otherwise stands aside.
func (c *controller) adoptIfDefault(current int) {
	if !c.setting.isDefault(current) {
		c.standAside(current)
		return
	}
	c.limit = current
	c.expected = current
}

func (c *controller) standAside(current int) {
	c.aside = true
	c.report(current, current, "other code has set it")
}

func (c *controller) lower(n int) {
	from := c.expected
	if !c.isLowered() {
		c.sinceCheck = 0
	}
	if c.replace(n) {
		c.report(from, n, c.policy.reason)
	}
}

// replace sets a value, and reports whether it did. If other code has just set one, it puts that back.
func (c *controller) replace(n int) bool {
	previous := c.setting.set(n)
	if previous != c.expected {
		c.setting.set(previous)
		c.standAside(previous)
		return false
	}
	c.expected = n
	return true
}

func (c *controller) restore(reason string) {
	from := c.expected
	c.limit = c.setting.setDefault()
	c.expected = c.limit
	if from != c.limit {
		c.report(from, c.limit, reason)
	}
}

// recheck learns the current default, and lowers the value again if it is still below that.
func (c *controller) recheck() {
	from := c.expected
	c.sinceCheck = 0
	c.limit = c.setting.setDefault()
	c.expected = c.limit
	if from < c.limit {
		c.replace(from)
		return
	}
	c.policy = c.policy.restore("the default has fallen")
	if from != c.limit {
		c.report(from, c.limit, c.policy.reason)
	}
}

func (c *controller) report(from, to int, reason string) {
	if c.onChange != nil {
		c.onChange(Change{From: from, To: to, Reason: reason})
	}
}
