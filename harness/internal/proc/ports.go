package proc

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

// Ports is the ports that one run has claimed.
type Ports struct{ claims []net.PacketConn }

// Loopback is the address of that port on 127.0.0.1.
func Loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// Claim finds a free port on loopback, which no other run claims before Close.
func (p *Ports) Claim() (port int, err error) {
	for range 100 {
		port = firstPort + rand.IntN(portCount)
		var claim net.PacketConn
		if claim, err = net.ListenPacket("udp4", Loopback(port+portCount)); err != nil {
			continue
		}
		p.claims = append(p.claims, claim)
		var probe net.Listener
		if probe, err = net.Listen("tcp4", Loopback(port)); err == nil {
			return port, probe.Close()
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

// Close gives up all the claims.
func (p *Ports) Close() {
	for _, claim := range p.claims {
		_ = claim.Close()
	}
}
