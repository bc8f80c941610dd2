// Command watermill routes order events through Watermill's in-process Pub/Sub.
package main

import (
	"context"
	"sync/atomic"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/pubsub/gochannel"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const shops = 4

func main() {
	work.Main("gather 200 orders into each message", func(fixed bool) uint64 {
		bus := gochannel.NewGoChannel(gochannel.Config{BlockPublishUntilSubscriberAck: true}, watermill.NopLogger{})
		router := work.Must(message.NewRouter(message.RouterConfig{}, watermill.NopLogger{}))
		var sum atomic.Uint64
		router.AddConsumerHandler("billing", "orders", bus, func(m *message.Message) error {
			sum.Add(work.MixAll(m.Payload, 500))
			return nil
		})
		go func() { work.Check(router.Run(context.Background())) }()
		<-router.Running()
		work.Batches{Size: work.If(fixed, 200, 1), Send: func(orders []byte) uint64 {
			work.Check(bus.Publish("orders", message.NewMessage("", orders))) // CULPRIT
			return 0
		}}.Load(shops, 200_000)
		return sum.Load()
	})
}
