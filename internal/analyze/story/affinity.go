package story

import (
	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/report"
)

func (t *teller) addAffinity() {
	a := &t.Affinity
	lines := tally[report.Moves]{}
	for _, f := range t.bill.Flows {
		if !isProgram(f.Edge) {
			continue
		}
		addMoves(&a.Moves, f)
		addMoves(lines.at(flowLine(f.To)), f)
		if (f.Kind == evidence.Woken || f.Kind == evidence.Created) && f.Waker != nil {
			a.Wakeups += f.Affinity.Runs
			a.NextOnWakersProc += f.Affinity.Next
		}
	}
	a.Lines = []report.MoveLine{}
	for _, line := range lines.top(func(m *report.Moves) float64 { return float64(m.OtherProc + m.OtherThread) }) {
		a.Lines = append(a.Lines, report.MoveLine{Location: t.locate(line), Moves: *lines[line]})
	}
}

// addMoves infers the cause of a flow's moves from the queue that the runtime
// uses for its kind. A goroutine that is woken goes to its waker's P, so if it
// runs on a third, it was taken from there.
func addMoves(m *report.Moves, f *attribute.Flow) {
	a := f.Affinity
	m.Resumes += a.Resumes
	m.OtherProc += a.OtherProc
	m.OtherThread += a.OtherThread
	switch f.Kind {
	case evidence.Syscall:
		m.Causes.Syscall += a.OtherProc
	case evidence.Polled:
		m.Causes.Poller += a.OtherProc
	case evidence.Preempted, evidence.Yielded:
		m.Causes.GlobalQueue += a.OtherProc
	default:
		m.Causes.Waker += a.Followed
		m.Causes.Stolen += a.OtherProc - a.Followed
	}
}
