package web

// This file serves profiles as Pyroscope and Parca scrape them. Both find their targets by
// Prometheus's HTTP service discovery, and ask each for /debug/pprof/profile?seconds=N.

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/schedtax/schedtax/internal/render/pprofout"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/watch/store"
)

const (
	// defaultSeconds is the same as net/http/pprof's.
	defaultSeconds = 30
	maxSeconds     = 600
	// A target is offered to scrapers while its latest evidence is no older than this.
	offeredFor = 10 * time.Minute
)

type targetGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

func (s *Server) serveTargets(w http.ResponseWriter, r *http.Request) {
	groups := []targetGroup{}
	for _, series := range s.Store.Index().Select(store.Query{Since: time.Now().Add(-offeredFor)}) {
		groups = append(groups, targetGroup{Targets: []string{r.Host}, Labels: map[string]string{
			"__param_target": series.ID, "service_name": series.Program, "version": series.Version,
			"container": series.Container, "pod": series.Pod, "process": series.Where(),
		}})
	}
	send(w, "application/json", func(out *bytes.Buffer) error { return json.NewEncoder(out).Encode(groups) })
}

// serveProfile gives the profile of a stretch if one is named. Otherwise it waits, as net/http/pprof does, and gives
// the evidence that was stored meanwhile. So a scraper that asks again at once gets everything exactly once.
func (s *Server) serveProfile(w http.ResponseWriter, r *http.Request) {
	q, ok := parseQuery(w, r)
	if !ok {
		return
	}
	list := func() *store.Index { return s.Store.Index() }
	var waited time.Duration
	if q.Since.IsZero() && q.Until.IsZero() {
		seconds, err := strconv.Atoi(cmp.Or(r.FormValue("seconds"), strconv.Itoa(defaultSeconds)))
		if err != nil || seconds < 1 || seconds > maxSeconds {
			http.Error(w, "seconds must be a whole number from 1 to "+strconv.Itoa(maxSeconds), http.StatusBadRequest)
			return
		}
		before := s.Store.Index().Select(q)
		if len(before) == 0 {
			http.Error(w, "there is no such target yet; /targets lists them", http.StatusNotFound)
			return
		}
		waited = time.Duration(seconds) * time.Second
		select {
		case <-time.After(waited):
		case <-r.Context().Done():
			return
		}
		if !s.HasCPUToSpare() {
			http.Error(w, "the watcher has used its CPU budget; scrape less often, or raise --budget", http.StatusServiceUnavailable)
			return
		}
		list = func() *store.Index { return s.storedSince(before) }
	}
	result, err := s.diagnose(r, q, list)
	switch {
	case errors.Is(err, store.ErrNothing) && waited > 0:
		result = &report.Report{Program: report.Program{Started: time.Now().Add(-waited), WallSeconds: waited.Seconds()}}
	case errors.Is(err, store.ErrNothing):
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	send(w, "application/octet-stream", func(out *bytes.Buffer) error { return pprofout.WriteWhole(out, result) })
}

// storedSince lists what has been added to some series since they were listed.
func (s *Server) storedSince(before []store.Series) *store.Index {
	ends := map[string]time.Time{}
	var ids []string
	for _, series := range before {
		ids = append(ids, series.ID)
		ends[series.ID] = series.Pieces[len(series.Pieces)-1].End
	}
	index := s.Store.Index(ids...)
	for i := range index.Series {
		series := &index.Series[i]
		series.Pieces = slices.DeleteFunc(series.Pieces, func(p store.Piece) bool { return !p.End.After(ends[series.ID]) })
	}
	return index
}
