package schedtrace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/report"
)

// maxListed bounds the processes in a report; a build starts hundreds.
const maxListed = 8

// A namedProcess is a process, and where its records came from.
type namedProcess struct {
	*process
	name string
}

// Summarize reads the logs among windows, and returns nil if there are none.
// The warnings say what it left out.
func Summarize(windows []capture.Window) (summary *report.SchedTrace, warnings []string, err error) {
	logs := slices.DeleteFunc(slices.Clone(windows), func(w capture.Window) bool { return w.Kind != capture.SchedTrace })
	if len(logs) == 0 {
		return nil, nil, nil
	}
	summary = &report.SchedTrace{}
	var all []namedProcess
	for _, w := range logs {
		log, err := readWindow(w)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", w.Name, err)
		}
		total := len(log.records) + log.damaged
		summary.Records += int64(total)
		if log.damaged > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: the figures leave out %d of %d records, cut short or garbled by other output", w.Name, log.damaged, total))
		}
		file := ""
		if len(logs) > 1 {
			file = w.Name
		}
		all = append(all, nameProcesses(splitProcesses(log.records), file)...)
	}
	listed := busiest(all)
	if len(listed) < len(all) {
		warnings = append(warnings, fmt.Sprintf("the records come from %d processes, of which the briefest and idlest are not listed; "+
			"child processes inherit GODEBUG, so build the program first instead of using go run", len(all)))
	}
	var confusable []string
	for _, p := range listed {
		summary.Processes = append(summary.Processes, describe(p))
		if p.confusable {
			confusable = append(confusable, p.name)
		}
	}
	if len(confusable) > 0 {
		warnings = append(warnings, "some records fit more than one process, by their clocks and their counts of Ps and threads, so the figures of "+
			strings.Join(confusable, ", ")+" may mix processes, and their number may be off; log each process to its own file, or keep the collector's prefixes, as with kubectl logs --prefix")
	}
	return summary, warnings, nil
}

func readWindow(w capture.Window) (*parsedLog, error) {
	in, err := w.Data.Open()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return parse(in)
}

func nameProcesses(processes []*process, file string) []namedProcess {
	named := make([]namedProcess, len(processes))
	for i, p := range processes {
		name := file
		if len(processes) > 1 {
			name = fmt.Sprintf("process %d", i+1)
			if writer := p.last().writer; writer != "" {
				name += " (" + writer + ")"
			}
			if file != "" {
				name += " of " + file
			}
		}
		named[i] = namedProcess{p, name}
	}
	return named
}

// busiest ranks the processes by the work that they were seen to do. It drops
// those seen only at start-up, unless no other was seen.
func busiest(all []namedProcess) []namedProcess {
	listed := slices.DeleteFunc(slices.Clone(all), func(p namedProcess) bool { return p.last().values[clock] == 0 })
	if len(listed) == 0 {
		listed = slices.Clone(all)
	}
	work := func(p namedProcess) float64 {
		readings := p.readings()
		return mean(readings, (*record).busy) * float64(len(readings))
	}
	slices.SortStableFunc(listed, func(a, b namedProcess) int { return cmp.Compare(work(b), work(a)) })
	return listed[:min(len(listed), maxListed)]
}

// readings leaves out the record that is written before the program has begun.
func (p *process) readings() []*record {
	if len(p.records) > 1 && p.first().values[clock] == 0 {
		return p.records[1:]
	}
	return p.records
}

func describe(p namedProcess) report.SchedProcess {
	readings := p.readings()
	_, maxQueued := extremes(readings, (*record).queued)
	_, maxThreads := extremes(readings, valueOf(threads))
	return report.SchedProcess{
		Name:                p.name,
		Records:             int64(len(p.records)),
		Seconds:             float64(p.last().values[clock]-p.first().values[clock]) / 1000,
		GOMAXPROCS:          int(p.last().values[gomaxprocs]),
		MeanIdleProcs:       mean(readings, valueOf(idleProcs)),
		MeanSpinningThreads: mean(readings, valueOf(spinning)),
		MeanQueued:          mean(readings, (*record).queued),
		MaxQueued:           int(maxQueued),
		MaxThreads:          int(maxThreads),
		Summary:             readOut(readings),
		Series:              series(p.process),
	}
}

func series(p *process) []report.SchedPoint {
	var points []report.SchedPoint
	readings := p.readings()
	for group := range slices.Chunk(readings, (len(readings)+report.MaxSchedPoints-1)/report.MaxSchedPoints) {
		points = append(points, report.SchedPoint{
			Seconds:         (mean(group, valueOf(clock)) - float64(p.first().values[clock])) / 1000,
			GOMAXPROCS:      mean(group, valueOf(gomaxprocs)),
			IdleProcs:       mean(group, valueOf(idleProcs)),
			Threads:         mean(group, valueOf(threads)),
			SpinningThreads: mean(group, valueOf(spinning)),
			GlobalQueue:     mean(group, valueOf(globalQueue)),
			LocalQueues:     mean(group, func(r *record) int64 { return r.localQueues }),
		})
	}
	return points
}

// A measure is one number of a record.
type measure func(*record) int64

func valueOf(f field) measure { return func(r *record) int64 { return r.values[f] } }

func mean(records []*record, m measure) float64 {
	sum := 0.0
	for _, r := range records {
		sum += float64(m(r))
	}
	return sum / float64(len(records))
}

func extremes(records []*record, m measure) (least, most int64) {
	least, most = m(records[0]), m(records[0])
	for _, r := range records {
		least, most = min(least, m(r)), max(most, m(r))
	}
	return least, most
}

// shareOf returns the fraction of records for which holds is true.
func shareOf(records []*record, holds func(*record) bool) float64 {
	count := 0
	for _, r := range records {
		if holds(r) {
			count++
		}
	}
	return float64(count) / float64(len(records))
}
