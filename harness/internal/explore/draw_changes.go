package explore

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/impl/lower"
	"github.com/dining-chaos/chaos/nemesis"
)

// drawChanges draws installs and swaps from those that the system lists. Half
// of the runs get none, since a swap of the lock leaves fewer checks to judge it.
func drawChanges(r *rand.Rand, t *trial.Trial) (installs, swaps []plan.Timed) {
	if r.IntN(2) == 0 {
		return nil, nil
	}
	if len(t.System.Installs) > 0 && r.IntN(2) == 0 {
		if install, ok := drawInstall(r, t); ok {
			installs = append(installs, install)
		}
	}
	if len(t.System.Swaps) > 0 && (installs == nil || r.IntN(4) == 0) {
		at := drawMoment(r, t)
		for range anyOf(r, []int{1, 2, 3, 5}) {
			swaps = append(swaps, plan.Timed{Name: drawSwap(r, t.Plan.Plan, anyOf(r, t.System.Swaps)), At: at})
			at = anyOf(r, []time.Duration{at, drawMoment(r, t), drawMoment(r, t)})
		}
	}
	slices.SortStableFunc(swaps, func(a, b plan.Timed) int { return cmp.Compare(a.At, b.At) })
	return installs, swaps
}

func drawInstall(r *rand.Rand, t *trial.Trial) (_ plan.Timed, ok bool) {
	choices := t.System.Installs
	if i := slices.IndexFunc(choices, func(e names.Entry) bool { return e.Name == "auto-swap" }); i >= 0 && t.Clique() && r.IntN(2) == 0 {
		choices = choices[i : i+1] // only on a clique does it have a choice to make
	}
	install := plan.Timed{Name: anyOf(r, choices).Name, At: anyOf(r, []time.Duration{0, drawMoment(r, t)})}
	switch install.Name {
	case "monitor":
		if r.IntN(2) == 0 {
			install.Name += ":" + drawDetector(r, t.Plan.Plan)
		}
	case "ring", "dining": // before it there is no lock, so no reply to lose, and two nodes must get to use it
		needed, _ := loneFrom(t.Plan.Faults, t)
		if i := slices.IndexFunc(t.Plan.Faults, func(f nemesis.Fault) bool { return f.Kind == "lose-reply" }); i >= 0 {
			needed = t.Plan.Faults[i].At
		}
		if needed > 0 {
			install.At = min(install.At, (needed / 2).Truncate(time.Millisecond))
		}
	case "mask": // it starves after a crash by design, and only a suspicion tests it
		s := scalesOf(t)
		i := slices.IndexFunc(t.Plan.Faults, func(f nemesis.Fault) bool {
			return f.Silences() && f.For > s.timeout+s.heartbeat
		})
		if i < 0 || slices.ContainsFunc(t.Plan.Faults, func(f nemesis.Fault) bool { return f.Does(history.Permanent) }) {
			return install, false
		}
		install.At = min(install.At, t.Plan.Faults[i].At)
	}
	return install, true
}

func drawSwap(r *rand.Rand, p plan.Plan, swap names.Entry) string {
	switch swap.Name {
	case "lower": // a check can tell a fixed step from the strategy before it
		return "lower=" + anyOf(r, []string{anyOf(r, lower.List()).Name, fmt.Sprint("decrement:", 2+r.IntN(8))})
	case "detector":
		return "detector=" + drawDetector(r, p)
	}
	return swap.Name
}

// drawMoment mostly picks a time just before a fault begins or ends, so that the fault finds a change half made.
func drawMoment(r *rand.Rand, t *trial.Trial) time.Duration {
	p, s := t.Plan, scalesOf(t)
	if len(p.Faults) == 0 || r.IntN(4) == 0 {
		return time.Duration(r.Float64() * float64(p.Duration)).Truncate(time.Millisecond)
	}
	f := anyOf(r, p.Faults)
	return max(anyOf(r, []time.Duration{f.At, f.At, f.At + f.For})-nemesis.Near(r, s.hop, 2*s.hop, s.meal), 0)
}
