package proc

import (
	"encoding/binary"
	"net"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// These are inet_diag_sockid, inet_diag_req_v2 and inet_diag_msg of sock_diag(7).
type (
	socketID struct {
		LocalPort, RemotePort [2]byte
		Local, Remote         [16]byte
		Interface             uint32
		Cookie                [2]uint32
	}
	socketQuery struct {
		Family, Protocol, _, _ uint8
		States                 uint32
		ID                     socketID
	}
	socketReply struct {
		_, State, _, _ uint8
		_              socketID
		_              [4]uint32
		Inode          uint32
	}
)

// askForInode has the kernel look up one IPv4 connection, also if an IPv6 socket made it, as Java's do.
// [netlink.SocketGet] has it walk all its connections, which takes milliseconds and so falls behind a daemon that dials often.
func askForInode(local, remote *net.TCPAddr) (inode uint32, found bool) {
	id := socketID{Cookie: [2]uint32{nl.TCPDIAG_NOCOOKIE, nl.TCPDIAG_NOCOOKIE}}
	binary.BigEndian.PutUint16(id.LocalPort[:], local.AddrPort().Port())
	binary.BigEndian.PutUint16(id.RemotePort[:], remote.AddrPort().Port())
	copy(id.Local[:], local.IP.To4())
	copy(id.Remote[:], remote.IP.To4())
	query, err := binary.Append(nil, binary.NativeEndian, socketQuery{Family: unix.AF_INET, Protocol: unix.IPPROTO_TCP, ID: id})
	if err != nil {
		return 0, false
	}
	request := nl.NewNetlinkRequest(nl.SOCK_DIAG_BY_FAMILY, 0)
	request.AddRawData(query)
	replies, err := request.Execute(unix.NETLINK_SOCK_DIAG, nl.SOCK_DIAG_BY_FAMILY)
	if err != nil || len(replies) == 0 {
		return 0, false
	}
	var reply socketReply
	_, err = binary.Decode(replies[0], binary.NativeEndian, &reply)
	return reply.Inode, err == nil && reply.State != netlink.TCP_LISTEN // a listener on that port answers for a connection that is gone
}
