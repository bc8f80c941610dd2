// Package loopback connects the two halves of a benchmark program over TCP.
package loopback

import (
	"encoding/json"
	"net"
	"net/http"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

// Listen opens a free loopback port.
func Listen() net.Listener {
	return work.Must(net.Listen("tcp", "127.0.0.1:0"))
}

// Pair returns the two ends of a new connection.
func Pair() (client, server net.Conn) {
	ln := Listen()
	defer ln.Close()
	client = work.Must(net.Dial("tcp", ln.Addr().String()))
	return client, work.Must(ln.Accept())
}

// Serve runs srv until the program ends, and returns its URL.
func Serve(srv *http.Server) string {
	ln := Listen()
	go func() { work.Check(srv.Serve(ln)) }()
	return "http://" + ln.Addr().String()
}

// Reply decodes the JSON number that an HTTP call returned.
func Reply(resp *http.Response, err error) (n uint64) {
	work.Check(err)
	defer resp.Body.Close()
	work.Check(json.NewDecoder(resp.Body).Decode(&n))
	return n
}
