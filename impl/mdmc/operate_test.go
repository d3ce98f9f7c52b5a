package mdmc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func (n *node) get(path string) reply {
	return read(http.Get("http://" + n.MetricsAddr() + path)) //nolint:bodyclose // read does
}

func (n *node) exposes(lines ...string) {
	n.t.Helper()
	for _, line := range lines {
		eventually(n.t, "the metrics have "+line, func() bool { return strings.Contains(string(n.get("/metrics"))+"\n", "\n"+metricPrefix+line+"\n") })
	}
}

// watchedPair is two sidecars of the target db, of which the first serves metrics.
func watchedPair(t *testing.T, s *service, logs ...io.Writer) (a, b *node) {
	a = newNode(t, "a", []Proxy{named("db", s)})
	a.config.Log = slog.New(slog.NewTextHandler(io.MultiWriter(logs...), nil))
	return a, a.startWatchedWithPeer(s)
}

// startWatchedWithPeer starts n with metrics, and returns a second sidecar, b, once that is ready.
func (n *node) startWatchedWithPeer(s *service) *node {
	n.config.Metrics = "0"
	b := newNode(n.t, "b", []Proxy{named("db", s)}, n.start()).start()
	b.until("it is ready", func(s Status) bool { return s.Ready })
	return b
}

func TestAnOutageIsSeen(t *testing.T) {
	t.Parallel()
	var log logged
	a, b := watchedPair(t, newService(t), &log)
	a.install(orders(Spec{Component: "ring", Queue: 1, Hold: time.Hour, Deadline: patience}))
	began := time.Now()
	ok(t, b.as("x", "/orders/7/open?password=1"))
	held := later(func() reply { return a.as("y", "/orders/7/open") })
	a.until("it shows a holder and a waiter", func(s Status) bool {
		g := s.Groups[0]
		return g.Holding == 1 && g.Waiting == 1 && g.Holders[0].State == "session"
	})
	holder, waiter := a.group("ring").Holders[0], a.group("ring").Waiters[0]
	contains(t, []string{holder.Sidecar, holder.Key, holder.Client, holder.Call, waiter.Sidecar, waiter.Client}, "[b 7 x GET /orders/7/open a y]")
	if holder.Since.Before(began) || holder.Since.After(time.Now()) || holder.FreeIn < time.Hour-patience {
		t.Errorf("it began at %v, and is shown as %+v", began, holder)
	}
	contains(t, a.call("/orders/7/open"), "is full")
	equal(t, a.get("/healthz"), "200 ok")

	b.Close()
	a.suspects("b")
	blocked := a.group("ring").Blocked[0]
	contains(t, []string{blocked.What, blocked.By, blocked.Command}, "[db b chaos guard forget b --sidecar a]")
	equal(t, a.get("/healthz"), "503 group ring is blocked by b: it is suspected of having crashed, so calls that need its token or its consent wait")
	equal(t, a.get("/readyz"), "200 ok")
	eventually(t, "the log says why", func() bool { return log.has(`group=ring what=db by=b why="it is suspected`) })
	a.exposes(`lock_blocked{group="ring"} 1`, `lock_blockages{cause="suspected",group="ring",sidecar="b"} 1`, `queued_calls{target="db"} 1`, `refusals_total{reason="queue_full",target="db"} 1`,
		fmt.Sprintf(`peer_suspected{address=%q,peer="b"} 1`, b.config.PeerListen))

	must(0, a.Forget(within(t, patience), "b"))
	ok(t, <-held)
	equal(t, a.get("/healthz"), "200 ok")
	a.exposes(`group_in_force{group="ring"} 1`, `calls_total{code="2xx",target="db"} 1`, `wait_duration_seconds_count{target="db"} 1`, `lock_grants_total{group="ring"} 1`)
	contains(t, read(http.Post("http://"+a.MetricsAddr()+"/v1/status", "", strings.NewReader("{}"))), "404") //nolint:bodyclose // read does
}

func TestAReloadIsWholeOrNothing(t *testing.T) {
	t.Parallel()
	old, next := newService(t), newService(t)
	a, b := watchedPair(t, old)
	reload := func(edit func(*Config)) error {
		return a.Reload(func() (Config, error) {
			c := a.config
			c.Proxies, c.Install = []Proxy{named("db", next)}, []Spec{{Component: "ring", Acquire: []string{"/locked"}}}
			edit(&c)
			return c, nil
		})
	}
	for want, edit := range map[string]func(*Config){
		`unknown component "rign"`:       func(c *Config) { c.Install[0].Component = "rign" },
		"can change only with a restart": func(c *Config) { c.Proxies[0].Target = "other" },
		"detector":                       func(c *Config) { c.Detector = "none at all" },
	} {
		contains(t, reload(edit), want)
	}
	contains(t, a.Reload(func() (Config, error) { return Config{}, errors.New("no file") }), "no file")
	a.exposes("last_reload_successful 0")
	equal(t, len(must(a.Status()).Groups), 0)

	underWay := a.begin("/block")
	eventually(t, "a call is inside", func() bool { return old.inside.Load() > 0 })
	must(0, reload(func(c *Config) { c.Proxies[0].Labels = map[string]string{"kind": "new"} }))
	b.runs("ring", "ring")
	b.until("it has the label", func(s Status) bool { return s.Targets[0].Labels["kind"] == "new" })
	ok(t, a.call("/"))
	equal(t, next.calls.Load(), 1)
	old.free()
	ok(t, <-underWay)
	a.exposes("last_reload_successful 1")
}

