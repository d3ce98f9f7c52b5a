package trial

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/workloads"
)

// overtaken keeps the load going past its planned end for the nodes that have long been waiting while others get the lock.
// Under an unfair lock they may only have been unlucky, so such a node has starved only after [history.TimeToStarve].
type overtaken struct {
	d       *Coordinator
	status  map[history.Node]workloads.Status // the answers to the present question
	asked   int                               // how many nodes are to answer it
	watched map[history.Node]bool             // nil until the first answers are in
	due     time.Duration                     // when those came
	calm    time.Duration
	round   int
}

// watchesWaits reports whether a wait may keep the load going. The heights of diners show whether a wait will end, so they need no longer run.
func (t *Trial) watchesWaits() bool {
	return t.judges(analysis.CheckStarvation) && !t.System.Dining && !t.Promise.Spec().HolderNeverReleases && len(t.Cluster.Conflicts) > 0
}

// finishLoad stops the load once no wait needs it.
func (d *Coordinator) finishLoad(allHadTurns bool) {
	if allHadTurns || !d.trial.watchesWaits() {
		d.stopLoad()
		return
	}
	d.overtaken = &overtaken{d: d, calm: d.runtime.Now() - d.trial.Plan.Patience}
	d.overtaken.ask()
}

func (o *overtaken) ask() {
	o.round++
	o.status, o.asked = map[history.Node]workloads.Status{}, o.d.sendAll(Command{Kind: Tell})
	round := o.round
	o.d.runtime.At(o.d.runtime.Now()+o.d.trial.Plan.Patience/8, func() { // a node may have stopped responding
		if o.round == round {
			o.decide()
		}
	})
}

func (o *overtaken) told(n history.Node, s workloads.Status) {
	if o == nil || o.status == nil { // the first question only starts the clients' count
		return
	}
	o.status[n] = s
	if len(o.status) == o.asked {
		o.decide()
	}
}

func (o *overtaken) decide() {
	d, patience, now := o.d, o.d.trial.Plan.Patience, o.d.runtime.Now()
	first, watched, starved := o.watched == nil, map[history.Node]bool{}, false
	stuck := false // some node has waited for the last patience, in which none of its neighbours got the lock
	if first {
		o.due = now
	}
	for _, s := range o.status {
		d.longestWait = max(d.longestWait, s.LongestWait)
	}
	for n, s := range o.status {
		passedOver := func(rival history.Node) bool { return o.status[rival].LastGrant > max(s.Asked, now-patience) }
		// The check takes a wait for long at half a patience.
		long := (first || o.watched[n]) && o.due-s.Asked >= patience/3
		if s.Waiting && long && slices.ContainsFunc(d.trial.Neighbours[n], passedOver) {
			watched[n], starved = true, starved || now-max(s.Asked, o.calm) > history.TimeToStarve(patience, d.longestWait)
		} else if s.Waiting && first && s.Asked <= o.calm {
			stuck = true
		}
	}
	o.round, o.status, o.watched = o.round+1, nil, watched
	if len(watched) == 0 || starved {
		d.stopLoad()
		if (stuck || starved) && d.trial.stopsEarly() { // whatever the drain shows, that node has starved
			d.runtime.End()
		}
		return
	}
	if first {
		d.runtime.Record(history.Event{T: now, Kind: history.LoadExtended}, history.Note{})
	}
	d.runtime.At(now+patience/8, o.ask)
}
