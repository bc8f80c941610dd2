package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/schedtax/schedtax/examples/leads/internal/store"
)

const (
	maxLeadSize    = 64 << 10
	requestTimeout = 30 * time.Second
)

// serve answers requests until ctx ends, then finishes the ones in progress.
func serve(ctx context.Context, address string, m matcher, logger *log.Logger) error {
	tcp, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || !tcp.IP.IsLoopback() {
		return fmt.Errorf("-http %s: the service has no authentication, so give a loopback address such as 127.0.0.1:8080", address)
	}
	listener, err := net.ListenTCP("tcp", tcp)
	if err != nil {
		return err
	}
	logger.Printf("POST a lead to http://%s/matches", listener.Addr())

	server := &http.Server{Handler: newHandler(m, logger), ReadTimeout: requestTimeout, ErrorLog: logger}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}

func newHandler(m matcher, logger *log.Logger) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /matches", func(w http.ResponseWriter, r *http.Request) {
		result, status, err := answer(m, w, r)
		var reply any = result
		if status == http.StatusInternalServerError {
			logger.Print(err)
			err = errors.New("matching failed: the server's log has the cause")
		}
		if err != nil {
			reply = map[string]string{"error": err.Error()}
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		if err := json.NewEncoder(w).Encode(reply); err != nil {
			logger.Print(err)
		}
	})
	return http.NewCrossOriginProtection().Handler(mux)
}

func answer(m matcher, w http.ResponseWriter, r *http.Request) (result store.Result, status int, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxLeadSize))
	if err != nil {
		return result, http.StatusBadRequest, fmt.Errorf("reading a lead of at most %d bytes: %w", maxLeadSize, err)
	}
	lead, err := parseLead(body)
	if err != nil {
		return result, http.StatusBadRequest, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	result, err = m.match(ctx, lead)
	switch {
	case errors.Is(err, store.ErrUnknownListing):
		return result, http.StatusUnprocessableEntity, err
	case err != nil:
		return result, http.StatusInternalServerError, err
	}
	return result, http.StatusOK, nil
}
