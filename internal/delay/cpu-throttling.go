package delay

import (
	"fmt"
	"math"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/units"
)

// The keys of this rule's causes.
type throttler int

const (
	byQuota throttler = iota
	byOthers
)

var cpuThrottling = &Rule{
	Name: "cpu-throttling", Summary: "the cgroup's quota, or other processes, keep threads off the CPUs",
	describe: func(d *diagnosis, c *cause) *Finding {
		program := d.Evidence.Program
		f := d.at(callstack.Frame{}, nil, "the OS keeps this process's threads off the CPUs, and requests wait until they run again")
		f.measured("the process got only %s of the CPU time that its Ps could have used in those episodes", c.share())
		if c.key == byOthers {
			f.Remedy = "look for other busy processes on this machine, a load generator among them, and for a CPU limit (throttling shows in the cgroup's cpu.stat); give this process CPUs of its own"
			f.Notes = append(f.Notes, "no line is to blame, and other causes of delay may be hidden behind this one")
			if line, held := largestGroup(c.held, d.hotLine); !line.IsZero() && total(held) >= c.length/10 {
				at := d.Locate(line)
				f.Notes = append(f.Notes, fmt.Sprintf("long computations at %s:%d were on every P meanwhile; capture again on a quiet machine to see what they cost", at.Display, at.Line))
			}
			return f
		}
		f.Headline = fmt.Sprintf("the cgroup's quota of %s CPUs runs out, and requests wait for its next period", units.Number(program.Quota))
		f.measured("the kernel counted %s of throttling", units.Duration(program.Throttled))
		f.Remedy = "raise or remove the CPU limit, or spread bursts of work out"
		if fits := int(math.Floor(program.Quota)); fits >= 1 && fits < c.worst().in.Procs {
			f.Remedy, f.GOMAXPROCS = fmt.Sprintf("raise or remove the CPU limit, or set GOMAXPROCS=%d so that the process cannot use it up early", fits), fits
		}
		if line, held := largestGroup(c.held, d.hotLine); total(held) >= c.length/10 {
			d.relate(f, line, "uses much of the quota")
		}
		return f
	},
}
