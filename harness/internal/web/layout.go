// Package web runs `--system http`: consumers and resources that know only
// HTTP, each a process with a sidecar process beside it.
//
// The plan's nodes are consumers, and a fault hits a consumer together with its
// sidecar. Two more consumers meet no fault: one joins late and one leaves early.
// So does one of the resources.
package web

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/internal/web/consumer"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/mdmc"
)

// Visitors are the nodes that follow the plan's.
var Visitors = []string{"joiner", "leaver"}

const template = `labels.use == "` + history.ExclusiveResource + `"`

// pair is a consumer or a resource, and its sidecar.
type pair struct {
	name         string
	role         string
	kind         string // of a resource
	from, until  time.Duration
	app, sidecar part
}

// part is one process of a pair. The harness holds its listeners, so that no
// port can clash and a restart finds them where they were.
type part struct {
	setup
	listeners []*os.File
	child     *child // nil while it is not running
}

// layout is who takes part in a run.
type layout struct {
	trial                *trial.Trial
	consumers, resources []*pair
	err                  error
}

func (l *layout) all() []*pair {
	return append(l.resources[:len(l.resources):len(l.resources)], l.consumers...)
}

// steady is a pair that is there throughout, and meets no fault.
func (l *layout) steady() *pair { return l.resources[1] }
func (l *layout) leaver() *pair { return l.consumers[len(l.consumers)-1] }

func (l *layout) build(stateDir string) error {
	p := l.trial.Plan
	l.resources = []*pair{
		{kind: history.ExclusiveResource, until: guarded.Never},
		{kind: "shared", until: guarded.Never},
		{kind: history.ExclusiveResource, from: p.Duration * 6 / 10, until: p.Duration + p.Patience/2},
	}
	for _, name := range l.trial.Header.Nodes {
		l.consumers = append(l.consumers, &pair{name: name, role: consumerRole, until: guarded.Never})
	}
	l.consumers[p.Nodes].from, l.leaver().until = p.Duration/2, p.Duration*3/4
	for i, r := range l.resources {
		l.placeResource(i, r)
	}
	for i, c := range l.consumers {
		l.placeConsumer(i, c)
	}
	var nodes []string
	for i, pr := range l.all() {
		s := &pr.sidecar
		s.Name, s.StateDir, s.PeerListen = pr.name, filepath.Join(stateDir, fmt.Sprint(i)), l.listen(s)
		s.Names, s.Detector, s.Mutant, s.Routes = l.trial.Header.Nodes, p.Detector, p.Mutant, map[string]string{}
		if pr.role == consumerRole {
			nodes = append(nodes, s.PeerListen)
		}
	}
	for _, pr := range l.all() {
		pr.sidecar.Nodes, pr.sidecar.Peers = nodes, []string{l.steady().sidecar.PeerListen}
	}
	return l.err
}

func (l *layout) placeResource(number int, r *pair) {
	r.name, r.role = fmt.Sprint("resource-", number), resourceRole
	r.app.setup = setup{Number: number, Pace: *l.trial.Plan.Eat}
	r.sidecar.Proxies = []mdmc.Proxy{{
		Listen: l.listen(&r.sidecar), Upstream: l.listen(&r.app), Target: r.name, Side: mdmc.Resource, Labels: map[string]string{"use": r.kind},
	}}
}

func (l *layout) placeConsumer(number int, c *pair) {
	c.app.setup = setup{Number: number, Names: l.trial.Header.Nodes, Seed: *l.trial.Plan.Seed, Pace: l.trial.Load.MeanThink}
	for _, r := range l.resources {
		proxy := mdmc.Proxy{Listen: l.listen(&c.sidecar), Upstream: r.sidecar.Proxies[0].Listen, Target: r.name, Side: mdmc.Consumer}
		c.sidecar.Proxies = append(c.sidecar.Proxies, proxy)
		c.app.Resources = append(c.app.Resources, consumer.Resource{URL: "http://" + proxy.Listen, From: r.from, Until: r.until})
	}
}

func (l *layout) listen(p *part) (address string) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		l.err = err
		return ""
	}
	file, err := listener.File()
	p.listeners, p.Listeners = append(p.listeners, file), append(p.Listeners, listener.Addr().String())
	l.err = errors.Join(l.err, err, listener.Close())
	return listener.Addr().String()
}

// close makes calls to a pair that has left fail, where they would hang.
func (pr *pair) close() {
	for _, file := range append(pr.app.listeners, pr.sidecar.listeners...) {
		_ = file.Close()
	}
}
