// Package html writes a report as one self-contained page. It lays figures out
// and computes none. Only the flame graph needs a script.
package html

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
)

var (
	//go:embed assets/*.html
	templates embed.FS
	//go:embed assets/page.css
	pageStyle string
	//go:embed assets/charts.css
	chartStyle string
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
	t, err := template.New("page.html").Funcs(functions()).ParseFS(templates, "assets/*.html")
	if err != nil {
		return err
	}
	// A browser hashes the script with Unix line ends, however it was checked out.
	script := strings.ReplaceAll(flameScript, "\r\n", "\n")
	hash := sha256.Sum256([]byte(script))
	return t.Execute(w, page{
		Report: r, Style: template.CSS(pageStyle + chartStyle), Script: template.JS(script),
		Policy: "default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'",
	})
}
