package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	partitions     = 6
	brokerPatience = 10 * time.Second
)

// connect returns a client once a broker has answered.
func connect(ctx context.Context, brokers []string, options ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(brokers...))...)
	if err != nil {
		return nil, fmt.Errorf("-brokers takes host:port, with commas between: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("no Kafka broker answers at %s; start one, or leave out -brokers to use the built-in one: %w", strings.Join(brokers, ","), err)
	}
	return client, nil
}

// checkTopic fails where a consumer would wait for ever, in silence.
func checkTopic(ctx context.Context, brokers []string, topic string) error {
	client, err := connect(ctx, brokers)
	if err != nil {
		return err
	}
	defer client.Close()
	topics, err := kadm.NewClient(client).ListTopics(ctx, topic)
	if err == nil {
		err = topics.Error()
	}
	if err != nil {
		return fmt.Errorf("cannot read topic %q; check the name, or create it with -produce: %w", topic, err)
	}
	return nil
}

// produce adds generated orders to a topic, which it creates if need be.
func produce(ctx context.Context, brokers []string, topic string, messages int) error {
	client, err := connect(ctx, brokers,
		kgo.DefaultProduceTopic(topic),
		kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), // so that every run has the same offsets
		kgo.UnknownTopicRetries(-1),                        // a new topic takes a moment to appear
		kgo.RecordDeliveryTimeout(3*brokerPatience))
	if err != nil {
		return err
	}
	defer client.Close()
	const brokersDefaultReplicas = -1
	_, err = kadm.NewClient(client).CreateTopic(ctx, partitions, brokersDefaultReplicas, nil, topic)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return fmt.Errorf("create topic %q: %w", topic, err)
	}
	delivered := kgo.AbortingFirstErrPromise(client)
	for id := 0; id < messages && ctx.Err() == nil; id++ {
		value, err := json.Marshal(generateOrder(id))
		if err != nil {
			return err
		}
		client.Produce(ctx, &kgo.Record{Value: value}, delivered.Promise())
	}
	if err := errors.Join(delivered.Err(), ctx.Err()); err != nil {
		return fmt.Errorf("produce to topic %q: %w", topic, err)
	}
	return nil
}

// A scratchTopic is filled for one run, by a child process, and removed after it.
type scratchTopic struct {
	Brokers  []string // none asks for the built-in broker
	Name     string   // of the consumer group too
	Messages int

	builtIn *kfake.Cluster
}

func (s *scratchTopic) create(ctx context.Context, request scratchTopic) (scratchTopic, error) {
	*s = request
	if len(s.Brokers) == 0 {
		var err error
		if s.builtIn, err = kfake.NewCluster(kfake.NumBrokers(1)); err != nil {
			return *s, fmt.Errorf("start the built-in broker: %w", err)
		}
		s.Brokers = s.builtIn.ListenAddrs()
	}
	s.Name = "schedtax-example-" + strings.ToLower(rand.Text())
	return *s, produce(ctx, s.Brokers, s.Name, s.Messages)
}

func (s *scratchTopic) remove() {
	if s.builtIn != nil {
		s.builtIn.Close()
		return
	}
	if s.Name == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), brokerPatience)
	defer cancel()
	client, err := connect(ctx, s.Brokers)
	if err != nil {
		return // what is left behind says by its name where it came from
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	_, _ = admin.DeleteGroup(ctx, s.Name)
	_, _ = admin.DeleteTopic(ctx, s.Name)
}
