// Raft is a lock that belongs to the leader of a hashicorp/raft cluster. Of chaos it knows only each node's address.
// It keeps its votes in memory, so a restart is more than Raft promises to survive.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/raft"
)

const port = ":7000"

type leadership struct{ *raft.Raft }

func (l leadership) Acquire(_ context.Context, call *Call) error {
	if leads := <-l.LeaderCh(); !leads {
		return errors.New("another node leads")
	}
	lost := make(chan struct{})
	call.Lost = lost
	term := l.CurrentTerm()
	go func() {
		for l.State() == raft.Leader && l.CurrentTerm() == term {
			time.Sleep(5 * time.Millisecond)
		}
		close(lost)
	}()
	return nil
}

func (leadership) Release(context.Context, *Call) error { return nil }

func main() {
	var cluster raft.Configuration
	for _, variable := range os.Environ() {
		if name, host, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "CHAOS_HOST_") {
			cluster.Servers = append(cluster.Servers, raft.Server{ID: raft.ServerID(host), Address: raft.ServerAddress(host + port)})
		}
	}
	self, config, store := os.Getenv("CHAOS_HOST"), raft.DefaultConfig(), raft.NewInmemStore()
	config.LocalID, config.LogLevel = raft.ServerID(self), "info"
	transport, err := raft.NewTCPTransport(self+port, nil, 2, time.Second, os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	node, err := raft.NewRaft(config, &raft.MockFSM{}, store, store, raft.NewInmemSnapshotStore(), transport)
	if err != nil {
		log.Fatal(err)
	}
	node.BootstrapCluster(cluster) // it fails only if another node has already sent this one the same list
	Run(leadership{node})
}
