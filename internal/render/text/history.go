package text

import (
	"io"
	"time"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
	"github.com/schedtax/schedtax/internal/units"
)

// WriteHistory lists what happened to each target of schedtax watch.
func WriteHistory(w io.Writer, history *report.History, style Style) error {
	p := &printer{Style: style}
	for i, target := range history.Targets {
		if i > 0 {
			p.line("")
		}
		name := target.Program + " (" + target.Where
		if target.Version != "" {
			name += ", version " + target.Version
		}
		p.line("%s", p.paint(bold, name+")"))
		rows := [][]string{{"from (" + time.Now().Format("MST") + ")", "for", "cores", "what happened"}}
		for _, period := range target.Periods {
			length := period.To.Sub(period.From).Round(time.Second)
			from := period.From.Local().Format(time.DateTime)
			rows = append(rows, []string{from, length.String(), units.Number(period.Cores), terminal.Safe(whatHappened(period))})
		}
		p.wideTable(rows)
	}
	if history.Next != "" {
		p.line("\n%s report on the largest spike:\n      %s", p.paint(bold, "next:"), p.paint("", history.Next))
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func whatHappened(period *report.HistoryPeriod) string {
	var said string
	switch period.Spike {
	case "":
		return "as usual"
	case "cpu":
		said = "CPU spike"
	default:
		said = "a delay of " + units.Seconds(period.DelaySeconds)
	}
	if period.Cause != "" {
		said += ": " + period.Cause
	}
	return said
}
