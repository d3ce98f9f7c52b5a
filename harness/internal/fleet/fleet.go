// Package fleet is the system "replicas". The first node is the balancer: it
// runs the replicator, and makes calls. The others are machines, on which it
// starts servers.
//
// Live, a server is an HTTP process in its machine's process group. So a signal
// that the nemesis sends the machine hits its servers too, and the reaper ends
// them with it. Simulated, a server is a flag. All else is the same code.
package fleet

import (
	"encoding/binary"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/protocols"
)

// Balancer is the node that runs the replicator.
const Balancer history.Node = 0

// Config is the replicator's, and what its servers are like.
type Config struct {
	protocols.ReplicasConfig
	// Boot is how long a machine takes to provide a server.
	Boot time.Duration
	// Life, unless zero, is the mean time after which a server is killed while
	// faults may happen. A fault of the nemesis takes a whole machine.
	Life time.Duration
}

// Build makes m the balancer or a machine.
func Build(m *trial.Member, config Config) error {
	suspects, err := protocols.Suspicion(m.Node.Program(), m.Protocol(m.Self))
	if err != nil {
		return err
	}
	c, err := m.Node.Program().Add("fleet", 0)
	if err != nil {
		return err
	}
	if m.Self != Balancer {
		if host := newMachine(c, m.Loop, config.Boot); config.Life > 0 {
			host.killServers(config.Life, m.Plan.Duration)
		}
		return nil
	}
	timeout, err := protocols.FirstTimeout(m.Plan.Detector, m.Plan.Heartbeat)
	if err != nil {
		return err
	}
	b := newBalancer(c, m.Neighbours[Balancer], suspects)
	config.Start = b.start
	if b.replicator, err = protocols.Replicas(c.Program(), config.ReplicasConfig, m.Plan.Mutant); err == nil {
		newCaller(b, timeout+2**m.Plan.Latency)
	}
	return err
}

// The kinds of message. The balancer sends the first three.
const (
	startServer byte = iota + 1
	stopServer
	callServer
	serverUp
	serverLost
	callServed
	callRefused
)

type message struct {
	kind   byte
	server protocols.Server
	call   uint64
}

func send(c *guarded.Component, to guarded.Peer, m message) {
	body := binary.BigEndian.AppendUint64([]byte{m.kind}, uint64(m.server))
	c.Send(to, binary.BigEndian.AppendUint64(body, m.call))
}

// on adds the action that takes one kind of message.
func on(c *guarded.Component, label string, kind byte, do func(message)) {
	c.Sync(label, func(m guarded.Message) bool { return m.Is(kind) }, func(m guarded.Message) {
		do(message{kind, protocols.Server(binary.BigEndian.Uint64(m.Body[1:])), binary.BigEndian.Uint64(m.Body[9:])})
	})
}
