package launch

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/schedtax/schedtax/internal/capture"
)

// capturePackages runs each package's tests in turn, so that none slows another, and joins their captures.
func (p *Program) capturePackages(run Run) (*capture.Capture, error) {
	var all *capture.Capture
	var failed, warnings []string
	var firstErr error
	for i, name := range p.tested {
		one := *p
		one.name = name
		one.patterns = []string{name}
		one.tested = nil
		one.notes = nil
		c, err := one.Capture(run)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			if errors.Is(err, errInterrupted) {
				break
			}
			failed = append(failed, name)
			warnings = append(warnings, err.Error())
			continue
		}
		if c.Program.Failure != "" {
			failed = append(failed, name)
		}
		for _, warning := range c.Warnings {
			warnings = append(warnings, name+": "+warning)
		}
		all = join(all, c)
		limited := run.Duration > 0
		if c.Program.Stopped || limited && c.Program.Wall >= run.Duration {
			all.Program.Stopped = true
			warnings = append(warnings, fmt.Sprintf("the tests were stopped in package %d of %d", i+1, len(p.tested)))
			break
		}
		if limited {
			run.Duration -= c.Program.Wall
		}
	}
	if all == nil {
		return nil, firstErr
	}
	all.Program.Name = p.name
	all.Program.Failure = ""
	all.Warnings = append(p.notes, warnings...)
	if len(failed) > 0 {
		all.Program.Failure = "failing tests in " + strings.Join(failed, ", ")
	}
	return all, nil
}

// join adds one package's capture to the others', which are nil at first.
func join(all, c *capture.Capture) *capture.Capture {
	if all == nil {
		all = &capture.Capture{Program: c.Program}
		all.Program.Wall = 0
		all.Program.Throttled = 0
		all.Program.Usage = new(capture.Usage)
		all.Program.Benchmarks = nil
	}
	sum := &all.Program
	one := c.Program
	sum.Packages = append(sum.Packages, one.Name)
	sum.Wall += one.Wall
	sum.Throttled += one.Throttled
	if one.Usage != nil {
		sum.Usage.User += one.Usage.User
		sum.Usage.System += one.Usage.System
	}
	for _, b := range one.Benchmarks {
		b.Name = one.Name + "." + b.Name
		sum.Benchmarks = append(sum.Benchmarks, b)
	}
	for _, w := range c.Windows {
		w.Replica = one.Name
		w.Name += " of " + one.Name
		all.Windows = append(all.Windows, w)
	}
	return all
}
