package schedtrace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// readOut says what the readings show, and then what that suggests.
func (all readings) readOut() []string {
	full := all.count(func(r *record) bool { return r.idleProcs == 0 })
	spun := all.count(func(r *record) bool { return r.spinning > 0 })
	backlog := all.count(func(r *record) bool { return r.idleProcs == 0 && r.queued() >= r.procs })
	meaning := "There were mostly Ps to spare. Goroutines that hand work straight to each other do not show in a log, so this does not rule out waste."
	switch {
	case len(all) < 5:
		meaning = "Each reading is one instant, and these are too few to show a pattern."
	case 4*spun >= len(all):
		meaning = "Frequent spinning suggests that goroutines are woken for very short pieces of work; a log cannot say where, or at what cost."
	case 2*backlog >= len(all):
		meaning = "There was mostly more work than Ps to run it, so goroutines waited their turn; a log cannot say how much of that work was useful."
	case 2*full >= len(all):
		meaning = "The Ps were mostly all in use, with short queues; a log cannot say how much of that work was useful."
	case all.mean((*record).busy) < 0.1:
		meaning = "The process was nearly idle at these instants; short bursts between them would not show."
	}
	use := fmt.Sprintf("GOMAXPROCS was %s. Of these Ps, the slots that run goroutines, %s were idle on average; every P was busy in %d of %d readings.",
		all.span(procs), all.average(idleProcs), full, len(all))
	return slices.Concat([]string{use, all.saySpinning(spun), all.sayQueues(), all.sayThreads()}, all.sayGoroutines(), []string{meaning})
}

func (all readings) saySpinning(spun int) string {
	if all[0].spinning < 0 {
		return "This Go release does not log spinning threads."
	} else if spun == 0 {
		return "No thread was seen spinning, that is, using CPU to look for work."
	}
	_, most := all.extremes(spinning)
	return fmt.Sprintf("Threads were spinning, that is, using CPU to look for work, in %d of %d readings: %s on average and %d at most.",
		spun, len(all), all.average(spinning), most)
}

func (all readings) sayQueues() string {
	_, most := all.extremes((*record).queued)
	if most == 0 {
		return "No goroutine was seen waiting for a P."
	}
	trend := ""
	if third := len(all) / 3; third >= 2 {
		early := all[:third].mean((*record).queued)
		late := all[len(all)-third:].mean((*record).queued)
		noise := all.mean(procs)
		if late > 2*early+noise {
			trend = fmt.Sprintf("; the queues grew from about %.0f to %.0f", early, late)
		} else if early > 2*late+noise {
			trend = fmt.Sprintf("; the queues shrank from about %.0f to %.0f", early, late)
		}
	}
	return fmt.Sprintf("Goroutines waiting for a P numbered %s on average and %d at most%s.", all.average((*record).queued), most, trend)
}

func (all readings) sayThreads() string {
	const spare = 20 // the runtime keeps a few threads of its own, and spares for the Ps
	sentence := "The process had " + all.span(threads) + " threads"
	if all.count(func(r *record) bool { return r.threads > 2*r.procs+spare }) > 0 {
		sentence += ", far more than Ps: the runtime adds one for each goroutine that blocks in a system call or cgo, or is locked to its thread"
	}
	return sentence + "."
}

// sayGoroutines describes scheddetail's fullest list, which is the least likely to have been cut short.
func (all readings) sayGoroutines() []string {
	listed := func(r *record) (n int) {
		for _, count := range r.states {
			n += count
		}
		return n
	}
	r := slices.MaxFunc(all, func(a, b *record) int { return cmp.Compare(listed(a), listed(b)) })
	if r.states == nil {
		return nil
	}
	var parts []string
	commonest := func(a, b string) int { return cmp.Or(cmp.Compare(r.states[b], r.states[a]), cmp.Compare(a, b)) }
	for _, state := range slices.SortedFunc(maps.Keys(r.states), commonest) {
		if state != "" && len(parts) < 4 {
			parts = append(parts, fmt.Sprintf("%d %s", r.states[state], state))
		}
	}
	return []string{strings.TrimSuffix(fmt.Sprintf("Goroutines numbered %d at most, with %s", listed(r), strings.Join(parts, ", ")), ", with ") + "."}
}

func (all readings) count(holds func(*record) bool) int {
	return len(all) - len(slices.DeleteFunc(slices.Clone(all), holds))
}

func (all readings) average(value func(*record) int64) string {
	return strings.TrimSuffix(fmt.Sprintf("%.1f", all.mean(value)), ".0")
}

func (all readings) span(value func(*record) int64) string {
	least, most := all.extremes(value)
	if least == most {
		return fmt.Sprint(most)
	}
	return fmt.Sprintf("%d to %d", least, most)
}
