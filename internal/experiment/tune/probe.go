package tune

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/capture/agent"
	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/read/schedtrace"
	"github.com/schedtax/schedtax/internal/report"
)

// A Probe runs a program and learns what the OS cannot tell: its real GOMAXPROCS,
// and its waits for a P. It asks the agent if there is one, or else the scheduler's log.
type Probe struct {
	experiment.Program
	HasAgent bool
}

// Measure runs the program once with the given GOMAXPROCS.
func (p Probe) Measure(ctx context.Context, procs int) (sample experiment.Sample, err error) {
	dir, err := os.MkdirTemp("", "schedtax-")
	if err != nil {
		return sample, fmt.Errorf("%w; set TMPDIR to a folder that you may write to", err)
	}
	defer os.RemoveAll(dir)
	spool, err := agent.NewSpool(dir, "")
	if err != nil {
		return sample, err
	}
	defer spool.Close()
	p.Env = []string{"GOMAXPROCS=" + strconv.Itoa(procs), spool.Env()}
	if !p.HasAgent {
		p.Env[1] = "GODEBUG=" + strings.TrimPrefix(os.Getenv("GODEBUG")+",schedtrace=50", ",")
	}
	logs := experiment.Logs(dir)
	if sample, err = p.Run(ctx, logs); sample.Exit != "" {
		return sample, fmt.Errorf("the program failed (%s)%s", sample.Exit, logs.Tail("stderr"))
	}
	spool.Collect()
	if usage, _, _ := spool.Latest(); usage != nil {
		sample.Procs, sample.WaitP99 = usage.GOMAXPROCS, &usage.QueueWaitP99
	} else if !p.HasAgent {
		sample.Procs, sample.WaitTotal = readSchedulerLog(logs.Path("stderr"))
	}
	return sample, err
}

func readSchedulerLog(path string) (procs int, wait *time.Duration) {
	file, err := os.Open(path)
	if err != nil {
		return 0, nil
	}
	defer file.Close()
	var logs schedtrace.Logs
	err = logs.Read("stderr", file)
	log, _ := logs.Summary()
	if err != nil || log == nil || len(log.Processes) == 0 {
		return 0, nil
	}
	// Children that are Go programs write to the log too, but not for as long.
	p := slices.MaxFunc(log.Processes, func(a, b report.SchedProcess) int { return cmp.Compare(a.Records, b.Records) })
	if p.Records < 2 {
		return 0, nil // the first record comes before main
	}
	return p.GOMAXPROCS, new(time.Duration(p.MeanQueued * p.Seconds * float64(time.Second)))
}
