package live

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// A server binds its own port, and leaves it free while it is down. So ports
// come from below the range that kernels hand out, and a run claims each from
// other runs by holding the UDP port that lies portCount above it.
const firstPort, portCount = 12000, 10000

type ports struct{ claims []net.PacketConn }

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func (p *ports) claim() (port int, err error) {
	for range 100 {
		port = firstPort + rand.IntN(portCount)
		var claim net.PacketConn
		if claim, err = net.ListenPacket("udp4", loopback(port+portCount)); err != nil {
			continue
		}
		p.claims = append(p.claims, claim)
		var probe net.Listener
		if probe, err = net.Listen("tcp4", loopback(port)); err == nil {
			return port, probe.Close()
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

func (p *ports) close() {
	for _, claim := range p.claims {
		_ = claim.Close()
	}
}
