package httppprof

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A reach says how much a problem rules out.
type reach int

const (
	// passing may be gone by the next window.
	passing reach = iota
	// tooLong may spare a shorter window.
	tooLong
	// missing rules out one endpoint at one path.
	missing
	// unauthorized does too, and is the better advice of the two.
	unauthorized
	// hung rules out one endpoint, at whatever path.
	hung
	// fatal rules out the target.
	fatal
)

// A problem is a failed request, put as its cause and the next step. It never
// quotes a URL or a server's text, since either may hold a credential.
type problem struct {
	reach reach
	text  string
}

func (p *problem) Error() string { return p.text }

func problemf(r reach, format string, args ...any) *problem {
	return &problem{r, fmt.Sprintf(format, args...)}
}

const servePprof = `import _ "net/http/pprof" and serve http.DefaultServeMux on this port, or put the handlers' path prefix in the URL`

var (
	otherProfiler = problemf(passing, "a CPU profiler is already running, and a process can have only one; "+
		"wait for it to end, or pause the continuous profiler")
	otherTracer = problemf(passing, "an execution trace is already running, and a process can have only one; "+
		"wait for it to end, or stop a flight recorder from golang.org/x/exp/trace")
)

// refusal explains an answer other than 200.
func refusal(response *http.Response, path string) *problem {
	start, _ := io.ReadAll(io.LimitReader(response.Body, 512))
	body := string(start)
	code := response.StatusCode
	status := strings.TrimSpace(fmt.Sprintf("%d %s", code, http.StatusText(code)))
	switch {
	case code == http.StatusUnauthorized:
		return problemf(unauthorized, "the server wants valid credentials (%s); "+
			"give --user name:password or --header 'Authorization: Bearer TOKEN'", status)
	case code == http.StatusForbidden:
		return problemf(missing, "access to %s is denied (%s); check --user or --header, "+
			"or go round the proxy with kubectl port-forward or ssh -L", path, status)
	case code == http.StatusNotFound:
		return problemf(missing, "%s is not served (%s); %s", path, status, servePprof)
	case strings.HasPrefix(body, "Could not enable CPU profiling"):
		return otherProfiler
	case strings.HasPrefix(body, "Could not enable tracing"):
		return otherTracer
	case strings.Contains(body, "exceeds server's WriteTimeout"):
		return problemf(tooLong, "the server's WriteTimeout is too short for %s; raise it to 2s or more, "+
			"or serve pprof from an http.Server of its own", path)
	case strings.Contains(body, "HTTP request to an HTTPS server"), strings.Contains(body, "sent to HTTPS port"):
		return problemf(fatal, "the server speaks HTTPS; start the address with https://")
	case code/100 == 3:
		return redirected(response, path)
	}
	return problemf(tooLong, "%s answered %s; check the service's log and any proxy in front of it, "+
		"or attach to the process directly", path, status)
}

func redirected(response *http.Response, path string) *problem {
	to, err := response.Location()
	if err != nil {
		return problemf(missing, "%s redirects to nowhere; attach to the pprof port directly", path)
	}
	return problemf(missing, "%s redirects to %s://%s, which is not followed, "+
		"so that credentials stay with the host that you named; "+
		"attach to that address if it is the service, or give --header or --user if it is a login "+
		"page", path, to.Scheme, to.Host)
}

func wrongContent(path string, head []byte) *problem {
	if strings.HasPrefix(http.DetectContentType(head), "text/html") {
		return problemf(missing, "%s gave an HTML page, not pprof data; "+
			"if it is a login page give --header or --user, and otherwise %s", path, servePprof)
	}
	return problemf(missing, "%s did not give pprof data; %s", path, servePprof)
}

func cutShort(path string) *problem {
	return problemf(tooLong, "the stream from %s was cut short; check that the process is still up, "+
		"and that its WriteTimeout and any proxy's timeout are 2s or more", path)
}

// errOnlyCloses stands for cutShort when no stream ever began.
var errOnlyCloses = errors.New("the port accepts connections and closes them with no answer, " +
	"as a Docker port or a port-forward does with nothing behind it; " +
	"check that the service is up and that the forward leads to its pprof port, " +
	"which for docker -p must listen on 0.0.0.0, not localhost")

// unreadable explains an answer that began well and cannot be read.
func unreadable(path string, err error) *problem {
	if cause := errors.Unwrap(err); cause == nil || strings.Contains(cause.Error(), "unsupported trace version") {
		return problemf(tooLong, "%s: %v", path, err)
	}
	return cutShort(path)
}

// transportProblem explains a request that got no answer, or only part of one.
func transportProblem(err error, path string, waited time.Duration) *problem {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	_, unknownCA := errors.AsType[x509.UnknownAuthorityError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, badName := errors.AsType[*net.DNSError](err)
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return problemf(hung, "timed out after %s waiting for %s; the server hangs, "+
			"is overloaded or is behind a firewall, so check it with curl", waited.Round(time.Second), path)
	case unknownCA:
		return problemf(fatal, "its certificate is signed by an unknown authority; "+
			"give the CA's certificate with --ca FILE")
	case badCertificate:
		return problemf(fatal, "its certificate is not valid (%v); use a name that it covers, "+
			"and give its CA with --ca FILE", errors.Unwrap(err))
	case errors.Is(err, http.ErrSchemeMismatch):
		return problemf(fatal, "the server does not speak HTTPS; start the address with http://")
	case badName:
		return problemf(fatal, "the host name is unknown; check its spelling")
	case operation != nil && (operation.Op == "dial" || operation.Op == "proxyconnect"):
		return problemf(fatal, "cannot connect (%v); check that the service is up and serves net/http/pprof on this "+
			"port, "+
			"and reach a port that is private to its machine with kubectl port-forward or ssh -L", operation.Err)
	case operation != nil && operation.Op == "remote error":
		return problemf(fatal, "the TLS handshake failed (%v); if the server wants a client certificate, "+
			"go round it with kubectl port-forward or ssh -L", operation.Err)
	case strings.Contains(err.Error(), "failed to parse Location header"):
		return problemf(missing, "%s redirects to an address that cannot be parsed; "+
			"check the proxy in front of the service, or attach to the pprof port directly", path)
	case strings.Contains(err.Error(), "malformed HTTP"):
		return problemf(fatal, "the server does not speak HTTP/1; give the port that serves net/http/pprof")
	}
	return cutShort(path)
}
