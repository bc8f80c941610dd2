package text

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
)

var outcomeLooks = map[report.Outcome]string{
	report.Saves:        green,
	report.Unverified:   yellow,
	report.Breaks:       yellow,
	report.DoesNotBuild: yellow,
}

// WriteTrial prints the ranked changes, what is known of each, and the best one's patch.
func WriteTrial(w io.Writer, t *report.Trial, style Style) error {
	p := &printer{Style: style}
	p.sentence(bold, "schedtax: ", bold, trialOutcome(t))
	p.sentence("", "  ", faint, trialFacts(t))
	if len(t.Experiments) > 0 {
		p.wideTable(trialTable(t))
	}
	for i := range t.Experiments {
		p.experiment(t, i)
	}
	if len(t.Untried) > 0 {
		p.line("")
	}
	for _, untried := range t.Untried {
		p.sentence(bold, "not tried: ", "", untriedSentence(untried))
	}
	p.notes(trialNotes(t))
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *printer) experiment(t *report.Trial, i int) {
	e := &t.Experiments[i]
	details := experimentDetails(t, e)
	if len(details) == 0 {
		return
	}
	look := cmp.Or(outcomeLooks[e.Outcome], faint)
	if e.TradeOff {
		look = yellow
	}
	p.line("")
	p.sentence(look, fmt.Sprintf("%d. %s: ", i+1, outcomeWord(e)), bold, e.Change)
	if e.File != "" {
		p.line("  %s %s", p.paint(blue, "-->"), p.paint("", position(e.Location)))
	}
	for _, d := range details {
		first, rest, _ := strings.Cut(d.text, "\n")
		p.sentence(blue, fmt.Sprintf("   = %-13s", d.label+":"), "", first)
		p.verbatim("       ", rest)
	}
	const maxPatchLines = 120
	if e == t.Best() && hasOwnPatch(e) && strings.Count(e.Patch, "\n") <= maxPatchLines {
		p.line("")
		p.verbatim("", e.Patch)
	}
}

// hasOwnPatch reports whether a change has a patch that is news to the user, and that no command makes for them.
func hasOwnPatch(e *report.Experiment) bool {
	return e.Patch != "" && e.Kind != report.KindPatch && e.Kind != report.KindUpgrade
}

// verbatim keeps the spaces at the ends of lines, which a patch needs.
func (p *printer) verbatim(indent, text string) {
	for line := range strings.Lines(text) {
		p.WriteString(indent + terminal.Safe(strings.TrimRight(line, "\r\n")) + "\n")
	}
}

var backticks = regexp.MustCompile("`{3,}")

// WriteTrialMarkdown prints what WriteTrial does, with every winner's patch, for a pull request.
func WriteTrialMarkdown(w io.Writer, t *report.Trial) error {
	p := &printer{}
	p.line("### schedtax: %s\n\n%s", escapeMarkdown(trialOutcome(t)), escapeMarkdown(trialFacts(t)))
	p.markdownTable(trialTable(t))
	for i := range t.Experiments {
		e := &t.Experiments[i]
		if details := experimentDetails(t, e); len(details) > 0 {
			p.line("\n**%d. %s: %s**\n", i+1, outcomeWord(e), escapeMarkdown(e.Change))
			for _, d := range details {
				p.line("- %s: %s", d.label, escapeMarkdown(strings.Join(strings.Fields(d.text), " ")))
			}
		}
		if e.Outcome == report.Saves && e.Patch != "" {
			// The fence is longer than any in the patch.
			fence := "```" + strings.Join(backticks.FindAllString(e.Patch, -1), "")
			p.line("\n%sdiff", fence)
			p.verbatim("", e.Patch+fence)
		}
	}
	var notes []string
	for _, untried := range t.Untried {
		notes = append(notes, "not tried: "+untriedSentence(untried))
	}
	p.markdownNotes(append(notes, trialNotes(t)...))
	_, err := io.WriteString(w, p.String())
	return err
}
