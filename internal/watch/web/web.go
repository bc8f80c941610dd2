// Package web serves a watcher's metrics, its reports and its profiles.
package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/schedtax/schedtax/internal/watch/store"
)

// A Server answers from a store that is being written.
type Server struct {
	Store   *store.Writer
	Metrics prometheus.Gatherer
	// SourceDirs are folders that hold the programs' source.
	SourceDirs []string
	// Password is needed for everything but the metrics, if it is set.
	Password string
	// Loopback is set if only this machine can connect. If not, and there is no password, only the metrics are served.
	Loopback bool
	// HasCPUToSpare reports whether the watcher is within its budget.
	HasCPUToSpare func() bool

	// busy lets one analysis run at a time, which bounds the memory that they take.
	busy chan struct{}
}

// Handler returns the handler of all the paths.
func (s *Server) Handler() http.Handler {
	s.busy = make(chan struct{}, 1)
	mux := http.NewServeMux()
	// Compressing would take more CPU than gathering does.
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{DisableCompression: true}))
	mux.Handle("GET /{$}", s.guard(s.serveIndex))
	mux.Handle("GET /report", s.guard(s.serveReport))
	mux.Handle("GET /debug/pprof/profile", s.guard(s.serveProfile))
	mux.Handle("GET /targets", s.guard(s.serveTargets))
	return mux
}

// guard keeps a page, which may quote source, from those who may not see it.
func (s *Server) guard(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case s.Password != "" && !s.knowsPassword(r):
			w.Header().Set("WWW-Authenticate", `Basic realm="schedtax", charset="UTF-8"`)
			http.Error(w, "Give the password that is in the watcher's --password-file. Any user name will do.",
				http.StatusUnauthorized)
		case s.Password == "" && (!s.Loopback || !namesLoopback(r.Host)):
			http.Error(w, "These pages quote source code, so without a password they are served only as localhost. "+
				"Start 'schedtax watch' with --password-file.", http.StatusForbidden)
		default:
			serve(w, r)
		}
	}
}

func (s *Server) knowsPassword(r *http.Request) bool {
	_, given, isBasic := r.BasicAuth()
	if !isBasic {
		given = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	}
	// Comparing hashes takes the same time whatever their lengths.
	got := sha256.Sum256([]byte(given))
	want := sha256.Sum256([]byte(s.Password))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// namesLoopback checks a Host header. Another site could point its own name at 127.0.0.1, and read the pages.
func namesLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return host == "localhost" || err == nil && address.IsLoopback()
}
