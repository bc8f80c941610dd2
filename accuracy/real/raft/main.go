// Command raft applies small commands to a cluster of three HashiCorp Raft nodes in one process.
package main

import (
	"errors"
	"io"
	"time"

	"github.com/hashicorp/raft"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const clients = 4

type ledger struct{}

func (ledger) Apply(entry *raft.Log) any { return work.MixAll(entry.Data, 300) }

func (ledger) Snapshot() (raft.FSMSnapshot, error) { return nil, errors.ErrUnsupported }
func (ledger) Restore(io.ReadCloser) error         { return errors.ErrUnsupported }

// startCluster returns the leader. Only it may vote, so that there is no election to lose.
func startCluster() (leader *raft.Raft) {
	var members raft.Configuration
	var links []*raft.InmemTransport
	for i, name := range []raft.ServerAddress{"a", "b", "c"} {
		_, link := raft.NewInmemTransportWithTimeout(name, time.Minute)
		for _, other := range links {
			link.Connect(other.LocalAddr(), other)
			other.Connect(name, link)
		}
		links = append(links, link)
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(name), Address: name, Suffrage: raft.ServerSuffrage(min(i, int(raft.Nonvoter)))})
	}
	for i, link := range links {
		config, store := raft.DefaultConfig(), raft.NewInmemStore()
		config.LocalID, config.LogOutput, config.LogLevel = members.Servers[i].ID, io.Discard, "error"
		config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = 200*time.Millisecond, 200*time.Millisecond, 200*time.Millisecond
		node := work.Must(raft.NewRaft(config, ledger{}, store, store, raft.NewDiscardSnapshotStore(), link))
		if i == 0 {
			work.Check(node.BootstrapCluster(members).Error())
			leader = node
		}
	}
	<-leader.LeaderCh()
	return leader
}

func main() {
	work.Main("gather 50 commands into each entry, or 10 at a light load", func(fixed bool) uint64 {
		leader := startCluster()
		return work.Batches{Size: work.If(fixed, work.If(work.Light(), 10, 50), 1), Send: func(commands []byte) uint64 {
			applied := leader.Apply(commands, 0) // CULPRIT
			work.Check(applied.Error())          // CULPRIT
			return applied.Response().(uint64)
		}}.Load(clients, 150_000)
	})
}
