package text

import "github.com/schedtax/schedtax/internal/report"

// story prints the scheduler's side: for a healthy program, only what is notable.
func (p *printer) story(r *report.Report) {
	s := r.Scheduler
	if s == nil {
		return
	}
	p.line("")
	for _, remark := range s.Summary {
		if remark.Notable || r.Verdict != report.Healthy {
			p.sentence(bold, remark.Topic+": ", "", remark.Text)
		}
	}
}
