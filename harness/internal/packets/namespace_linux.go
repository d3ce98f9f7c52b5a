package packets

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/dining-chaos/chaos/analysis/history"
)

const (
	interfaceName = "eth0"
	ownNamespace  = "/proc/thread-self/ns/net"
	// gateway stands for the switch. With all routes through it, a host has one entry in the kernel's
	// table of neighbours. That table is shared by all namespaces, and a mesh of 33 would overflow it.
	gateway history.Node = 1<<16 - 3
)

// veths numbers the interfaces. The kernel removes those of a closed network only some time later.
var veths atomic.Int64

// New makes that many endpoints, between which packets take that latency. The process must have come from [Isolate].
func New(endpoints int, latency func(from, to history.Node) time.Duration, seed uint64) (*Network, error) {
	n := &Network{latency: latency, seed: seed}
	err := n.connect(endpoints)
	if err == nil {
		err = n.start()
	}
	if err != nil {
		n.Close()
		return nil, Explain(err)
	}
	return n, nil
}

func (n *Network) connect(endpoints int) error {
	hub, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer hub.Close()
	if err := hub.LinkSetUp(loopback()); err != nil {
		return err
	}
	for id := range history.Node(endpoints) {
		h := &host{id: id}
		n.hosts = append(n.hosts, h)
		if err := h.connect(hub); err != nil {
			return err
		}
	}
	return nil
}

func loopback() netlink.Link { return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}} }

// connect makes the host's namespace, and a veth pair from there to this process's own.
func (h *host) connect(hub *netlink.Handle) error {
	err := onOwnThread(func() (err error) {
		if err = unix.Unshare(unix.CLONE_NEWNET); err == nil {
			h.namespace, err = os.Open(ownNamespace)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("make a network namespace: %w", err)
	}
	veth := netlink.NewVeth(netlink.LinkAttrs{Name: fmt.Sprint("veth", veths.Add(1)), Flags: net.FlagUp, TxQLen: -1, NumTxQueues: 1, NumRxQueues: 1})
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = interfaceName, hardwareAddress(h.id), netlink.NsFd(h.namespace.Fd())
	if err := hub.LinkAdd(veth); err != nil {
		return fmt.Errorf("make a veth pair: %w", err)
	}
	if err := h.enter(h.configure); err != nil {
		return fmt.Errorf("set up an interface: %w", err)
	}
	if h.wire, err = openWire(veth.Index); err != nil {
		return fmt.Errorf("open a packet socket: %w", err)
	}
	return nil
}

// configure runs in the host's namespace. There is no default route: only the subnet, multicast and broadcast.
func (h *host) configure() error {
	const noLinkLocalAddress = 1
	link, err := netlink.LinkByName(interfaceName)
	if err != nil {
		return err
	}
	// IPv6 is not carried, so no program should be tempted by an address. It may be off altogether.
	_ = netlink.LinkSetIP6AddrGenMode(link, noLinkLocalAddress)
	// As in a container, a server may listen on any port. /proc/sys may be read-only.
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
	index, mask, via := link.Attrs().Index, net.CIDRMask(subnet.Bits(), 32), Address(gateway).AsSlice()
	groups := &net.IPNet{IP: net.IP{224, 0, 0, 0}, Mask: net.CIDRMask(3, 32)}
	return cmp.Or(
		netlink.LinkSetUp(loopback()),
		netlink.LinkSetUp(link),
		netlink.AddrAdd(link, &netlink.Addr{IPNet: &net.IPNet{IP: Address(h.id).AsSlice(), Mask: mask}, Flags: unix.IFA_F_NOPREFIXROUTE}),
		netlink.NeighAdd(&netlink.Neigh{LinkIndex: index, IP: via, HardwareAddr: hardwareAddress(gateway), State: unix.NUD_PERMANENT}),
		netlink.RouteAdd(&netlink.Route{LinkIndex: index, Dst: &net.IPNet{IP: subnet.Addr().AsSlice(), Mask: mask}, Gw: via, Flags: unix.RTNH_F_ONLINK}),
		netlink.RouteAdd(&netlink.Route{LinkIndex: index, Dst: groups, Scope: netlink.SCOPE_LINK}),
	)
}

// openWire opens a socket for the IPv4 frames of one interface.
func openWire(index int) (*os.File, error) {
	const buffer = 8 << 20 // the kernel cuts it to net.core.rmem_max and wmem_max
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ipv4 := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_IP))
	if err := cmp.Or(
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_VNET_HDR, 1),
		// An interface's queue drops all until some time after its peer has come up.
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_QDISC_BYPASS, 1),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, buffer),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, buffer),
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: ipv4, Ifindex: index}),
	); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "packet socket"), nil
}

// In calls f in an endpoint's namespace. The sockets that f opens and the processes that it starts stay there.
// The goroutines that it starts are outside.
func (n *Network) In(endpoint history.Node, f func() error) error { return n.hosts[endpoint].enter(f) }

func (h *host) enter(f func() error) error {
	return onOwnThread(func() error {
		if err := cmp.Or(
			unix.Setns(int(h.namespace.Fd()), unix.CLONE_NEWNET),
			unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0), // so that a child gets none of our capabilities
		); err != nil {
			return err
		}
		return f()
	})
}

// onOwnThread calls f on a thread that it may change, since no goroutine runs there afterwards.
func onOwnThread(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		result <- f()
	}()
	return <-result
}

// Listening reports whether anything at an endpoint waits for TCP connections or UDP packets from the others.
func (n *Network) Listening(endpoint history.Node) bool {
	var sockets []*netlink.Socket
	_ = n.In(endpoint, func() error {
		for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} { // either may be missing from the kernel
			tcp, _ := netlink.SocketDiagTCP(family)
			udp, _ := netlink.SocketDiagUDP(family)
			sockets = slices.Concat(sockets, tcp, udp)
		}
		return nil
	})
	return slices.ContainsFunc(sockets, func(s *netlink.Socket) bool { return s.ID.DestinationPort == 0 && !s.ID.Source.IsLoopback() })
}

// Overflowed counts the packets that were dropped because this process could not keep up, since the last call.
func (n *Network) Overflowed() int64 {
	dropped := n.overflowed.Swap(0)
	for _, h := range n.hosts {
		if raw, err := h.wire.(*os.File).SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) {
				if stats, err := unix.GetsockoptTpacketStats(int(fd), unix.SOL_PACKET, unix.PACKET_STATISTICS); err == nil {
					dropped += int64(stats.Drops)
				}
			})
		}
	}
	return dropped
}
