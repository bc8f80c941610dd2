package httppprof

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
)

// Access holds what is needed to be let in. It applies to every target.
type Access struct {
	header http.Header
	user   *url.Userinfo
	roots  *x509.CertPool
}

var headerLine = regexp.MustCompile(`^([\w!#$%&'*+.^|~-]+):[ \t]*([^\x00-\x08\x0a-\x1f\x7f]*)$`)

// AddHeader adds "Name: value", or each such line of the file that "@path" names.
// Its error never repeats the header.
func (a *Access) AddHeader(header string) error {
	if path, ok := strings.CutPrefix(header, "@"); ok {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		header = strings.TrimPrefix(string(content), "\ufeff")
	}
	for line := range strings.Lines(header) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		match := headerLine.FindStringSubmatch(line)
		if match == nil {
			return errors.New("write each header as 'Name: value'")
		}
		// Commands copied from a browser have it, and net/http unpacks only what it asked for itself.
		if strings.EqualFold(match[1], "Accept-Encoding") {
			continue
		}
		if a.header == nil {
			a.header = http.Header{}
		}
		a.header.Add(match[1], match[2])
	}
	return nil
}

// SetUser sets the "name:password" of basic authentication, for targets whose URL has none.
func (a *Access) SetUser(credentials string) error {
	name, password, ok := strings.Cut(credentials, ":")
	if !ok {
		return errors.New("write it as name:password")
	}
	a.user = url.UserPassword(name, password)
	return nil
}

// TrustCA trusts the certificates in a PEM file, beside the system's.
func (a *Access) TrustCA(path string) error {
	pem, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	a.roots, err = x509.SystemCertPool()
	if err != nil {
		a.roots = x509.NewCertPool()
	}
	if !a.roots.AppendCertsFromPEM(pem) {
		return fmt.Errorf("%s holds no PEM certificate; give the CA's certificate, "+
			"which starts with -----BEGIN CERTIFICATE-----", path)
	}
	return nil
}

func (a *Access) authorize(request *http.Request, t Target) {
	for name, values := range a.header {
		request.Header[name] = values
	}
	if host := a.header.Get("Host"); host != "" {
		request.Host = host
	}
	user := t.user
	if user == nil {
		user = a.user
	}
	if user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
}

func (a *Access) hasSecrets(t Target) bool {
	return len(a.header) > 0 || a.user != nil || t.user != nil || len(t.query) > 0
}

// newHTTPClient returns a client that shows credentials to t alone.
func (a *Access) newHTTPClient(t Target) *http.Client {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: a.roots}, ForceAttemptHTTP2: true}
	// A proxy can read plain HTTP, but only tunnels HTTPS.
	if t.origin.Scheme == "https" || !a.hasSecrets(t) {
		transport.Proxy = http.ProxyFromEnvironment
	}
	return &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		const mostRedirects = 5
		if next.URL.Scheme != t.origin.Scheme || next.URL.Host != t.origin.Host || len(via) > mostRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}}
}
