// Command nats embeds a NATS server, and makes requests of a service through it.
package main

import (
	"encoding/binary"
	"log"
	"runtime"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

func main() {
	work.Main("use one P at a light load", func(fixed bool) uint64 {
		if fixed && work.Light() {
			runtime.GOMAXPROCS(1)
		}
		broker := work.Must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true}))
		broker.Start()
		if !broker.ReadyForConnections(10 * time.Second) {
			log.Fatal("the server did not start")
		}
		service, client := work.Must(nats.Connect(broker.ClientURL())), work.Must(nats.Connect(broker.ClientURL()))
		work.Must(service.Subscribe("price", func(m *nats.Msg) {
			work.Check(m.Respond(binary.BigEndian.AppendUint64(nil, work.Mix(binary.BigEndian.Uint64(m.Data), 200))))
		}))
		work.Check(service.Flush())
		return work.Load(16, 150_000, func(_ int, i uint64) uint64 {
			reply := work.Must(client.Request("price", binary.BigEndian.AppendUint64(nil, i), time.Minute))
			return binary.BigEndian.Uint64(reply.Data)
		})
	})
}
