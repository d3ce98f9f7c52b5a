package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
)

// mostNodes bounds the nodes that one explanation follows.
const mostNodes = 6

// cited explains any failure by the events that its check cites, and the faults around them.
func (d *draft) cited(c check.Check) {
	const mostEvents = 8
	nodes := lists.Head(d.find(c.Nodes), mostNodes)
	d.involve(nodes...)
	if len(nodes) == 0 {
		nodes = lists.Head(d.Run.Nodes(), check.LongestList)
	}
	if len(c.Events) > 0 {
		d.At = c.Events[len(c.Events)-1].T
	}
	var steps []eventStep
	for _, e := range lists.Head(c.Events, mostEvents) {
		if told := e.Ev == history.Crash.String() || e.Ev == history.Restart.String(); !told {
			steps = append(steps, eventStep{e, PhraseCited(d.Run, e)})
		}
	}
	d.sayAmongFaults(append(d.suspicionsAmong(d.find(c.Nodes), timeline.Between(c.Span.From, d.At), steps), steps...), nodes, c.Span.From)
}

// suspicionsAmong tells of the last suspicions that the nodes had of each other during a span, unless a step does already.
func (d *draft) suspicionsAmong(nodes []history.Node, span timeline.Span, told []eventStep) (steps []eventStep) {
	const most = 2
	for _, s := range d.Suspicions {
		if s.From > span.To || s.To < span.From || !slices.Contains(nodes, s.Node) || !slices.Contains(nodes, s.Peer) {
			continue
		}
		if step := d.suspicionStep(s); !slices.ContainsFunc(told, func(other eventStep) bool { return other.Event == step.Event }) {
			steps = append(steps, step)
		}
	}
	return steps[max(0, len(steps)-most):]
}

// sayAmongFaults says the steps, and the faults that hit the nodes between shortly before from and the moment of the failure.
// Faults that came long before, or later, are unlikely to have a part in it.
func (d *draft) sayAmongFaults(steps []eventStep, nodes []history.Node, from time.Duration) {
	sayThose := func(afterFault bool) {
		for _, s := range steps {
			if followsFault(d.Run, s.Event) == afterFault {
				d.sayOf(s.Event, "%s", s.text)
			}
		}
	}
	sayThose(false)
	span := timeline.Between(from-d.History.Patience/2, d.At)
	d.faultsAround(nodes, span)
	d.outagesAround(nodes, span)
	sayThose(true)
}

// followsFault reports whether a fault came before the event at the same instant, as is common in the simulator.
func followsFault(t *check.Run, cited check.Event) bool {
	for _, e := range eventsIn(t, timeline.Between(cited.T, cited.T)) {
		switch {
		case citation(t, e) == cited:
			return false
		case e.Kind == history.Fault || e.Kind == history.Heal || e.Kind == history.Crash || e.Kind == history.Restart:
			return true
		}
	}
	return false
}

func citation(t *check.Run, e history.Event) check.Event { return t.Cite(check.Check{}, e).Events[0] }

func (d *draft) sayEvent(e history.Event) {
	d.sayOf(citation(d.Run, e), "%s", Phrase(d.Run, e))
}

// Phrase says what an event is, as in "n1 began to suspect n2".
func Phrase(t *check.Run, e history.Event) string {
	if e.Kind == history.Exit && e.Has(history.Pending) && !t.System.Dining {
		return t.Name(e.Node) + " " + t.Words().Releasing + naming(t.History.KeyName(e.Key()))
	}
	if e.Kind == history.Crash && t.History.TraitsOf(e).Has(history.Terminates) {
		return t.Name(e.Node) + " stopped"
	}
	return PhraseCited(t, citation(t, e))
}

// PhraseCited is [Phrase] for an event that a check cites.
func PhraseCited(t *check.Run, e check.Event) string {
	phrase := strings.Replace(phraseOf(t, e.Ev), "PEER", check.Quote(e.Peer), 1) + naming(e.Key)
	if caller, ok := callerOf(t, e); ok {
		return strings.Replace(phrase, "a call", "a call from "+t.Name(caller), 1)
	}
	if e.Node == "" {
		return strings.Replace(phrase, "recorded", "the run recorded", 1)
	}
	return check.Quote(e.Node) + " " + phrase
}

