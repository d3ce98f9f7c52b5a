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
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/impl/lower"
	"github.com/dining-chaos/chaos/nemesis"
)

// drawChanges draws installs and swaps from those that the system lists. Half
// of the runs get none, since a swap of the lock leaves fewer checks to judge it.
func drawChanges(r *rand.Rand, t *trial.Trial) (installs, swaps []plan.Timed) {
	// Only on a clique does auto-swap have a choice to make, and only under a load that changes must it choose again.
	chooses := t.Clique() && slices.Contains(names.Of(t.System.Installs), "auto-swap")
	if chooses && (t.Plan.Workload == "shift" || t.Plan.Workload == "wake") && r.IntN(2) == 0 {
		return []plan.Timed{{Name: "auto-swap"}}, nil
	}
	if r.IntN(2) == 0 {
		return nil, nil
	}
	if len(t.System.Installs) > 0 && r.IntN(2) == 0 {
		if install, ok := drawInstall(r, t, chooses); ok {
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
	lone, leavesOne := loneFrom(t.Plan.Faults, t)
	if leavesOne && t.System.Name == "ring" { // diners that start so late would pass no fork for a check to judge
		swaps = slices.DeleteFunc(swaps, func(s plan.Timed) bool { return s.Name == "dining" && s.At > lone*3/4 })
	}
	slices.SortStableFunc(swaps, func(a, b plan.Timed) int { return cmp.Compare(a.At, b.At) })
	return installs, swaps
}

func drawInstall(r *rand.Rand, t *trial.Trial, autoSwapChooses bool) (_ plan.Timed, ok bool) {
	install := plan.Timed{Name: anyOf(r, t.System.Installs).Name, At: anyOf(r, []time.Duration{0, drawMoment(r, t)})}
	if autoSwapChooses && r.IntN(2) == 0 {
		install.Name = "auto-swap"
	}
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

func isMonitor(install plan.Timed) bool { return strings.HasPrefix(install.Name, "monitor") }

// drawSecondRound often repeats the faults after a calm as long as the duration, in which a monitor's alarm can clear. Crashes come only then.
func drawSecondRound(r *rand.Rand, p *plan.Plan, t *trial.Trial) {
	if len(t.Plan.Faults) == 0 || r.IntN(2) == 0 {
		return
	}
	p.Duration = 3 * t.Plan.Duration
	p.Faults = slices.DeleteFunc(slices.Clone(t.Plan.Faults), func(f nemesis.Fault) bool { return f.Does(history.Permanent) })
	for _, f := range t.Plan.Faults {
		f.At += 2 * t.Plan.Duration
		p.Faults = append(p.Faults, f)
	}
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
