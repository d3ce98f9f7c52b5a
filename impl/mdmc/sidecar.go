package mdmc

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/host"
	"github.com/dining-chaos/chaos/impl/internal/detector"
)

// Sidecar is a running platform. It is safe for concurrent use.
type Sidecar struct {
	config   Config
	id       guarded.Peer
	log      *slog.Logger
	tls      *tls.Config
	loop     *host.Loop
	servers  []*http.Server // of the proxies, then of management
	endpoint string
	cleanup  []func()
	closed   sync.Once
	book     sync.Map // whom to dial: addresses by id
	refusals sync.Map // the last TLS error by address
	locking  atomic.Bool

	// The rest belongs to the loop.
	born     time.Duration // time 0 of this life, by the wall clock
	program  *guarded.Program
	store    *store
	gossip   *guarded.Component
	detector *detector.Detector
	alarm    *guarded.Timer
	stale    bool // something has changed that reconcile has yet to see
	saving   bool
	saved    []byte // the state on disk

	card     *card
	cardText []byte
	version  uint64
	members  []*member // by address
	standing standing
	caughtUp bool
	ghosts   bool // the last life may have ended with calls in flight
	blank    bool // it began with an empty state folder
	unsure   bool // or its last life ended before all peers had said what came before

	proxies    []*proxy
	groups     []*group // by name
	held       []*call  // in order of arrival
	configured []Spec
	approved   []Spec

	started, closing, left bool
}

// Start opens the sidecar's addresses and serves them. It does not wait for its peers.
func Start(config Config) (_ *Sidecar, err error) {
	if config, err = config.Resolve(); err != nil {
		return nil, err
	}
	if config.Listen == nil {
		config.Listen = func(address string) (net.Listener, error) { return net.Listen("tcp", address) }
	}
	if config.Dial == nil {
		config.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	s := &Sidecar{config: config, id: peerID(config.PeerListen), log: cmp.Or(config.Log, slog.Default())}
	if s.tls, err = config.TLS.load(); err != nil {
		return nil, err
	}
	if err := s.open(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sidecar) open() error {
	for _, config := range s.config.Proxies {
		listener, err := s.listen(config.Listen, nil)
		if err != nil {
			return err
		}
		p := newProxy(s, config, listener)
		s.proxies, s.cleanup = append(s.proxies, p), append(s.cleanup, p.transport.CloseIdleConnections)
	}
	s.config.Name = cmp.Or(s.config.Name, s.Addrs()[0])
	if err := s.openStore(); err != nil {
		return err
	}
	manage, err := s.listenManage()
	if err != nil {
		return err
	}
	if err := s.startLoop(); err != nil {
		return err
	}
	for _, p := range s.proxies {
		s.serve(p.listener, p)
	}
	s.serve(manage, s.manager())
	return nil
}

func (s *Sidecar) listen(address string, secure *tls.Config) (net.Listener, error) {
	listener, err := s.config.Listen(address)
	if err != nil {
		return nil, err
	}
	s.cleanup = append(s.cleanup, func() { _ = listener.Close() })
	if secure != nil {
		return tls.NewListener(listener, secure), nil
	}
	return listener, nil
}

func (s *Sidecar) openStore() (err error) {
	dir := s.config.StateDir
	if dir == "" {
		if dir, err = home(); err != nil {
			return err
		}
		dir = filepath.Join(dir, s.config.Name)
	}
	if s.store, err = openStore(dir); err == nil {
		s.cleanup, s.ghosts = append(s.cleanup, s.store.close), s.store.busy[0] != 0
	}
	return err
}

func (s *Sidecar) startLoop() error {
	saved, err := s.store.load()
	if err != nil {
		return err
	}
	network := host.Network{Listener: nobody{}, Dial: s.dial, Group: wireVersion, Origin: clock.Now(), Commit: s.commit}
	s.born = time.Duration(time.Now().UnixNano())
	if s.config.PeerListen != "" {
		if network.Listener, err = s.listen(s.config.PeerListen, s.tls); err != nil {
			return err
		}
	}
	// It rises even if the wall clock was set back.
	life := guarded.Incarnation(max(uint64(time.Now().UnixNano()), saved.Incarnation+1))
	s.card = &card{Name: s.config.Name, Address: s.config.PeerListen, Incarnation: life}
	for _, p := range s.proxies {
		s.card.Proxies = append(s.card.Proxies, mapping{p.Target, p.Side, p.Labels})
	}
	node := host.NewNode(host.Config{Self: s.id, Incarnation: life})
	s.program = node.Program()
	_, err = host.Start(node, network, func(l *host.Loop) error {
		s.loop = l
		return cmp.Or(s.build(), s.restore(saved))
	})
	return err
}

func (s *Sidecar) build() (err error) {
	c := s.add("platform")
	s.addGossip(c)
	s.alarm, s.stale = c.Timer(), true
	c.Async("reconcile", func() bool { return s.stale || s.alarm.Due() }, s.reconcile)
	c.Async("note suspicion", func() bool { return s.misjudged() != nil }, func() { s.noteSuspicion(s.misjudged()) })
	for i, p := range s.proxies {
		if p.State != "" {
			p.addPolling(s.add(fmt.Sprint("poll/", i)))
		}
	}
	s.detector, err = s.addDetector("detector", s.config.Detector)
	return err
}

// add is for a name that this life has not used.
func (s *Sidecar) add(name string) *guarded.Component {
	c, err := s.program.Add(name, 0)
	if err != nil {
		panic(err)
	}
	return c
}

func (s *Sidecar) addDetector(name, kind string) (*detector.Detector, error) {
	config, err := detector.Parse(kind, detector.DefaultHeartbeat)
	if err != nil {
		return nil, err
	}
	return detector.New(s.add(name), config, nil), nil
}

func (s *Sidecar) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: time.Minute, DisableGeneralOptionsHandler: true,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	s.servers = append(s.servers, server)
	go func() { _ = server.Serve(listener) }()
}

// Addrs returns where the proxies listen.
func (s *Sidecar) Addrs() (list []string) {
	for _, p := range s.proxies {
		list = append(list, p.listener.Addr().String())
	}
	return list
}

// Name is the sidecar's name.
func (s *Sidecar) Name() string { return s.config.Name }

// Endpoint is where the sidecar is managed.
func (s *Sidecar) Endpoint() string { return s.endpoint }

// Done is closed when the sidecar has stopped, and Err says why.
func (s *Sidecar) Done() <-chan struct{} { return s.loop.Done() }

// Err is why the sidecar has stopped, or nil.
func (s *Sidecar) Err() error { return s.loop.Err() }