func phraseOf(t *check.Run, kind string) string {
	w := t.Words()
	ofLock := map[string]string{"hungry": w.Asked, "eat": w.Acquired, "exit": w.Released, "lost": w.Lost}
	return cmp.Or(ofLock[kind], phrases[kind], "recorded the event "+check.Quote(kind))
}

// Caption says what any event of a kind is, for a legend.
func Caption(t *check.Run, k history.Kind) string {
	switch k { // a check cites these only of two servers that led together
	case history.ServerLeads:
		return "a server began to say that it led"
	case history.ServerLed:
		return "a server last said that it led"
	}
	return strings.Replace(phraseOf(t, k.String()), "PEER", "a peer", 1)
}

// naming is what follows "the lock" if that has a key.
func naming(key string) string {
	if key == "" {
		return ""
	}
	return fmt.Sprintf(" %q", check.Clip(key, check.LongestName))
}

// callerOf finds the consumer whose call a resource recorded.
func callerOf(t *check.Run, cited check.Event) (history.Node, bool) {
	for _, e := range eventsIn(t, timeline.Between(cited.T, cited.T)) {
		if e.Kind == history.Use && cited.Ev == e.Kind.String() && e.Aux >= 0 && e.Aux < int64(len(t.Lanes)) {
			return history.Node(e.Aux), true
		}
	}
	return history.Nobody, false
}

// phrases says what each other event is, by its name in a history. That of a node's event follows the node's name.
var phrases = map[string]string{
	"released": "heard that its release was done", "give_up": "gave up its acquire",
	"cancel": "had its open call cancelled", "reenter": "asked for the lock again", "reentered": "got the lock again", "inner_exit": "gave back an inner hold",
	"suspect": "began to suspect PEER", "trust": "stopped suspecting PEER",
	"crash": "crashed", "restart": "was started again", "server_died": "a server died by itself",
	"server_leads": "a second server began to say that it led", "server_led": "one of the two said so for the last time",
	"install": "an install came into force", "installing": "an install or a swap was ordered",
	"drain": "the load stopped", "end": "the run ended", "interrupted": "the run was interrupted",
	"drained": "had no call left", "load_extended": "the load was extended", "recovered": "every node had had its turn",
	"supports": "the lock said what it supports", "unobserved": "went unobserved", "remark": "a remark on the logs",

	"scenario": "a scenario began", "role": "took a role", "scenario_end": "a scenario ended",
	"cut": "connections were cut", "skipped": "a fault was skipped", "exited": "a process exited after SIGTERM", "overflow": "the harness dropped packets",

	"send": "sent a message to PEER", "receive": "got a message from PEER", "unrecorded": "stopped recording messages",
	"service_call": "called a service", "service_reply": "heard from a service",
	"sent_messages": "counted its messages", "sent_beats": "counted its heartbeats",

	"join":         "set up its edge to PEER",
	"send_request": "asked PEER for the fork", "recv_request": "got PEER's request for the fork",
	"send_fork": "sent the fork to PEER", "recv_fork": "got the fork from PEER",

	"counter_read": "read the counter", "counter_write": "wrote the counter", "counter_stale": "was refused by the counter for a stale fence",
	"resource_up": "a resource came up", "resource_down": "a resource went down",
	"use": "a call entered a resource", "used": "a call left a resource", "call_lost": "had a call fail",
	"key_use": "began to use a key", "key_used": "a call finished with a key",

	"swap_ask": "was asked to swap", "swap_propose": "proposed a swap", "swap_rollback": "gave up its proposal to swap",
	"swap_stop": "began to hold calls back for a swap", "swap_drained": "removed its old lock",
	"swap_activate": "started a lock, and began to serve calls from it", "swap_tune": "replaced a part of its lock in place",
	"monitor_start": "started its monitor", "monitor_witness": "raised or cleared its monitor's alarm",
	"overlap_seen": "found that it had overlapped with PEER", "auto_swap_start": "started auto-swap",
	"mask": "stopped taking the lock on a suspicion",

	"term_length": "set the length of a term", "ballot": "entered a term of the election",
	"lead": "named itself the leader", "follow": "named PEER the leader",
	"server_cap": "set its cap on servers", "thresholds": "set its bounds on live servers", "spawn": "asked for a server",
	"server_up": "began to run a server", "server_down": "had a server end", "calls": "counted its calls",
	"poll_bound": "set its bound on the time between polls", "arise": "got work", "poll": "polled",
}
