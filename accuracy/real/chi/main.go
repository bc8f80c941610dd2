// Command chi serves JSON through the chi router with its usual middleware, and logs each request with logrus.
package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/sirupsen/logrus"

	"github.com/schedtax/schedtax/accuracy/internal/loopback"
	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const clients = 16

func main() {
	work.Main("turn the timeout off, or use one P at a light load", func(fixed bool) uint64 {
		if fixed && work.Light() {
			runtime.GOMAXPROCS(1)
		}
		logger := logrus.New()
		logger.SetOutput(work.Must(os.OpenFile(os.DevNull, os.O_WRONLY, 0)))
		router := chi.NewRouter()
		router.Use(middleware.RequestID, middleware.Recoverer)
		if !fixed || work.Light() {
			router.Use(middleware.Timeout(time.Minute)) // CULPRIT
		}
		router.Get("/prices/{id}", func(w http.ResponseWriter, r *http.Request) {
			id := work.Must(strconv.ParseUint(chi.URLParam(r, "id"), 10, 64))
			work.Check(json.NewEncoder(w).Encode(work.Mix(id, 2000)))
			logger.WithField("id", id).Info("served")
		})
		url := loopback.Serve(&http.Server{Handler: router}) // CULPRIT
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
		return work.Load(clients, 40_000, func(_ int, i uint64) uint64 {
			return loopback.Reply(client.Get(fmt.Sprint(url, "/prices/", i))) //nolint:bodyclose // Reply closes it
		})
	})
}
