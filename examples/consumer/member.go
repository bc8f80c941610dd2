package main

import (
	"context"
	"errors"
	"log"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/time/rate"
)

const (
	checkpointEvery = time.Second
	sessionTimeout  = 6 * time.Second // how long a dead member keeps its partitions; Kafka's minimum
)

// errCaughtUp ends a run that was given a fixed number of messages.
var errCaughtUp = errors.New("every message is done")

// A subscription says what a member reads.
type subscription struct {
	brokers      []string
	topic, group string
	rate         int   // messages a second
	total        int64 // stop once a new topic's first total messages are done; 0 for never
}

// A member is one consumer in the group. A message's offset is committed only
// after three steps: every plugin has handled it (finish), their results are on
// disk (checkpoint), and so the client may commit it, which it does each second.
type member struct {
	client  *kgo.Client
	plugins []*plugin
	limiter *rate.Limiter
	log     *log.Logger
	subscription

	mu       sync.Mutex
	finished map[int32]kgo.EpochOffset // by partition: the offset after the last finished message
	reached  int64                     // the sum of those offsets

	checkpointing sync.Mutex
	syncErr       error // once a sync fails, a later success proves nothing
}

// A consumeFunc polls and finishes messages until it meets an error.
type consumeFunc func(context.Context, *member) error

// consumeAs joins the group and runs consume until ctx ends, the subscription's
// total is reached, or a plugin fails. It commits what is done before it leaves.
func consumeAs(ctx context.Context, consume consumeFunc, s subscription, plugins []*plugin, logger *log.Logger) error {
	m := &member{
		plugins:      plugins,
		limiter:      rate.NewLimiter(rate.Limit(s.rate), max(s.rate/10, 1)),
		log:          logger,
		subscription: s,
		finished:     map[int32]kgo.EpochOffset{},
	}
	client, err := kgo.NewClient(
		kgo.SeedBrokers(s.brokers...),
		kgo.ConsumeTopics(s.topic),
		kgo.ConsumerGroup(s.group),
		kgo.SessionTimeout(sessionTimeout),
		kgo.HeartbeatInterval(sessionTimeout/6),
		kgo.AutoCommitMarks(),
		kgo.AutoCommitInterval(checkpointEvery),
		kgo.BlockRebalanceOnPoll(), // no partition moves between poll and finish
		kgo.OnPartitionsRevoked(m.handOver),
	)
	if err != nil {
		return err
	}
	m.client = client

	consuming, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() {
		m.keepCheckpointing(consuming)
		stop()
	})
	err = consume(consuming, m)
	stop()
	background.Wait()
	if errors.Is(err, errCaughtUp) || errors.Is(err, context.Canceled) {
		err = nil
	}

	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), brokerPatience)
	defer cancel()
	if commitErr := m.commit(leaving, client); err == nil {
		err = commitErr
	}
	client.AllowRebalance()
	_ = client.LeaveGroupContext(leaving) // otherwise the broker notices after sessionTimeout
	client.Close()
	return err
}

// poll waits for between 1 and limit messages. Pass them to finish before the next poll.
func (m *member) poll(ctx context.Context, limit int) ([]*kgo.Record, error) {
	if m.total > 0 && m.reached >= m.total {
		return nil, errCaughtUp
	}
	for {
		fetches := m.client.PollRecords(ctx, limit)
		records := fetches.Records()
		if len(records) == 0 {
			m.client.AllowRebalance()
			if err := ctx.Err(); err != nil {
				return nil, err
			}
		}
		fetches.EachError(func(_ string, _ int32, err error) { m.log.Print("still trying after: ", err) })
		if len(records) > 0 {
			return records, nil
		}
	}
}

// finish records that every plugin has handled the messages of the last poll.
func (m *member) finish(records ...*kgo.Record) {
	m.mu.Lock()
	for _, r := range records {
		m.reached += r.Offset + 1 - m.finished[r.Partition].Offset
		m.finished[r.Partition] = kgo.EpochOffset{Epoch: r.LeaderEpoch, Offset: r.Offset + 1}
	}
	m.mu.Unlock()
	m.client.AllowRebalance()
}
