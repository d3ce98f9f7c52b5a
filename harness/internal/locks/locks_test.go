package locks

import (
	"context"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/host"
)

// late is a lock that says lost only once its release has begun, and the client that hears it.
type late struct {
	Service
	calls chan Call
	heard chan string
}

func (l late) Hold(_ context.Context, call Call) error {
	call.Granted(guarded.Grant{})
	<-call.Done
	call.Lost()
	l.calls <- call
	return nil
}

func (l late) Granted(guarded.Grant) { l.heard <- "granted" }
func (l late) Failed()               { l.heard <- "failed" }
func (l late) Released()             { l.heard <- "released" }
func (l late) lose(time.Duration)    { l.heard <- "lost" }

func TestALossReachesTheClientUntilItsReleaseIsAnswered(t *testing.T) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := late{calls: make(chan Call, 2), heard: make(chan string, 8)}
	port, node := &guarded.Port{Client: l, OnLost: l.lose}, host.NewNode(host.Config{Incarnation: host.First})
	loop, err := host.Start(node, host.Network{Listener: socket, Origin: clock.Now()}, func(loop *host.Loop) error {
		c, err := node.Program().Add("lock", 0)
		Serve(c, []*guarded.Port{port}, loop, l)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	defer loop.Close()
	var heard []string
	after := func(step func(), until string) {
		_ = loop.Do(step)
		for last := ""; last != until; heard = append(heard, last) {
			last = <-l.heard
		}
	}
	after(port.Acquire, "granted")
	after(port.Release, "released")
	after(port.Acquire, "granted")
	(<-l.calls).Lost() // that of the first hold must not end the second
	after(port.Release, "released")
	if want := []string{"granted", "lost", "released", "granted", "lost", "released"}; !slices.Equal(heard, want) {
		t.Errorf("the client heard %v, want %v", heard, want)
	}
}
