package tune

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/capture/agent"
	"github.com/schedtax/schedtax/internal/read/schedtrace"
	"github.com/schedtax/schedtax/internal/report"
)

// A probe learns what the OS cannot tell: a run's real GOMAXPROCS, and its waits for a P.
type probe interface {
	// env returns the variable that turns the probe on.
	env() string
	// read fills in what it learned. stderr names the file that took the run's.
	read(stderr string, into *Sample)
}

func newProbe(hasAgent bool, dir string) (probe, error) {
	if !hasAgent {
		return logProbe{}, nil
	}
	spool, err := agent.NewSpool(dir)
	return agentProbe{spool}, err
}

// An agentProbe reads the runtime's metrics from inside.
type agentProbe struct{ spool *agent.Spool }

func (p agentProbe) env() string { return p.spool.CountersEnv() }

func (p agentProbe) read(_ string, into *Sample) {
	if usage, _, _ := p.spool.Latest(); usage != nil {
		into.Procs, into.WaitP99 = usage.GOMAXPROCS, &usage.QueueWaitP99
	}
}

// A logProbe reads the scheduler's own log, which any Go binary can write.
type logProbe struct{}

func (logProbe) env() string {
	return "GODEBUG=" + strings.TrimPrefix(os.Getenv("GODEBUG")+",schedtrace=50", ",")
}

func (logProbe) read(stderr string, into *Sample) {
	file, err := os.Open(stderr)
	if err != nil {
		return
	}
	defer file.Close()
	var logs schedtrace.Logs
	if logs.Read("stderr", file) != nil {
		return
	}
	log, _ := logs.Summary()
	// Children that are Go programs write to the log too, but not for as long.
	p := slices.MaxFunc(log.Processes, func(a, b report.SchedProcess) int { return cmp.Compare(a.Records, b.Records) })
	// The first record comes before main, and says nothing of the program.
	if p.Records > 1 {
		into.Procs, into.WaitTotal = p.GOMAXPROCS, new(time.Duration(p.MeanQueued*p.Seconds*float64(time.Second)))
	}
}