func TestARestartAfterAKillHoldsUpOnlyTheKeyThatWasInUse(t *testing.T) {
	t.Parallel()
	s := newService(t)
	a, b := watchedPair(t, s)
	a.install(Spec{Component: "ring", Acquire: []string{"/{key}"}, Hold: time.Hour, Deadline: patience})
	b.block(s)
	b.Close()
	ok(t, b.start().call("/other"))
	ok(t, a.call("/another"))
	held := a.begin("/BLOCK")
	a.until("it counts down", func(s Status) bool {
		return slices.ContainsFunc(s.Groups[0].Blocked, func(b Blockage) bool {
			return b.What == "key block of db" && b.FreeIn > time.Hour-patience && b.FreeIn < time.Hour && b.Command == "chaos guard unlock --sidecar b --group ring --key block"
		})
	})
	stillHeld(t, held)
	_, err := a.Unlock("", "block")
	contains(t, err, "give this command to the sidecar that status names")
	equal(t, must(must(NewClient(b.Endpoint(), TLS{})).Unlock(t.Context(), "", "Block")), 1)
	ok(t, <-held)
}

func TestASessionOutlastsAKillOfItsSidecar(t *testing.T) {
	eachLock(t, func(t *testing.T, spec Spec) {
		nodes := cluster(t, 2, fenced(t))
		a, b := nodes[0], nodes[1]
		spec.Hold = time.Hour
		a.install(sessions(spec))
		fence := token(b.as("x", "/open"))
		b.until("the call has ended", func(s Status) bool { return s.Targets[0].InFlight == 0 })
		b.Close()
		b.start()
		held := a.begin("/open")
		equal(t, token(b.as("x", "/write")), fence)
		stillHeld(t, held)
		equal(t, token(b.as("x", "/close")), fence)
		if next := token(<-held); next <= fence {
			t.Errorf("the fence %d came after %d", next, fence)
		}
	})
}

func TestAReloadReadsTheCertificatesAgain(t *testing.T) {
	t.Parallel()
	old, next := authority(t), authority(t)
	a := newNode(t, "a", to(newService(t)))
	a.config.TLS, a.config.Manage = old, "0"
	a.start()
	reaches := func(files TLS) bool {
		_, err := must(NewClient(a.Endpoint(), files)).Status(t.Context())
		return err == nil
	}
	a.config.TLS.Cert = next.Cert
	contains(t, a.Reload(func() (Config, error) { return a.config, nil }), "does not match")
	equal(t, [2]bool{reaches(old), reaches(next)}, [2]bool{true, false})
	a.config.TLS = next
	must(0, a.Reload(func() (Config, error) { return a.config, nil }))
	equal(t, [2]bool{reaches(old), reaches(next)}, [2]bool{false, true})
}

// logged is a log that a test can read while it is written.
type logged struct {
	sync.Mutex
	text strings.Builder
}

func (l *logged) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func (l *logged) has(text string) bool {
	l.Lock()
	defer l.Unlock()
	return strings.Contains(l.text.String(), text)
}

func TestANewcomerThatCannotReachAMemberIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	s := newService(t)
	a := newNode(t, "a", []Proxy{named("db", s)})
	a.config.Detector = "fixed:1m" // if a suspected c on a busy machine, it would tell b of c, and b would acknowledge it
	b := a.startWatchedWithPeer(s)
	a.install(Spec{Component: "ring", Deadline: moment})
	c := newNode(t, "c", []Proxy{named("db", s)}, a)
	dial := c.config.Dial
	c.config.Metrics, c.config.Dial = "0", func(ctx context.Context, address string) (net.Conn, error) {
		if address == b.config.PeerListen {
			return nil, errors.New("no route")
		}
		return dial(ctx, address)
	}
	c.start().until("it is ready", func(s Status) bool { return s.Ready })
	a.exposes(`lock_blockages{cause="not_ready",group="ring",sidecar="c"} 1`)
	contains(t, a.call("/"), "group ring waits for c: it has not been acknowledged by")
	equal(t, a.get("/readyz"), "200 ok")
	contains(t, c.get("/readyz"), "503 group ring is blocked by c")
}
