// Package github writes findings as the workflow commands that GitHub Actions shows on their lines.
package github

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

var (
	message  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Write annotates each finding, of CPU or of delay.
// Root gives the checkout that holds a file, or "" if none does.
func Write(w io.Writer, r *report.Report, root func(file string) string) error {
	var out strings.Builder
	for _, f := range slices.Concat(r.Findings, r.Latency.Findings) {
		place, text := "", f.Headline
		if rel, err := filepath.Rel(root(f.File), f.File); err == nil && filepath.IsAbs(f.File) {
			place = fmt.Sprintf("file=%s,line=%d,", property.Replace(filepath.ToSlash(rel)), f.Line)
		} else if f.Display != "" {
			text = fmt.Sprintf("%s:%d: %s", f.Display, f.Line, text)
		}
		if f.Saving != nil {
			text += fmt.Sprintf("\nPredicted saving: %s of CPU.", units.Percent(f.Saving.Share))
		}
		if f.Delay != nil {
			text += fmt.Sprintf("\nRequests wait %s.", f.Delay)
		}
		text += "\nHelp: " + f.Remedy
		title := "schedtax: " + f.Rule
		fmt.Fprintf(&out, "::warning %stitle=%s::%s\n", place, property.Replace(title), message.Replace(text))
	}
	_, err := io.WriteString(w, out.String())
	return err
}
