package systems

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/internal/web"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/impl/mdmc"
	"github.com/dining-chaos/chaos/impl/protocols"
	"github.com/dining-chaos/chaos/nemesis"
)

// mostConsumers keeps the run to a size that one machine serves: two processes each, all in one mesh.
const mostConsumers = 24

func httpServices() trial.System {
	const mode = "; MODE is wait (the default) or proceed"
	return trial.System{
		Entry:    names.Entry{Name: "http", About: "plain HTTP consumers and resources behind sidecars, unsafe until a lock is installed"},
		Topology: "clique", Exclusion: history.Strict, Suspicions: true, Global: true, Mesh: true,
		Mutants: mdmc.Mutants(),
		Installs: []names.Entry{
			{Name: "ring", Param: "MODE", About: "a token ring for each resource that matches" + mode},
			{Name: "dining", Param: "MODE", About: "dining among the consumers' sidecars" + mode},
		},
		Swaps: []names.Entry{{Name: "ring", About: "the token ring, in place of dining"}, {Name: "dining", About: "dining, in place of the ring"}},
		For: func(s trial.System, p plan.Plan) trial.System {
			if proceeds(p) {
				s.Exclusion = history.Eventual
			}
			return s
		},
		Adjust: adjustHTTP, Run: web.Run, Roles: web.Roles(),
	}
}

func proceeds(p plan.Plan) bool {
	return slices.ContainsFunc(p.Install, func(c plan.Timed) bool { return strings.HasSuffix(strings.ToLower(c.Name), string(mdmc.Proceed)) })
}

func adjustHTTP(t *trial.Trial) error {
	p := &t.Plan
	switch {
	case p.Topology != "clique":
		return p.Blame("topology", errors.New("every consumer of http uses every resource, so it takes only clique"))
	case p.Nodes > mostConsumers:
		return p.Blame("nodes", fmt.Errorf("%d is past the limit of %d for http", p.Nodes, mostConsumers))
	case !slices.Contains([]string{"uniform", "saturated", "light"}, strings.ToLower(p.Workload)):
		return p.Blame("workload", errors.New("the consumers of http only think and call, so it takes uniform, saturated or light"))
	case p.Heartbeat != protocols.DefaultHeartbeat:
		return p.Blame("heartbeat", fmt.Errorf("sidecars beat every %v", protocols.DefaultHeartbeat))
	}
	// The consumers use different resources, so their meals conflict along no fixed edge.
	t.Header.Nodes, t.Header.Edges = slices.Concat(t.Graph.Names, web.Visitors), nil
	t.Header.Checks = []string{"health", "installation", "starvation"}
	return checkHTTPChanges(t)
}

func checkHTTPChanges(t *trial.Trial) error {
	p := &t.Plan
	switch {
	case len(p.Install) > 1:
		return p.Blame("install", errors.New("http takes one lock; change it with --swap"))
	case slices.ContainsFunc(p.Swap, func(c plan.Timed) bool { return len(p.Install) == 0 || c.At < p.Install[0].At }):
		return p.Blame("swap", errors.New("there is nothing to swap before an --install"))
	case slices.ContainsFunc(p.Swap, func(c plan.Timed) bool { return strings.Contains(c.Name, "=") }):
		return p.Blame("swap", errors.New("ring and dining take no value"))
	case len(p.Install) == 0:
		return nil
	}
	name := p.Install[0].Name
	if err := web.Spec(t, name).Check(); err != nil {
		return p.Blame("install", err)
	}
	if !proceeds(*p) && slices.ContainsFunc(p.Faults, func(f nemesis.Fault) bool { return strings.EqualFold(f.Kind, "crash") }) {
		name, _, _ = strings.Cut(name, ":")
		return p.Blame("nemesis", fmt.Errorf("a crash is for good, and a lock that waits would rightly hold every call from then on: install %s:proceed, or use restart", name))
	}
	return nil
}
