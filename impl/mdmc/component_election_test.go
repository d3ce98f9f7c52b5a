package mdmc

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func (n *node) follows(leader string) {
	n.t.Helper()
	want := fmt.Sprintf(`200 {"leader":%q,"leads":%v,`, leader, leader == n.config.Name)
	eventually(n.t, n.config.Name+" answers "+want, func() bool { return strings.HasPrefix(string(n.call("/.chaos/election")), want) })
}

func TestTheBestScoreLeads(t *testing.T) {
	t.Parallel()
	var nodes []*node
	var services []*service
	for i, load := range []int{5, 1, 3} {
		s := newService(t)
		s.state.Store(fmt.Sprintf(`{"load": %d}`, load))
		proxy := named("worker", s)
		proxy.State, proxy.Poll = "/state", 5*time.Millisecond
		nodes, services = append(nodes, newNode(t, string(rune('a'+i)), []Proxy{proxy}, nodes...).start()), append(services, s)
	}
	a, b, c := nodes[0], nodes[1], nodes[2]
	ok(t, a.call("/.chaos/election")) // it is the service's path until there is an election
	b.install(Spec{Component: "election:20ms", Score: "-state.load"})
	a.follows("b")
	b.follows("b")
	a.shows("election", "^b leads in term .*the score here is -5$")

	b.Close()
	a.follows("c")
	b.start()
	c.follows("b")

	services[1].state.Store(`{}`)
	a.follows("c")
	b.shows("election", "the score fails here")
}

func TestAScoreUsesTheSidecarsOwnLabels(t *testing.T) {
	t.Parallel()
	s := newService(t)
	ranked := named("worker", s)
	ranked.Labels = map[string]string{"rank": "-7"}
	a := newNode(t, "a", []Proxy{ranked}).start()
	b := newNode(t, "b", []Proxy{named("worker", s), named("other", s)}, a).start()
	b.install(Spec{Component: "election", Template: `target == "worker"`, Score: "float(labels.rank)"})
	b.shows("election", "^a leads.*the score fails here")
	contains(t, b.callAs(t.Context(), "", 1, "/.chaos/election"), "404 chaos guard: this sidecar takes no part")

	a.install(Spec{Component: "ring"})
	a.block(s)
	b.follows("a") // though the lock is taken
}
