package mdmc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
)

// startEtcd runs one member on Unix sockets, so that it needs no free port. It returns how to reach it.
func startEtcd(t *testing.T) (socket string) {
	if _, err := exec.LookPath("etcd"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	const client, peer = "unix://client:1", "unix://peer:1"
	server := exec.Command("etcd", "--data-dir", "data", "--listen-client-urls", client, "--advertise-client-urls", client,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer,
		"--heartbeat-interval", "20", "--election-timeout", "100")
	server.Dir, server.Env = scratch(t), []string{}
	must(0, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	return server.Dir + "/client:1"
}

// The first member is dead, so every test has to find the second.
const deadMember, liveMember = "127.0.0.1:1", "127.0.0.1:2"

// throughEtcd starts sidecars that have no peers, and the lock in their configurations.
func throughEtcd(t *testing.T, size int, s *service, spec Spec) (nodes []*node) {
	socket := startEtcd(t)
	spec.Component, spec.Name, spec.Endpoints = "etcd", "lock", []string{deadMember + "," + liveMember}
	for i := range size {
		n := newNode(t, string(rune('a'+i)), to(s))
		n.config.PeerListen, n.config.Metrics, n.config.Install = "", "0", []Spec{spec}
		n.config.DialEtcd = func(ctx context.Context, address string) (net.Conn, error) {
			if address == deadMember {
				return nil, errors.New("it is dead")
			}
			conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
			return cuttable{conn, n.cut.Load}, err
		}
		nodes = append(nodes, n.start())
	}
	for _, n := range nodes {
		n.runs("lock", "etcd")
	}
	return nodes
}

func TestEtcdExcludesSidecarsThatHaveNoPeers(t *testing.T) {
	t.Parallel()
	s := newService(t)
	nodes := throughEtcd(t, 3, s, Spec{Deadline: patience})
	stop := load(t, nodes[:2]...)
	ok(t, nodes[2].call("/"))
	must(0, nodes[2].Leave(within(t, patience)))
	s.serves(t, 50)
	stop()
	s.wantNoOverlap(t)
	nodes[0].shows("lock", "sidecars there: 2$")
	_, err := nodes[0].Swap(within(t, patience), "", "ring")
	contains(t, err, "install it under another group name")
}

func TestAnEtcdThatCannotBeReachedIsNamed(t *testing.T) {
	t.Parallel()
	a := newNode(t, "a", to(newService(t)))
	a.config.Install = []Spec{{Component: "etcd", Endpoints: []string{deadMember}, Acquire: []string{"/locked"}, Deadline: moment}}
	a.config.DialEtcd = func(context.Context, string) (net.Conn, error) { return nil, errors.New("no route") }
	a.start().isPending("etcd", "a: it cannot renew its lease in etcd: 127.0.0.1:1: no route")
	contains(t, a.call("/locked"), "no route")
	ok(t, a.call("/"))
}

func TestEtcdHasKeysSessionsAndFences(t *testing.T) {
	t.Parallel()
	nodes := throughEtcd(t, 2, fenced(t), orders(Spec{Deadline: patience}))
	a, b := nodes[0], nodes[1]
	fence := token(a.as("x", "/orders/7/open"))
	equal(t, fence > time.Now().Add(-time.Hour).UnixMicro(), true) // as the other locks' are, so that one can follow another
	token(b.as("y", "/orders/8/open"))
	held := later(func() reply { return b.as("z", "/orders/007/open") })
	a.until("it shows the other's clients", func(s Status) bool { return s.Groups[0].Holding == 2 && s.Groups[0].Waiting == 1 })
	equal(t, token(a.as("x", "/orders/7/write")), fence)
	stillHeld(t, held)
	equal(t, token(a.as("x", "/orders/7/close")), fence)
	equal(t, token(<-held) > fence, true)
}

func TestADeadSidecarHoldsUpOnlyItsOwnKeyUntilItsLeaseEnds(t *testing.T) {
	t.Parallel()
	s := newService(t)
	nodes := throughEtcd(t, 2, s, Spec{Acquire: []string{"/{key}"}, Hold: 2 * time.Second, Deadline: patience})
	a, b := nodes[0], nodes[1]
	b.block(s)
	b.Close()
	held := a.begin("/BLOCK")
	for key := range 10 {
		ok(t, a.call(fmt.Sprint("/", key)))
	}
	a.exposes(`lock_blockages{cause="lease",group="lock",sidecar="b"} 1`)
	equal(t, len(held), 0)
	ok(t, <-held)
}

func TestASidecarThatIsCutOffFromEtcdStopsFirst(t *testing.T) {
	t.Parallel()
	nodes := throughEtcd(t, 2, fenced(t), sessions(Spec{Hold: time.Second, Deadline: patience}))
	a, b := nodes[0], nodes[1]
	token(a.as("x", "/open"))
	a.cut.Store(true)
	next := b.begin("/open")
	var write <-chan reply
	for len(next) == 0 { // its client goes on calling, and so renews its session
		write = later(func() reply { return a.as("x", "/write") })
		eventually(t, "the write is answered or held", func() bool { return len(write) > 0 || must(a.Status()).Held > 0 })
		if len(write) == 0 {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	equal(t, len(next), 0)
	contains(t, a.get("/readyz"), "503 group lock is blocked by a: ")
	eventually(t, "it names the cause", func() bool { // the lease may run out before the renewal times out
		return strings.Contains(string(a.get("/readyz")), "503 group lock is blocked by a: it cannot renew its lease in etcd")
	})
	token(<-next)
	a.cut.Store(false)
	contains(t, <-write, "409")
}

func init() {
	Register(Factory{
		Entry: names.Entry{Name: "dawdle"},
		New: func(*Site) (p Protocol, _ error) {
			p.Interceptors[ProxySend] = func(*Call) { time.Sleep(moment) }
			return p, nil
		},
	})
}

func TestACallThatStoodStillAfterItsGrantIsNotSent(t *testing.T) {
	t.Parallel()
	s := newService(t)
	a := throughEtcd(t, 1, s, Spec{Hold: moment, Deadline: patience})[0]
	a.install(Spec{Component: "dawdle"})
	contains(t, a.call("/"), "the call was not sent")
	equal(t, s.calls.Load(), 0)
}

func TestAConfigurationCannotPutEtcdInThePlaceOfARing(t *testing.T) {
	t.Parallel()
	a := newNode(t, "a", to(newService(t)))
	a.config.Install = []Spec{{Component: "ring", Name: "lock"}}
	a.start().runs("lock", "ring")
	a.config.Install = []Spec{{Component: "etcd", Name: "lock", Endpoints: []string{deadMember}}}
	must(0, a.Reload(func() (Config, error) { return a.config, nil }))
	equal(t, a.group("lock").Component, "ring")
}

func TestADeadSidecarsWaitersDoNotWaitOutHold(t *testing.T) {
	t.Parallel()
	nodes := throughEtcd(t, 2, newService(t), orders(Spec{Hold: time.Hour, Deadline: patience}))
	a, b := nodes[0], nodes[1]
	ok(t, a.call("/orders/7/open"))
	b.begin("/orders/7/open")
	a.until("the other waits", func(s Status) bool { return s.Groups[0].Waiting == 1 })
	b.Close()
	ok(t, a.call("/orders/7/close"))
	ok(t, a.call("/orders/7/open"))
}
