package main

import (
	"fmt"
	"net"
	"net/http"
	_ "net/http/pprof" // adds /debug/pprof to the default mux
	"time"
)

// servePprof serves profiles until the listener is closed. They reveal the
// command line and can slow the process, so only loopback is allowed.
func servePprof(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("-pprof takes an address such as 127.0.0.1:6060: %w", err)
	}
	if resolved.IP == nil {
		resolved.IP = net.IPv4(127, 0, 0, 1)
	}
	if !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("-pprof %s is not on loopback: use 127.0.0.1:%d", address, resolved.Port)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("-pprof: %w", err)
	}
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // returns when the listener is closed
	return listener, nil
}
