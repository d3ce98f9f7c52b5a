package proc

import (
	"errors"
	"fmt"
	"net"
	"os/exec"
	"testing"
)

func TestADiallerIsFoundAgainWithoutItsFamilysTree(t *testing.T) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	accept := func() net.Conn {
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	// A child of the family's leader dials twice, and ends as the test closes its connections.
	path := fmt.Sprint("/dev/tcp/127.0.0.1/", listener.Addr().(*net.TCPAddr).Port)
	cmd := exec.Command("bash", "-c", `(exec 3<>"$0" 4<>"$0"; read -r _ <&3); true`, path)
	if err := cmd.Start(); err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	family := &Child{pid: cmd.Process.Pid}
	families := []*Child{nil, family}
	for _, conn := range []net.Conn{accept(), accept()} {
		if i, err := Dialler(conn, families); i != 1 || err != nil {
			t.Errorf("family %d, %v", i, err)
		}
		family.pid = -1 // so that a search of the process table finds nobody
	}

	brief, err := net.Dial("tcp4", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	_ = brief.Close()
	if _, err := Dialler(accept(), families); !errors.Is(err, ErrHungUp) {
		t.Errorf("a connection that was closed: %v", err)
	}
}
