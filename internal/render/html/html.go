// Package html writes a report as one self-contained page. It lays the report's figures out
// and adds them up, but estimates none. Only the flame graph needs a script.
//
// Each section has a template in assets, and a Go file of the same name for what needs more than a template.
package html

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

var (
	//go:embed assets/*.html
	templates embed.FS
	//go:embed assets/page.css
	pageStyle string
	//go:embed assets/charts.css
	chartStyle string
	//go:embed assets/delay.css
	delayStyle string
	//go:embed assets/flame.js
	flameScript string
)

// A page is what the templates see.
type page struct {
	*report.Report
	Style  template.CSS
	Script template.JS
	// Policy lets the page run its own script, and load nothing.
	Policy string
}

// Write writes the page.
func Write(w io.Writer, r *report.Report) error {
	t, err := template.New("page.html").Funcs(functions(r)).ParseFS(templates, "assets/*.html")
	if err != nil {
		return err
	}
	// A browser hashes the script with Unix line ends, however it was checked out.
	script := strings.ReplaceAll(flameScript, "\r\n", "\n")
	hash := sha256.Sum256([]byte(script))
	scriptSource := "'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'"
	return t.Execute(w, page{
		Report: r,
		Style:  template.CSS(pageStyle + chartStyle + delayStyle),
		Script: template.JS(script),
		Policy: "default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src " + scriptSource,
	})
}

// functions returns what the templates may call.
func functions(r *report.Report) template.FuncMap {
	return template.FuncMap{
		// Figures.
		"percent":  units.Percent,
		"number":   units.Number,
		"count":    units.Count,
		"bytes":    units.Bytes,
		"plural":   units.Plural[int],
		"tenths":   tenths,
		"duration": duration,
		"delay":    delay,
		"cores":    func(share float64) string { return cores(share, r.Program.Cores) },
		"width":    width,
		"part":     part,

		// Text that may come from the program.
		"plain":    plain,
		"position": position,
		"fileLine": fileLine,
		"place":    placeHTML,
		"code":     codeHTML,
		"path":     pathHTML,
		"sentence": sentenceHTML,
		"revision": shortRevision,

		// The sections' data.
		"cards":       cards,
		"bill":        newBill,
		"flame":       newFlame,
		"delayChart":  newDelayChart,
		"episodes":    newEpisodes,
		"wakeDiagram": newWakeDiagram,
		"traceCharts": traceCharts,
		"logCharts":   logCharts,
		"columns":     columns,
		"remarks":     remarks,
		"mainWaits":   mainWaits,
	}
}
