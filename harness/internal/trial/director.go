package trial

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/nemesis"
)

// Stage is a runtime, as the director sees it.
type Stage interface {
	nemesis.Stage
	// Tell sends a command to a node's present incarnation. It must not call
	// the director back before it returns.
	Tell(n history.Node, c Command)
}

// Director plays a trial's faults and changes on a stage. All calls to it come
// from the goroutine on which the stage runs its timers.
type Director struct {
	trial     *Trial
	stage     Stage
	conductor *nemesis.Conductor
	appliers  []history.Node // the nodes that are given each change
	issued    []*rollout
	leader    history.Node
	meals     int
}

// rollout is a change on its way to the nodes.
type rollout struct {
	change  int
	awaited map[history.Node]bool // the nodes that have yet to apply it
	done    bool
}

// Direct puts the trial's schedule on the stage's clock.
func (t *Trial) Direct(stage Stage) *Director {
	d := &Director{trial: t, stage: stage, leader: history.Nobody}
	if operator := t.System.Bystanders.Operator; operator != "" {
		d.appliers = []history.Node{history.Node(t.Plan.Nodes + slices.Index(t.Names[t.Plan.Nodes:], operator))}
	} else {
		for n := range history.Node(t.Plan.Nodes) {
			d.appliers = append(d.appliers, n)
		}
	}
	watched := watchedStage{stage, d}
	d.conductor = nemesis.Conduct(t.Plan.Faults, t.Cast, t.Plan.Duration, *t.Plan.Seed, watched, watched)
	for i, c := range t.Changes() {
		stage.At(c.At, func() { d.issue(i) })
	}
	return d
}

// Hear takes a report from a node's present incarnation.
func (d *Director) Hear(n history.Node, r Report) {
	switch r.Kind {
	case Holding:
		d.conductor.Holding(n)
	case Applied:
		for _, ro := range d.issued {
			if ro.change == r.Value {
				delete(ro.awaited, n)
			}
		}
		d.recordInstalls()
	case Meals:
		d.meals += r.Value
	case Leading:
		d.leader = n
	}
}

// Died records a crash that no fault caused.
func (d *Director) Died(n history.Node, cause string) {
	d.stage.Record(history.Event{T: d.stage.Now(), Kind: history.Crash, Node: n, Flags: history.Unplanned}, history.Note{Cause: cause})
	if int(n) < d.trial.Plan.Nodes { // the conductor knows no bystander
		d.conductor.Died(n)
		d.recordInstalls()
	}
}

// ServerDied records the end of a server that no fault caused.
func (d *Director) ServerDied(n history.Node, cause string) {
	d.stage.Record(history.Event{T: d.stage.Now(), Kind: history.ServerDied}, history.Note{Nodes: []string{d.trial.Cast.Names[n]}, Cause: cause})
	d.conductor.Died(n)
}

// Progress says how far the run has come, and asks the nodes for the next count of meals.
func (d *Director) Progress() Progress {
	d.tellAll(Command{Kind: Count})
	p := Progress{Elapsed: d.stage.Now(), Length: d.trial.Plan.Length(), Phase: "faults", Meals: d.meals, Faults: d.conductor.Active()}
	if len(d.trial.Plan.Faults) == 0 {
		p.Phase = "running"
	} else if p.Elapsed > d.trial.Plan.Duration {
		p.Phase = "calm"
	}
	return p
}

// ProgressEvery is how often a runtime reports progress.
const ProgressEvery = 200 * time.Millisecond

func (d *Director) tellAll(c Command) {
	for n := range history.Node(d.trial.Plan.Nodes) {
		if d.live(n) {
			d.stage.Tell(n, c)
		}
	}
}

func (d *Director) live(n history.Node) bool {
	return int(n) >= d.trial.Plan.Nodes || !d.conductor.Down(n)
}

func (d *Director) issue(change int) {
	ro := &rollout{change: change, awaited: map[history.Node]bool{}}
	d.issued = append(d.issued, ro)
	for _, n := range d.appliers {
		if ro.awaited[n] = true; d.live(n) {
			d.stage.Tell(n, Command{Apply, change})
		}
	}
}

// recordInstalls records each change that is now in force on every live node.
func (d *Director) recordInstalls() {
	for _, ro := range d.issued {
		if !ro.done && d.everywhere(ro) {
			ro.done = true
			d.stage.Record(history.Event{T: d.stage.Now(), Kind: history.Install}, history.Note{Component: d.trial.Changes()[ro.change].Name})
		}
	}
}

func (d *Director) everywhere(ro *rollout) bool {
	for n := range ro.awaited {
		if d.live(n) {
			return false
		}
	}
	return true
}

// watchedStage is what the conductor acts on, so that changes keep up with
// crashes and restarts.
type watchedStage struct {
	Stage
	d *Director
}

func (s watchedStage) Hold(n history.Node)   { s.Tell(n, Command{Kind: Hold}) }
func (s watchedStage) Unhold(n history.Node) { s.Tell(n, Command{Kind: Unhold}) }
func (s watchedStage) Leader() history.Node  { return s.d.leader }

func (s watchedStage) Kill(n history.Node) {
	s.Stage.Kill(n)
	s.d.recordInstalls()
}

func (s watchedStage) Start(n history.Node, wipe bool) {
	s.Stage.Start(n, wipe)
	if !slices.Contains(s.d.appliers, n) {
		return
	}
	for _, ro := range s.d.issued {
		ro.awaited[n] = true
		s.Tell(n, Command{Apply, ro.change})
	}
}
