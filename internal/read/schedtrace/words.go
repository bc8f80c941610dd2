package schedtrace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// fewReadings is the number below which instants say little about the whole.
const fewReadings = 5

// readOut says what the readings show, and then what that suggests.
func readOut(readings []*record) []string {
	var sentences []string
	for _, say := range []func([]*record) string{sayProcs, saySpinning, sayQueues, sayThreads, sayGoroutines, sayMeaning} {
		if sentence := say(readings); sentence != "" {
			sentences = append(sentences, sentence)
		}
	}
	return sentences
}

func allBusy(r *record) bool     { return r.values[idleProcs] == 0 }
func hasSpinners(r *record) bool { return r.values[spinning] > 0 }

func sayProcs(readings []*record) string {
	least, most := extremes(readings, valueOf(gomaxprocs))
	procs := fmt.Sprintf("was %d", most)
	if least != most {
		procs = fmt.Sprintf("varied from %d to %d", least, most)
	}
	return fmt.Sprintf("GOMAXPROCS %s. Of these Ps, the slots that run goroutines, %s were idle on average; every P was busy in %s.",
		procs, average(readings, valueOf(idleProcs)), howMany(readings, allBusy))
}

func saySpinning(readings []*record) string {
	_, most := extremes(readings, valueOf(spinning))
	switch {
	case !readings[0].hasValue(spinning):
		return "This Go release does not log spinning threads."
	case most == 0:
		return "No thread was seen spinning, that is, using CPU to look for work."
	}
	return fmt.Sprintf("Threads were spinning, that is, using CPU to look for work, in %s: %s on average and %d at most.",
		howMany(readings, hasSpinners), average(readings, valueOf(spinning)), most)
}

func sayQueues(readings []*record) string {
	_, most := extremes(readings, (*record).queued)
	if most == 0 {
		return "No goroutine was seen waiting for a P."
	}
	sentence := fmt.Sprintf("Goroutines waiting for a P numbered %s on average and %d at most", average(readings, (*record).queued), most)
	if third := len(readings) / 3; third >= 2 {
		early, late := mean(readings[:third], (*record).queued), mean(readings[len(readings)-third:], (*record).queued)
		noise := mean(readings, valueOf(gomaxprocs))
		switch {
		case late > 2*early+noise:
			sentence += fmt.Sprintf("; the queues grew from about %.0f to %.0f", early, late)
		case early > 2*late+noise:
			sentence += fmt.Sprintf("; the queues shrank from about %.0f to %.0f", early, late)
		}
	}
	return sentence + "."
}

func sayThreads(readings []*record) string {
	// The runtime keeps a few threads of its own, and spares for the Ps.
	const spare = 20
	least, most := extremes(readings, valueOf(threads))
	sentence := fmt.Sprintf("The process had %d to %d threads", least, most)
	if least == most {
		sentence = fmt.Sprintf("The process had %d threads", most)
	}
	if _, procs := extremes(readings, valueOf(gomaxprocs)); most > 2*procs+spare {
		sentence += ", far more than Ps: the runtime adds one for each goroutine that blocks in a system call or cgo, or is locked to its thread"
	}
	return sentence + "."
}

func sayGoroutines(readings []*record) string {
	listed := slices.DeleteFunc(slices.Clone(readings), func(r *record) bool { return r.census == nil })
	if len(listed) == 0 {
		return ""
	}
	// The fullest list is the least likely to have been cut short.
	c := slices.MaxFunc(listed, func(a, b *record) int { return cmp.Compare(a.census.goroutines, b.census.goroutines) }).census
	reasons := slices.SortedFunc(maps.Keys(c.waiting), func(a, b string) int {
		return cmp.Or(cmp.Compare(c.waiting[b], c.waiting[a]), cmp.Compare(a, b))
	})
	var parts []string
	for _, reason := range reasons[:min(len(reasons), 3)] {
		parts = append(parts, fmt.Sprintf("%d waiting on %q", c.waiting[reason], reason))
	}
	if c.inSyscall > 0 {
		parts = append(parts, fmt.Sprintf("%d in system calls", c.inSyscall))
	}
	sentence := fmt.Sprintf("Goroutines numbered %d at most", c.goroutines)
	if len(parts) > 0 {
		sentence += ", with " + strings.Join(parts, ", ")
	}
	return sentence + "."
}

func sayMeaning(readings []*record) string {
	backlog := func(r *record) bool { return allBusy(r) && r.queued() >= r.values[gomaxprocs] }
	switch {
	case len(readings) < fewReadings:
		return "Each reading is one instant, and these are too few to show a pattern."
	case shareOf(readings, hasSpinners) >= 0.25:
		return "Frequent spinning suggests that goroutines are woken for very short pieces of work; a log cannot say where, or at what cost."
	case shareOf(readings, backlog) >= 0.5:
		return "There was mostly more work than Ps to run it, so goroutines waited their turn; a log cannot say how much of that work was useful."
	case shareOf(readings, allBusy) >= 0.5:
		return "The Ps were mostly all in use, with short queues; a log cannot say how much of that work was useful."
	case mean(readings, (*record).busy) < 0.1:
		return "The process was nearly idle at these instants; short bursts between them would not show."
	}
	return "There were mostly Ps to spare. Goroutines that hand work straight to each other do not show in a log, so this does not rule out waste."
}

// average writes a mean to one decimal place, if it needs it.
func average(readings []*record, m measure) string {
	return strings.TrimSuffix(fmt.Sprintf("%.1f", mean(readings, m)), ".0")
}

// howMany words the number of readings for which holds is true.
func howMany(readings []*record, holds func(*record) bool) string {
	if len(readings) == 1 {
		if holds(readings[0]) {
			return "the one reading"
		}
		return "no reading"
	}
	return fmt.Sprintf("%.0f of %d readings", shareOf(readings, holds)*float64(len(readings)), len(readings))
}
