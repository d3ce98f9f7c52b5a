package trial

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/logs"
	"github.com/dining-chaos/chaos/harness/internal/placeholder"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/harness/system"
)

// The placeholders that a daemon has besides a server's.
const (
	PlaceServer = "server" // the host:port at which it reaches the server that is named
	PlaceShared = "shared" // a folder that all nodes share
)

var errOnlyWatched = errors.New("a daemon is only watched, and cannot be asked for that")

// settleDaemon makes the system exec take the plan's program for a daemon, if the plan says how to tell that it leads.
func (t *Trial) settleDaemon() error {
	p, s := &t.Plan, &t.System
	if !p.IsDaemon() {
		if p.Files != nil || p.Setup != nil || p.Ready != nil {
			return errors.New("outside a server, `files`, `setup` and `ready` are for a daemon, which needs `leads` and `stops`, or `probe`")
		}
		return nil
	}
	if err := checkSigns(p.Plan); err != nil {
		return err
	}
	p.Promise = cmp.Or(p.Promise, string(history.Leader))
	if p.Edges == nil && p.Topology == "" {
		p.Nodes = cmp.Or(p.Nodes, 3)
	}
	s.Promise = system.Mutex()
	s.Promise.Client = func(*system.Node) error { return nil } // the node watches its daemon instead
	s.Checks, s.Supports = append(slices.Clip(s.Checks), analysis.CheckObservation), []history.Feature{history.Terminate}
	if p.Stops != "" {
		s.Checks = append(s.Checks, analysis.CheckStops)
	}
	s.Mesh = slices.ContainsFunc(placeholder.Find(startingTexts(p.Daemon())...), func(place placeholder.Placeholder) bool {
		return place.Name == PlacePeer && !slices.ContainsFunc(p.Servers, func(s plan.Server) bool { return s.Name == place.Arg })
	})
	s.Targets.NoNetwork = !s.Mesh && len(p.Servers) == 0 && p.Network != plan.Packets
	return nil
}

// checkSigns refuses a plan that gives no way to tell a leader, or asks for what a daemon cannot be told to do.
func checkSigns(p plan.Plan) error {
	given := "leads"
	if p.Probe != "" {
		given = "probe"
	}
	promise, _ := history.ParsePromise(p.Promise)
	switch {
	case p.Probe != "" && p.Leads+p.Stops != "":
		return p.Blame("probe", errors.New("give either it, or --leads and --stops"))
	case p.Probe == "" && p.Leads == "":
		return p.Blame("stops", errors.New("it needs --leads, for the line that begins a term"))
	case p.Probe == "" && p.Stops == "":
		return p.Blame("leads", errors.New("it needs --stops, for the line that ends a term"))
	case p.System != plan.Exec || p.Program == nil:
		return p.Blame(given, errors.New("it is for a daemon, whose command follows --"))
	case p.Promise != "" && promise.Kind != history.Leader:
		return p.Blame("promise", fmt.Errorf("--%s implies the promise leader", given))
	}
	for _, name := range []string{"wrap", "suspicions", "threads", "keys", "reentry"} {
		if text := p.Get(name); text != "" && (name != "threads" || p.Threads > 1) {
			return p.Blame(name, errOnlyWatched)
		}
	}
	if p.Workload != defaultWorkload {
		return p.Blame("workload", errOnlyWatched)
	}
	if p.Probe != "" {
		return p.Blame("probe", checkProbe(p))
	}
	_, leadsErr := logs.Compile(p.Leads)
	_, stopsErr := logs.Compile(p.Stops)
	return cmp.Or(p.Blame("leads", leadsErr), p.Blame("stops", stopsErr))
}

func checkProbe(p plan.Plan) error {
	address, err := url.Parse(placeholder.Fill(p.Probe, func(placeholder.Placeholder) (string, bool) { return "1", true }))
	ofOneNode := func(place placeholder.Placeholder) bool {
		return place.Arg == "" && slices.Contains([]string{PlacePort, PlacePeerPort, PlaceNumber, PlaceName}, place.Name)
	}
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return errors.New("it must be a URL, such as http://{host}:{port}/leader")
	case p.Network != plan.Packets && !slices.ContainsFunc(placeholder.Find(p.Probe), ofOneNode):
		return errors.New("every node would be asked at the same address; write {port} in it and in the command, or give --network packets")
	}
	return nil
}

// checkDaemon holds a daemon's commands and files to the rules for a server's.
func (t *Trial) checkDaemon() error {
	if !t.Plan.IsDaemon() {
		return nil
	}
	d := t.Plan.Daemon()
	if err := cmp.Or(checkFiles(d.Files), findCommands(system.Server{Server: d})); err != nil {
		return t.Plan.BlameProgram(err)
	}
	d.Leader = []string{t.Plan.Probe} // it has the same placeholders, and the same need of a port
	return t.Plan.BlameProgram(t.checkPlaceholders(d))
}

// hostsWithPorts lists the daemons, if the nodes are such, and the servers.
func (t *Trial) hostsWithPorts() (list []plan.Server) {
	for i := 0; i < len(t.Graph.Names) && t.Plan.IsDaemon(); i++ {
		list = append(list, t.Plan.Daemon())
		list[i].Name = t.Graph.Names[i]
	}
	for _, s := range t.System.Servers {
		list = append(list, s.Server)
	}
	return list
}
