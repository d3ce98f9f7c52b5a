package proc

import (
	"fmt"
	"net"
	"net/netip"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

func TestTheKernelNamesTheSocketOfOneConnection(t *testing.T) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ours := listener.Addr().(*net.TCPAddr)
	if _, err := netlink.SocketDiagTCP(unix.AF_INET); err != nil {
		t.Skip("no sock_diag: ", err)
	}
	if _, found := askForInode(ours, &net.TCPAddr{IP: ours.IP, Port: 1}); found {
		t.Error("a listener was taken for a connection")
	}
	for family, to := range map[int]unix.Sockaddr{
		unix.AF_INET:  &unix.SockaddrInet4{Port: ours.Port, Addr: [4]byte{127, 0, 0, 1}},
		unix.AF_INET6: &unix.SockaddrInet6{Port: ours.Port, Addr: netip.MustParseAddr("::ffff:127.0.0.1").As16()},
	} {
		t.Run(fmt.Sprint("family ", family), func(t *testing.T) {
			socket, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
			if err != nil {
				t.Skip(err)
			}
			var file unix.Stat_t
			if unix.Fstat(socket, &file) != nil || unix.Connect(socket, to) != nil {
				t.Fatal("cannot connect")
			}
			conn, err := listener.Accept()
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			theirs := conn.RemoteAddr().(*net.TCPAddr)
			if inode, found := askForInode(theirs, ours); !found || uint64(inode) != file.Ino {
				t.Errorf("got %d, %v, want %d", inode, found, file.Ino)
			}
			_ = unix.Close(socket)
			if inode, found := askForInode(theirs, ours); !found || inode != 0 {
				t.Errorf("once it is closed, got %d, %v", inode, found)
			}
		})
	}
}
