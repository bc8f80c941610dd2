// Command mqtt embeds the Mochi broker, and has sensors publish to it with the Paho client.
package main

import (
	"log/slog"
	"sync"
	"sync/atomic"

	paho "github.com/eclipse/paho.mqtt.golang"
	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/hooks/auth"
	"github.com/mochi-mqtt/server/v2/listeners"
	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/schedtax/schedtax/accuracy/internal/loopback"
	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const sensors = 8

func wait(token paho.Token) {
	token.Wait()
	work.Check(token.Error())
}

func main() {
	work.Main("gather 10 readings into each message", func(fixed bool) uint64 {
		broker, port := mochi.New(&mochi.Options{InlineClient: true, Logger: slog.New(slog.DiscardHandler)}), loopback.Listen()
		work.Check(broker.AddHook(new(auth.AllowHook), nil))
		work.Check(broker.AddListener(listeners.NewNet("tcp", port)))
		work.Check(broker.Serve())
		var sum atomic.Uint64
		var pending sync.WaitGroup
		work.Check(broker.Subscribe("readings", 1, func(_ *mochi.Client, _ packets.Subscription, p packets.Packet) {
			sum.Add(work.MixAll(p.Payload, 200))
			pending.Done()
		}))
		client := paho.NewClient(paho.NewClientOptions().AddBroker("tcp://" + port.Addr().String()).SetClientID("gateway"))
		wait(client.Connect())
		work.Batches{Size: work.If(fixed, 10, 1), Send: func(readings []byte) uint64 {
			pending.Add(1)
			wait(client.Publish("readings", 0, false, readings)) // CULPRIT
			return 0
		}}.Load(sensors, 150_000)
		pending.Wait()
		return sum.Load()
	})
}
