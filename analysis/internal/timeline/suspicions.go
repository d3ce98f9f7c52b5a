package timeline

import (
	"cmp"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
)

// Suspicion is a time in which Node suspected Peer, rightly or not.
type Suspicion struct {
	Span
	Node, Peer history.Node
	Open       bool // it lasts to the end

	order order
}

// Mistake is an unbroken part of a suspicion in which Peer was live.
type Mistake struct {
	Suspicion
	// Cause is the likeliest one: the kind of a fault, "restart", "host stall" or "none".
	Cause string
	// Fault is the fault behind it, if there is one.
	Fault *Fault

	restarted bool // it began as Peer came back
}

func (t *Timeline) traceSuspicions() {
	events := t.History.Events
	open := make([]map[history.Node]int, len(t.Lanes)) // by node and peer, a place in t.Suspicions
	retract := func(n, peer history.Node, index int) {
		if at, ok := open[n][peer]; ok {
			s := &t.Suspicions[at]
			s.To, s.Open, s.order.last = events[index].T, false, index
			delete(open[n], peer)
		}
	}
	for i := range events {
		switch e := &events[i]; e.Kind {
		case history.Suspect:
			if open[e.Node] == nil {
				open[e.Node] = map[history.Node]int{}
			}
			if _, already := open[e.Node][e.Peer]; !already {
				open[e.Node][e.Peer] = len(t.Suspicions)
				t.Suspicions = append(t.Suspicions, Suspicion{Span{e.T, t.End}, e.Node, e.Peer, true, order{i, len(events)}})
			}
		case history.Trust:
			retract(e.Node, e.Peer, i)
		case history.Crash:
			for peer := range open[e.Node] {
				retract(e.Node, peer, i)
			}
		}
	}
}

func (t *Timeline) findMistakes() {
	for _, s := range t.Suspicions {
		t.addMistakes(s)
	}
	slices.SortStableFunc(t.Mistakes, func(a, b Mistake) int { return cmp.Compare(a.order.first, b.order.first) })
	t.findCauses()
}

// addMistakes adds what is left of a suspicion when the peer's outages are cut out.
func (t *Timeline) addMistakes(s Suspicion) {
	rest := Mistake{Suspicion: s}
	for _, o := range t.Lanes[s.Peer].outagesFrom(s.order.first) {
		if o.order.first > s.order.last {
			break
		}
		if rest.order.first < o.order.first {
			before := rest
			before.To, before.Open, before.order.last = o.From, false, o.order.first
			t.Mistakes = append(t.Mistakes, before)
		}
		if o.order.last >= s.order.last {
			return
		}
		rest.From, rest.order.first, rest.restarted = o.To, o.order.last, true
	}
	t.Mistakes = append(t.Mistakes, rest)
}
