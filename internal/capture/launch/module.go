package launch

import (
	"cmp"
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
		one.name, one.patterns, one.tested, one.notes = name, []string{name}, nil, nil
		c, err := one.Capture(run)
		if err != nil {
			if firstErr = cmp.Or(firstErr, err); err == errInterrupted { //nolint:errorlint // it is never wrapped
				break
			}
			failed, warnings = append(failed, name), append(warnings, err.Error())
			continue
		}
		if c.Program.Failure != "" {
			failed = append(failed, name)
		}
		for _, warning := range c.Warnings {
			warnings = append(warnings, name+": "+warning)
		}
		all = join(all, c)
		if limited := run.Duration > 0; c.Program.Stopped || limited && c.Program.Wall >= run.Duration {
			all.Program.Stopped, warnings = true, append(warnings, fmt.Sprintf("the tests were stopped in package %d of %d", i+1, len(p.tested)))
			break
		} else if limited {
			run.Duration -= c.Program.Wall
		}
	}
	if all == nil {
		return nil, firstErr
	}
	all.Program.Name, all.Program.Failure, all.Warnings = p.name, "", append(p.notes, warnings...)
	if len(failed) > 0 {
		all.Program.Failure = "failing tests in " + strings.Join(failed, ", ")
	}
	return all, nil
}

// join adds one package's capture to the others', which are nil at first.
func join(all, c *capture.Capture) *capture.Capture {
	if all == nil {
		all = &capture.Capture{Program: c.Program}
		all.Program.Wall, all.Program.Throttled, all.Program.Usage, all.Program.Benchmarks = 0, 0, new(capture.Usage), nil
	}
	sum, one := &all.Program, c.Program
	sum.Packages, sum.Wall, sum.Throttled = append(sum.Packages, one.Name), sum.Wall+one.Wall, sum.Throttled+one.Throttled
	if one.Usage != nil {
		sum.Usage.User, sum.Usage.System = sum.Usage.User+one.Usage.User, sum.Usage.System+one.Usage.System
	}
	for _, b := range one.Benchmarks {
		b.Name = one.Name + "." + b.Name
		sum.Benchmarks = append(sum.Benchmarks, b)
	}
	for _, w := range c.Windows {
		w.Replica, w.Name = one.Name, w.Name+" of "+one.Name
		all.Windows = append(all.Windows, w)
	}
	return all
}
