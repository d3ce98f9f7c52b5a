package trial

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/harness/system"
	"github.com/dining-chaos/chaos/nemesis"
)

// MaxServers bounds the servers of a run.
const MaxServers = 20

// The placeholders of a server's commands, besides {peer:NAME}.
const (
	PlaceName     = "{name}"
	PlaceDir      = "{dir}"
	PlacePort     = "{port}"
	PlacePeerPort = "{peer-port}"
)

// PlacePeer stands for the port at which all servers reach the one of that name.
func PlacePeer(name string) string { return "{peer:" + name + "}" }

// PlacePortOf stands for another server's own port, which no fault touches. Only [system.Server.Wiped] may use it.
func PlacePortOf(name string) string { return "{port:" + name + "}" }

var (
	peerPlace  = regexp.MustCompile(`\{peer:([^{}]*)\}`)
	serverName = regexp.MustCompile(`^[A-Za-z][-\w]*$`)
)

// Variable is the environment variable in which a program finds a server.
func Variable(s plan.Server) string {
	return "CHAOS_SERVER_" + strings.ToUpper(strings.ReplaceAll(s.Name, "-", "_"))
}

// UsersCommand makes the command that a node runs for the user, with each server's address in its environment.
func UsersCommand(p *system.Process, words []string) (*exec.Cmd, error) {
	cmd, err := proc.Command(words, p.Plan.Workdir)
	if err != nil {
		return nil, err
	}
	cmd.Env = cmd.Environ()
	for i, s := range p.Plan.Servers {
		cmd.Env = append(cmd.Env, Variable(s)+"="+p.Servers[i])
	}
	return cmd, nil
}

// Uses reports whether a server's commands hold a placeholder.
func Uses(s system.Server, place string) bool { return strings.Contains(commandText(s), place) }

func commandText(s system.Server) string { return strings.Join(slices.Concat(s.Command, s.Setup), " ") }

// checkProgram refuses what only a user's program can use, lest a run of
// something else be taken for a run of it.
func (t *Trial) checkProgram() error {
	p := t.Plan
	switch isExec := t.System.Name == plan.Exec; {
	case isExec && len(p.Program) == 0:
		return p.Blame("system", errors.New("exec needs a program, as in: chaos run -- python3 mylock.py"))
	case isExec:
		_, err := proc.Command(p.Program, p.Workdir)
		return p.BlameProgram(err)
	case p.Wrap:
		return p.Blame("wrap", fmt.Errorf("it is for a command after --, but the system is %s", t.System.Name))
	case p.Program != nil:
		return p.Blame("system", fmt.Errorf("%s would not run the program %q; only exec does", t.System.Name, p.Program[0]))
	case len(p.Servers) > 0 && !t.System.PlanServers:
		return p.BlameServer(0, fmt.Errorf("`servers` are for a `program`, but the system is %s", t.System.Name))
	case p.Suspicions && !t.System.Suspicions:
		return p.Blame("suspicions", fmt.Errorf("%s has none to report", t.System.Name))
	}
	return nil
}

// addServers puts the servers after the nodes, and links each to every node,
// and to the servers that it names. A user's program also gets Maelstrom's services.
func (t *Trial) addServers() error {
	servers, cast := t.System.Servers, &t.Cluster
	cast.Services = t.System.Name == plan.Exec && !t.Plan.Wrap // a wrapper has no way to reach them
	if len(servers) > MaxServers {
		return t.Plan.BlameServer(MaxServers, fmt.Errorf("%d servers are past the limit of %d", len(servers), MaxServers))
	}
	if len(servers) == 0 {
		return nil
	}
	if cast.Nodes > MaxMesh {
		return t.Plan.Blame("nodes", fmt.Errorf("%d is past the limit of %d for a system with servers", cast.Nodes, MaxMesh))
	}
	if !t.System.Mesh {
		cast.Links = nil
	}
	for i, s := range servers {
		if err := t.checkServer(s, servers[:i]); err != nil {
			return t.Plan.BlameServer(i, fmt.Errorf("server %.64q: %w", s.Name, err))
		}
		id := history.Node(len(cast.Names))
		cast.Names = append(slices.Clip(cast.Names), s.Name)
		for n := range history.Node(cast.Nodes) {
			cast.Links = append(cast.Links, history.Edge{n, id})
		}
		for j, other := range servers[:i] {
			if proc.FindsDiallers && (Uses(s, PlacePeer(other.Name)) || Uses(other, PlacePeer(s.Name))) {
				cast.Links = append(cast.Links, history.Edge{history.Node(cast.Nodes + j), id})
			}
		}
	}
	return nil
}

func (t *Trial) checkServer(s system.Server, earlier []system.Server) error {
	taken := append([]string{nemesis.Random, nemesis.Eater, nemesis.Leader, nemesis.AnyServer}, t.Graph.Names...)
	switch {
	case !serverName.MatchString(s.Name) || len(s.Name) > 64:
		return errors.New("a name is a letter, then up to 63 letters, digits, - or _")
	case slices.Contains(taken, s.Name):
		return errors.New("a fault's target of that name is something else")
	case slices.ContainsFunc(earlier, func(other system.Server) bool { return Variable(other.Server) == Variable(s.Server) }):
		return fmt.Errorf("an earlier server has %s too", Variable(s.Server))
	case len(s.Command) == 0 || !Uses(s, PlacePort):
		return errors.New("its command needs {port}, where it is to listen")
	}
	var valid []string
	for _, other := range t.System.Servers {
		valid = append(valid, other.Name)
	}
	for _, match := range peerPlace.FindAllStringSubmatch(commandText(s), -1) {
		if !slices.Contains(valid, match[1]) {
			return names.Unknown("peer", match[1], valid)
		}
	}
	return findCommands(s)
}

func findCommands(s system.Server) error {
	for _, words := range [][]string{s.Command, s.Setup} {
		if len(words) == 0 || strings.Contains(words[0], PlaceDir) {
			continue
		}
		if _, err := proc.Command(words, s.Workdir); err != nil && s.Install != "" {
			return fmt.Errorf("%w; %s", err, s.Install)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// wipeServers makes every restart of a server a wipe, if the plan says so. A
// schedule that is not drawn may have none, as when it is being shrunk.
func (t *Trial) wipeServers(drawn bool) error {
	p := &t.Plan
	if !p.Wipe {
		return nil
	}
	p.Faults = slices.Clone(p.Faults) // other plans may share it
	wiped := false
	for i, f := range p.Faults {
		ofServer := f.Target == nemesis.AnyServer || slices.Contains(t.Cluster.Names[t.Cluster.Nodes:], f.Target)
		if f.Is(nemesis.Restart) && ofServer {
			p.Faults[i].Wipe, wiped = true, true
		}
	}
	if drawn && !wiped {
		return p.Blame("wipe", errors.New("no fault restarts a server; add --nemesis restart:server"))
	}
	return nil
}
