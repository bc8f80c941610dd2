// Command websocket streams price ticks to browsers with coder/websocket, each write under a timeout.
package main

import (
	"context"
	"encoding/binary"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/schedtax/schedtax/accuracy/internal/loopback"
	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const browsers, ticks = 4, 100_000

func send(ctx context.Context, conn *websocket.Conn, tick []byte) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // CULPRIT
	defer cancel()
	return conn.Write(ctx, websocket.MessageBinary, tick)
}

func main() {
	work.Main("set one deadline for the whole stream", func(fixed bool) uint64 {
		url := loopback.Serve(&http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			conn := work.Must(websocket.Accept(w, r, nil))
			whole, cancel := context.WithTimeout(r.Context(), time.Minute)
			defer cancel()
			for i := range uint64(ticks) {
				if tick := binary.BigEndian.AppendUint64(nil, i); fixed {
					work.Check(conn.Write(whole, websocket.MessageBinary, tick))
				} else {
					work.Check(send(r.Context(), conn, tick))
				}
			}
		})})
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		return work.Sum(browsers, func(uint64) (sum uint64) {
			conn, _, err := websocket.Dial(ctx, url, nil) //nolint:bodyclose // the connection owns it
			work.Check(err)
			for got := 0; got < ticks; {
				_, message, err := conn.Read(ctx)
				work.Check(err)
				sum, got = sum+work.MixAll(message, 100), got+len(message)/8
			}
			return sum
		})
	})
}
