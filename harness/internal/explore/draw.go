package explore

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/harness/system"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/lower"
	"github.com/dining-chaos/chaos/impl/protocols"
	"github.com/dining-chaos/chaos/nemesis"
	"github.com/dining-chaos/chaos/workloads"
	"github.com/dining-chaos/chaos/workloads/topology"
)

// redraws is how often a plan is drawn again when the system, or a setting that
// was given, refuses it.
const redraws = 50

// mostCrashes keeps the schedule short on a large graph that was given.
const mostCrashes = 16

type dimension struct {
	setting string
	draw    func(r *rand.Rand, soFar plan.Plan) string
}

// Small graphs come up most: they are quick, and nearly every bug shows in one.
var dimensions = []dimension{
	{"topology", func(r *rand.Rand, _ plan.Plan) string { return anyOf(r, topology.Connected()).Name }},
	{"nodes", oneOf("2", "3", "3", "3", "4", "4", "5", "5", "6", "8")},
	{"nemesis", drawNemesis},
	{"eat", oneOf("2ms", "5ms", "5ms", "10ms", "20ms", "60ms")},
	{"think", oneOf("1ms", "1ms", "3ms", "10ms", "30ms", "100ms")},
	{"lower", func(r *rand.Rand, _ plan.Plan) string { return anyOf(r, lower.List()).Name }},
	{"latency", oneOf("0", "200us", "1ms", "1ms", "3ms", "10ms", "10ms", "30ms")},
	{"workload", drawWorkload},
	{"detector", drawDetector},
	{"drift", drawDrift},
}

// draw returns the simulated plan of one seed: base, with what it leaves open drawn.
func draw(base plan.Plan, seed uint64) (p plan.Plan, err error) {
	r := guarded.Stream(seed, "explore", history.Nobody)
	for try := range redraws {
		p = base
		p.Seed = &seed
		for _, d := range dimensions {
			// Drawn even if given, so that giving one leaves the others as they were.
			text := d.draw(r, p)
			if d.setting == "topology" {
				text = acceptedShape(base, text, try)
			}
			if open(base, d.setting) {
				if err := p.Set(d.setting, text); err != nil {
					return p, err
				}
			}
		}
		var t *trial.Trial
		t, err = trial.New(p)
		if err != nil && open(base, "drift") { // each try draws the same one
			p.Drift = new(0.0)
			t, err = trial.New(p)
		}
		if err == nil {
			if base.Faults == nil {
				p = drawEvents(base, p, t)
			}
			break
		}
	}
	return p, err
}

// acceptedShape keeps to a clique for a system that names it as its graph, or that says nothing of graphs and so may
// talk to every node. A system that has refused half of the draws gets its default graph, so that a search does not end for want of luck.
func acceptedShape(base plan.Plan, drawn string, try int) string {
	s, param, err := names.Pick("system", base.System, system.All())
	if err != nil {
		return drawn
	}
	if s.Configure != nil {
		_ = s.Configure(&s, param, base) // it may set the graph; a refusal is met when the plan is resolved
	}
	if s.Topology == "clique" || s.Topology == "" && !s.Mesh || try >= redraws/2 {
		return cmp.Or(s.Topology, "clique")
	}
	return drawn
}

// drawEvents draws what happens during a simulated run, and leaves out what the system refuses. Its
// streams are its own, so the same seed with the drawn settings given as flags repeats the run.
func drawEvents(base, p plan.Plan, t *trial.Trial) plan.Plan {
	redraw := func(purpose string, change func(*rand.Rand, *plan.Plan)) {
		r := guarded.Stream(*p.Seed, purpose, history.Nobody)
		for range redraws {
			q := p
			change(r, &q)
			if accepted, err := trial.New(q); err == nil {
				p, t = q, accepted
				return
			}
		}
	}
	if systemSettings[t.Plan.System] != nil {
		redraw("explore settings", func(r *rand.Rand, q *plan.Plan) { drawSystemSettings(r, q, t.Plan.System) })
	}
	if supports := t.System.Supports; supports != nil {
		redraw("explore features", func(r *rand.Rand, q *plan.Plan) { drawFeatures(r, supports, base, q) })
	}
	redraw("explore faults", func(r *rand.Rand, q *plan.Plan) { q.Faults = drawSchedule(r, t) })
	if p.Install == nil && p.Swap == nil {
		redraw("explore changes", func(r *rand.Rand, q *plan.Plan) { q.Install, q.Swap = drawChanges(r, t) })
	}
	if base.Duration == 0 && slices.ContainsFunc(p.Install, isMonitor) {
		redraw("explore lull", func(r *rand.Rand, q *plan.Plan) { drawSecondRound(r, q, t) })
	}
	return p
}

