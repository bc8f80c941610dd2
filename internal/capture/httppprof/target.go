package httppprof

import (
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
)

const standardRoot = "/debug/pprof"

// A Target is one process's pprof endpoints.
type Target struct {
	// Name is the address without its credentials or query, and is safe to show.
	Name string

	origin url.URL // the scheme and host
	// roots lists the paths that the endpoints may be under, the likeliest first.
	roots []string
	user  *url.Userinfo
	query url.Values
}

var errBadAddress = errors.New("give host:port or an http or https URL, such as localhost:6060; in a password, " +
	"write / ? # and % as %2F %3F %23 and %25")

// ParseTarget reads host:port, a base URL or the URL of any pprof endpoint.
// Its error never repeats the address, which may hold a password.
func ParseTarget(address string) (Target, error) {
	address = strings.TrimSpace(address)
	if address != "" && strings.Trim(address, "0123456789") == "" {
		address = ":" + address
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Target{}, errBadAddress
	}
	// In user:12/34@host the password has ended the host early, and would be taken for a port.
	if strings.Contains(u.EscapedPath()+u.Fragment, "@") || strings.Contains(strings.Split(u.RawQuery, "=")[0], "@") {
		return Target{}, errBadAddress
	}
	if u.Hostname() == "" {
		u.Host = "localhost" + u.Host
	}
	t := Target{origin: url.URL{Scheme: u.Scheme, Host: u.Host}, user: u.User, query: u.Query()}
	for _, own := range []string{"seconds", "debug", "gc"} {
		t.query.Del(own)
	}
	prefix, _, standard := strings.Cut(strings.TrimRight(u.Path, "/"), standardRoot)
	if !standard && slices.Contains([]string{"profile", "trace", "heap", "goroutine", "allocs"}, path.Base(prefix)) {
		prefix = strings.TrimRight(path.Dir(prefix), "/")
	}
	t.roots = []string{prefix + standardRoot}
	if !standard && prefix != "" {
		t.roots = append(t.roots, prefix) // the handlers may be mounted there directly
	}
	t.Name = strings.TrimPrefix(t.origin.String(), "http://") + prefix
	return t, nil
}
