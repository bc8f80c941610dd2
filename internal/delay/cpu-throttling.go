package delay

import (
	"fmt"
	"math"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/units"
)

// A throttler is what keeps a process off its CPUs. It is the key of this rule's causes.
type throttler int

const (
	byQuota throttler = iota
	byOtherProcesses
)

var cpuThrottling = &check{
	Rule: rules.Rule{
		Name: "cpu-throttling", Summary: "the cgroup's quota, or other processes, keep threads off the CPUs",
		WholeProcess: true,
	},
	describe: func(d *diagnosis, c *cause) *rules.Finding {
		f := d.newFinding(callstack.Frame{}, nil,
			"the OS keeps this process's threads off the CPUs, and requests wait until they run again")
		f.AddMeasured("the process got only %s of the CPU time that its Ps could have used in those episodes", c.share())
		// A line is worth naming if it computed for a tenth of the episodes' time.
		busiest, holders := largestGroup(c.holders, d.computingLine)
		if totalTime(holders) < c.length/10 {
			busiest = callstack.Frame{}
		}
		if c.key == byOtherProcesses {
			f.Remedy = "look for other busy processes on this machine, a load generator among them, and for a CPU limit " +
				"(throttling shows in the cgroup's cpu.stat); give this process CPUs of its own"
			f.AddNote("no line is to blame, and other causes of delay may be hidden behind this one")
			if at := d.Locate(busiest); !busiest.IsZero() {
				f.AddNote("long computations at %s:%d were on every P meanwhile; "+
					"capture again on a quiet machine to see what they cost",
					at.Display, at.Line)
			}
			return f
		}
		f.Headline = fmt.Sprintf("the cgroup's quota of %s CPUs runs out, and requests wait for its next period",
			units.Number(d.Program.Quota))
		f.AddMeasured("the kernel counted %s of throttling", units.Duration(d.Program.Throttled))
		f.Remedy = "raise or remove the CPU limit, or spread bursts of work out"
		if fits := int(math.Floor(d.Program.Quota)); fits >= 1 && fits < c.worst().timeline.Procs {
			f.Remedy = fmt.Sprintf("raise or remove the CPU limit, "+
				"or set GOMAXPROCS=%d so that the process cannot use it up early", fits)
			f.GOMAXPROCS = fits
		}
		f.AddOther(busiest, "uses much of the quota")
		return f
	},
}