func drawnFlags(base, p plan.Plan) []string {
	flags := []string{"--seed", p.Get("seed")}
	for _, d := range dimensions {
		if open(base, d.setting) {
			flags = append(flags, "--"+d.setting, p.Get(d.setting))
		}
	}
	for _, name := range featureSettings {
		if text := p.Get(name); text != base.Get(name) {
			flags = append(flags, "--"+name+"="+text)
		}
	}
	return flags
}

func open(base plan.Plan, setting string) bool {
	promise, _ := history.ParsePromise(base.Promise) // resolving the plan names what is wrong with it
	graphGiven := base.Edges != nil || (base.Topology != "" && !topology.Named(base.Topology))
	switch {
	case base.Get(setting) != "":
		return false
	case setting == "nemesis" || setting == "detector" || setting == "drift":
		return base.Faults == nil
	case setting != "nodes" && setting != "latency" && !harness.ServesLock(base):
		return false
	case setting == "topology" && !promise.Spec().PerEdge, (setting == "eat" || setting == "workload") && promise.Spec().HolderNeverReleases:
		return false
	case setting == "topology" || setting == "nodes":
		return !graphGiven
	}
	return true
}

func drawNemesis(r *rand.Rand, p plan.Plan) string {
	var every []nemesis.Fault
	if t, err := trial.New(p); err == nil { // otherwise the plan is drawn again
		every, _ = nemesis.Parse(nemesis.All, t.Cluster)
	}
	r.Shuffle(len(every), func(i, j int) { every[i], every[j] = every[j], every[i] })
	var terms []string
	for _, f := range every[:min(len(every), anyOf(r, []int{0, 1, 1, 1, 2, 2, 2, 3, 4, len(every)}))] {
		switch {
		case f.Does(history.Permanent) && p.Nodes > 2 && r.IntN(3) == 0: // often of all but one
			terms = append(terms, slices.Repeat([]string{f.Kind}, min(anyOf(r, []int{2, p.Nodes - 1, p.Nodes - 1}), mostCrashes))...)
		case r.IntN(4) > 0:
			terms = append(terms, f.Kind)
		case f.Restarts(): // two nodes that are both new
			terms = append(terms, f.Kind, f.Kind+":"+nemesis.Random)
		default:
			terms = append(terms, f.Kind+":"+anyOf(r, []string{nemesis.Random, nemesis.Eater}))
		}
	}
	if terms == nil {
		return "none"
	}
	return strings.Join(terms, "+")
}

// drawWorkload keeps an open loop within what a clique can serve. Past that the
// backlog grows whatever the lock does, and no run could say if a wait will end.
func drawWorkload(r *rand.Rand, p plan.Plan) string {
	// Deadlines and cancels are for a lock that opts in, a trace needs a file, and the other two are made for leases and servers.
	loads := slices.DeleteFunc(workloads.List(), func(e names.Entry) bool {
		return slices.Contains([]string{"deadline", "cancel", "crowds", "long-holds", "trace"}, e.Name)
	})
	name, share := anyOf(r, loads).Name, 0.1+0.5*r.Float64()
	if name != "poisson" || p.Eat == nil || p.Latency == nil {
		return name
	}
	turn := max(*p.Eat+2*p.LongestLatency(), time.Millisecond)
	return fmt.Sprintf("poisson:%.3g", share/turn.Seconds())
}

// drawDetector keeps a timeout that cannot grow well above the heartbeat, or the mistakes would never end.
func drawDetector(r *rand.Rand, p plan.Plan) string {
	beat := cmp.Or(p.Heartbeat, protocols.DefaultHeartbeat)
	return anyOf(r, []string{
		protocols.DefaultDetector, protocols.DefaultDetector, protocols.DefaultDetector, protocols.DefaultDetector,
		fmt.Sprint("adaptive:", beat/2), fmt.Sprint("adaptive:", 2*beat), fmt.Sprint("fixed:", 3*beat), fmt.Sprint("fixed:", 10*beat), "phi",
	})
}

// drawDrift stays below what would make the shortest fixed timeout err for ever.
func drawDrift(_ *rand.Rand, p plan.Plan) string {
	return anyOf(guarded.Stream(*p.Seed, "explore drift", history.Nobody), []string{"0%", "0%", "0%", "0%", "0%", "1%", "5%", "20%"})
}

func anyOf[T any](r *rand.Rand, list []T) T { return list[r.IntN(len(list))] }

func oneOf(texts ...string) func(*rand.Rand, plan.Plan) string {
	return func(r *rand.Rand, _ plan.Plan) string { return anyOf(r, texts) }
}
