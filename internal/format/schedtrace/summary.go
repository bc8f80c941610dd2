package schedtrace

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
)

// Logs gathers the logs of one report. The zero value holds none.
type Logs struct {
	files     int
	records   int64
	processes []*process
	warnings  []string
}

// Read adds one log.
func (l *Logs) Read(name string, r io.Reader) error {
	log, err := parse(r)
	if err != nil {
		return err
	}
	total := len(log.records) + log.damaged
	if log.damaged > 0 {
		l.warnings = append(l.warnings, fmt.Sprintf("%s: the figures leave out %d of %d records, cut short or garbled by other output", name, log.damaged, total))
	}
	processes := splitProcesses(log.records)
	for i, p := range processes {
		p.file = name
		if len(processes) > 1 {
			p.name = strings.TrimSuffix(fmt.Sprintf("process %d (%s)", i+1, p.last().writer), " ()")
		}
	}
	l.files = l.files + 1
	l.records = l.records + int64(total)
	l.processes = append(l.processes, processes...)
	return nil
}

// Summary returns nil if no log was read. The warnings say what it leaves out.
func (l *Logs) Summary() (summary *report.SchedTrace, warnings []string) {
	if l.files == 0 {
		return nil, nil
	}
	summary = &report.SchedTrace{Records: l.records}
	warnings = slices.Clone(l.warnings)
	listed := busiest(l.processes)
	if len(listed) < len(l.processes) {
		warnings = append(warnings, fmt.Sprintf("the records come from %d processes, of which the briefest and idlest are not listed; "+
			"child processes inherit GODEBUG, so build the program first instead of using go run", len(l.processes)))
	}
	var confusable []string
	for _, p := range listed {
		name := p.name
		if l.files > 1 {
			name = strings.TrimPrefix(name+" of "+p.file, " of ")
		}
		summary.Processes = append(summary.Processes, p.describe(name))
		if p.confusable {
			confusable = append(confusable, name)
		}
	}
	if len(confusable) > 0 {
		warnings = append(warnings, "some records fit more than one process, so the figures of "+strings.Join(confusable, ", ")+
			" may mix processes, and their number may be off; log each process to its own file, or keep the collector's prefixes, as with kubectl logs --prefix")
	}
	return summary, warnings
}

// busiest returns the few processes that did the most; a build starts hundreds.
// It drops those seen only at start-up, unless no other was seen.
func busiest(all []*process) []*process {
	listed := slices.DeleteFunc(slices.Clone(all), func(p *process) bool { return p.last().ms == 0 })
	if len(listed) == 0 {
		listed = slices.Clone(all)
	}
	work := func(p *process) float64 { return p.readings().mean((*record).busy) * float64(len(p.readings())) }
	slices.SortStableFunc(listed, func(a, b *process) int { return cmp.Compare(work(b), work(a)) })
	return listed[:min(len(listed), 8)]
}

// readings are the records that figures are made from.
type readings []*record

// readings leaves out the record that is written before the program has begun.
func (p *process) readings() readings {
	if len(p.records) > 1 && p.records[0].ms == 0 {
		return p.records[1:]
	}
	return p.records
}

func (p *process) describe(name string) report.SchedProcess {
	all, start := p.readings(), p.records[0].ms
	_, maxQueued := all.extremes((*record).queued)
	_, maxThreads := all.extremes(threads)
	described := report.SchedProcess{
		Name: name, Records: int64(len(p.records)), Seconds: float64(p.last().ms-start) / 1000, GOMAXPROCS: int(p.last().procs),
		MeanIdleProcs: all.mean(idleProcs), MeanSpinningThreads: all.mean(spinning), MeanQueued: all.mean((*record).queued),
		MaxQueued: int(maxQueued), MaxThreads: int(maxThreads), Summary: all.readOut(),
	}
	for group := range slices.Chunk(all, (len(all)+report.MaxSchedPoints-1)/report.MaxSchedPoints) {
		described.Series = append(described.Series, report.SchedPoint{
			Seconds:    group.mean(func(r *record) int64 { return r.ms - start }) / 1000,
			GOMAXPROCS: group.mean(procs), IdleProcs: group.mean(idleProcs), Threads: group.mean(threads), SpinningThreads: group.mean(spinning),
			GlobalQueue: group.mean(func(r *record) int64 { return r.globalQueue }),
			LocalQueues: group.mean(func(r *record) int64 { return r.localQueues }),
		})
	}
	return described
}

func procs(r *record) int64     { return r.procs }
func idleProcs(r *record) int64 { return r.idleProcs }
func threads(r *record) int64   { return r.threads }
func spinning(r *record) int64  { return max(r.spinning, 0) }

func (all readings) mean(value func(*record) int64) (sum float64) {
	for _, r := range all {
		sum += float64(value(r))
	}
	return sum / float64(len(all))
}

func (all readings) extremes(value func(*record) int64) (least, most int64) {
	least = value(all[0])
	most = value(all[0])
	for _, r := range all {
		least = min(least, value(r))
		most = max(most, value(r))
	}
	return least, most
}
