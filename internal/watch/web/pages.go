package web

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/analyze"
	"github.com/schedtax/schedtax/internal/render/html"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/source"
	"github.com/schedtax/schedtax/internal/units"
	"github.com/schedtax/schedtax/internal/watch/store"
)

//go:embed index.html
var indexText string

var indexPage = template.Must(template.New("index").Funcs(template.FuncMap{
	"time": store.FormatTime, "number": units.Number, "duration": units.Duration, "link": reportLink,
	// A long import path may break after each slash.
	"pathParts": func(path string) []string { return strings.SplitAfter(path, "/") },
}).Parse(indexText))

// These bound the size of the index. The form reaches what they leave out.
const (
	maxTargets = 200
	maxPeriods = 50
)

// An index is what its template sees.
type index struct {
	Since, Until, Zone string
	Targets            []indexTarget
	// Omitted counts the targets that are not shown.
	Omitted int
}

type indexTarget struct {
	store.Series
	// Whole is all of the target's evidence in the stretch. Periods holds the latest parts of it, and Omitted counts the others.
	Whole   store.Period
	Periods []store.Period
	Omitted int
}

func reportLink(id string, p store.Period) string {
	query := url.Values{"target": {id}, "since": {p.From.Format(time.RFC3339Nano)}, "until": {p.To.Format(time.RFC3339Nano)}}
	return "report?" + query.Encode()
}

// parseQuery answers the request itself if it cannot be understood.
func parseQuery(w http.ResponseWriter, r *http.Request) (q store.Query, ok bool) {
	q, err := store.ParseStretch(r.FormValue("since"), r.FormValue("until"), time.Now())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return q, false
	}
	q.Target = r.FormValue("target")
	q.Version = r.FormValue("version")
	return q, true
}

func (s *Server) serveIndex(w http.ResponseWriter, r *http.Request) {
	q, ok := parseQuery(w, r)
	if !ok {
		return
	}
	page := index{Since: r.FormValue("since"), Until: r.FormValue("until"), Zone: time.Now().Format("MST")}
	for _, series := range s.Store.Index().Select(q) {
		periods := series.Periods(q.Since, q.Until)
		t := indexTarget{Series: series, Whole: store.Period{From: periods[0].From, To: periods[len(periods)-1].To}}
		for _, p := range periods {
			t.Whole.Cores += p.Cores * p.To.Sub(p.From).Seconds() / max(t.Whole.To.Sub(t.Whole.From), 1).Seconds()
		}
		if q.Since.After(t.Whole.From) {
			t.Whole.From = q.Since
		}
		if !q.Until.IsZero() && q.Until.Before(t.Whole.To) {
			t.Whole.To = q.Until
		}
		t.Omitted = max(len(periods)-maxPeriods, 0)
		t.Periods = periods[t.Omitted:]
		page.Targets = append(page.Targets, t)
	}
	slices.SortStableFunc(page.Targets, func(a, b indexTarget) int { return cmp.Compare(b.Whole.Cores, a.Whole.Cores) })
	page.Omitted = max(len(page.Targets)-maxTargets, 0)
	page.Targets = page.Targets[:len(page.Targets)-page.Omitted]
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'")
	send(w, "text/html; charset=utf-8", func(out *bytes.Buffer) error { return indexPage.Execute(out, page) })
}

func (s *Server) serveReport(w http.ResponseWriter, r *http.Request) {
	q, ok := parseQuery(w, r)
	if !ok {
		return
	}
	result, err := s.diagnose(r, q, func() *store.Index { return s.Store.Index() })
	switch {
	case errors.Is(err, store.ErrNothing):
		http.Error(w, err.Error(), http.StatusNotFound)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		send(w, "text/html; charset=utf-8", func(out *bytes.Buffer) error { return html.Write(out, result) })
	}
}

// diagnose reports on a stretch, once no other analysis is running.
func (s *Server) diagnose(r *http.Request, q store.Query, list func() *store.Index) (*report.Report, error) {
	select {
	case s.busy <- struct{}{}:
		defer func() { <-s.busy }()
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	stretch, err := store.Load(func() (*store.Index, error) { return list(), nil }, q)
	if err != nil {
		return nil, err
	}
	finder := source.NewFinder(source.NewOwners(stretch.Program.Modules), source.Roots(s.SourceDirs), nil)
	result := analyze.Diagnose(stretch.Program, stretch.Segments, finder)
	result.Warnings = slices.Concat(stretch.Warnings, result.Warnings)
	return result, nil
}

// send writes a whole answer or an error, and never half of each.
func send(w http.ResponseWriter, contentType string, write func(*bytes.Buffer) error) {
	var body bytes.Buffer
	if err := write(&body); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", contentType)
	_, _ = body.WriteTo(w) // the client may have gone
}
