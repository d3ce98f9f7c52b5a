package packets

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"github.com/dining-chaos/chaos/analysis/history"
)

// frame is an IPv4 packet in an Ethernet frame, behind a virtio header. That header lets a packet of
// 64 KB pass whole and with no checksum, as it does between a kernel and a network card.
type frame []byte

// Where each header begins, and the sizes of those that have no options.
const (
	ethernetAt      = 10
	ipAt            = ethernetAt + 14
	ipSize, tcpSize = 20, 20
	largestFrame    = ipAt + 1<<16
)

// The flags of a TCP segment.
const (
	flagFIN = 0x01
	flagSYN = 0x02
	flagRST = 0x04
	flagACK = 0x10
)

// segment is what a reset needs to know of a TCP header.
type segment struct {
	from, to uint16
	ack      uint32
	flags    byte
}

func hardwareAddress(n history.Node) net.HardwareAddr {
	const locallyAdministered = 0x02
	return append(net.HardwareAddr{locallyAdministered, 0}, Address(n).AsSlice()...)
}

func (f frame) protocol() byte { return f[ipAt+9] }

// valid leaves out IGMP: every host gets every multicast anyway, and a fault that dropped only IGMP has tested nothing.
func (f frame) valid() bool { return len(f) >= ipAt+ipSize && f.protocol() != syscall.IPPROTO_IGMP }

func (f frame) toGroup() bool { return f[ethernetAt]&1 != 0 }

func (f frame) addressTo(n history.Node) { copy(f[ethernetAt:], hardwareAddress(n)) }

// destination is the inverse of [Address].
func (f frame) destination() history.Node {
	to := [4]byte(f[ipAt+16:])
	if !subnet.Contains(netip.AddrFrom4(to)) {
		return history.Nobody
	}
	return history.Node(binary.BigEndian.Uint16(to[2:])) - 1
}

func (f frame) segment() (segment, bool) {
	tcpAt, laterFragment := ipAt+4*int(f[ipAt]&0x0f), binary.BigEndian.Uint16(f[ipAt+6:])&0x1fff != 0
	if f.protocol() != syscall.IPPROTO_TCP || laterFragment || len(f) < tcpAt+tcpSize {
		return segment{}, false
	}
	tcp := f[tcpAt:]
	return segment{binary.BigEndian.Uint16(tcp), binary.BigEndian.Uint16(tcp[2:]), binary.BigEndian.Uint32(tcp[8:]), tcp[13]}, true
}

// reset makes the RST that one host might have sent to another.
func reset(from, to history.Node, fromPort, toPort uint16, sequence uint32) frame {
	const etherTypeIPv4, versionAndSize, timeToLive = 0x0800, 0x45, 64
	f := make(frame, ipAt+ipSize+tcpSize)
	ip, tcp := f[ipAt:ipAt+ipSize], f[ipAt+ipSize:]
	copy(f[ethernetAt:], slices.Concat(hardwareAddress(to), hardwareAddress(from)))
	binary.BigEndian.PutUint16(f[ipAt-2:], etherTypeIPv4)

	ip[0], ip[3], ip[8], ip[9] = versionAndSize, ipSize+tcpSize, timeToLive, syscall.IPPROTO_TCP
	copy(ip[12:], slices.Concat(Address(from).AsSlice(), Address(to).AsSlice()))
	binary.BigEndian.PutUint16(ip[10:], checksum(ip))

	binary.BigEndian.PutUint16(tcp, fromPort)
	binary.BigEndian.PutUint16(tcp[2:], toPort)
	binary.BigEndian.PutUint32(tcp[4:], sequence)
	tcp[12], tcp[13] = tcpSize/4<<4, flagRST
	pseudoHeader := slices.Concat(ip[12:], []byte{0, syscall.IPPROTO_TCP, 0, tcpSize})
	binary.BigEndian.PutUint16(tcp[16:], checksum(slices.Concat(pseudoHeader, tcp)))
	return f
}

// checksum is that of RFC 1071, for an even number of bytes.
func checksum(bytes []byte) uint16 {
	var sum uint32
	for word := range slices.Chunk(bytes, 2) {
		sum += uint32(binary.BigEndian.Uint16(word))
		sum = sum&0xffff + sum>>16
	}
	return ^uint16(sum)
}
