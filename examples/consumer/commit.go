package main

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// keepCheckpointing returns when ctx ends or a checkpoint fails.
func (m *member) keepCheckpointing(ctx context.Context) {
	ticker := time.NewTicker(checkpointEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if m.checkpoint(m.client) != nil {
				return // the last commit meets the same error, and reports it
			}
		}
	}
}

// checkpoint makes the finished messages' results durable, and only then lets
// the client commit their offsets.
func (m *member) checkpoint(client *kgo.Client) error {
	m.checkpointing.Lock()
	defer m.checkpointing.Unlock()
	m.mu.Lock()
	finished := maps.Clone(m.finished)
	m.mu.Unlock()

	for _, p := range m.plugins {
		if m.syncErr == nil {
			m.syncErr = p.sync()
		}
	}
	if m.syncErr == nil {
		// The client ignores partitions that it no longer owns, and never rewinds.
		client.MarkCommitOffsets(map[string]map[int32]kgo.EpochOffset{m.topic: finished})
	}
	return m.syncErr
}

// commit does not wait for the client's next turn.
func (m *member) commit(ctx context.Context, client *kgo.Client) error {
	if err := m.checkpoint(client); err != nil {
		return err
	}
	if err := client.CommitMarkedOffsets(ctx); err != nil {
		return fmt.Errorf("the last offsets are not committed, so their messages will come again: %w", err)
	}
	return nil
}

// handOver spares the next owner of a partition from repeating finished messages.
func (m *member) handOver(ctx context.Context, client *kgo.Client, _ map[string][]int32) {
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	if err := m.commit(ctx, client); err != nil {
		m.log.Print(err)
	}
}
