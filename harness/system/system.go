package system

import (
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/nemesis"
)

// System is something that can be tested. It needs a Name, and either Build or
// Connect. All else may be left out: it is then judged as a strict mutex on a clique.
type System struct {
	// Name is what --system takes. Param, if set, is how help spells what may
	// follow the name and a colon. About is its line in `chaos list`.
	Name, Param, About string

	// Build installs the protocol at one node, as that node's first step. It is
	// called again, on a new [Node], after each restart.
	Build func(*Node) error
	// Connect is for a system that does I/O of its own, which cannot be simulated.
	// It runs in each node's process before the run's clock starts, and may block.
	// What it returns takes the place of Build.
	Connect func(*Process) (build func(*Node) error, err error)

	// Promise is the client that drives the system, and the checks that judge it. The default is [Mutex].
	Promise Promise
	// Checks judge the system besides those of its promise.
	Checks []analysis.CheckName
	// Exclusion is the default of --exclusion. It is strict unless set.
	Exclusion history.Exclusion
	// Suspicions says that nodes record whom they suspect, as [Node.Detector] does.
	Suspicions bool
	// Global says that one node's wrong suspicion can make two other nodes overlap.
	Global bool
	// Fences says that a grant may carry a fence, which allows --fencing.
	Fences bool
	// Keeps lists the promises besides a mutex that --promise may name. Build reads the choice in
	// [Run.Promise], and the mode of each acquire in the Request of [Node.Port].
	Keeps []history.PromiseKind
	// Deadlines says that the lock honours the Timeout of a request, which allows the workload deadline.
	Deadlines bool
	// Supports lists what else a plan may ask of the lock. Connect may take some of it back, in [Process.Supports].
	Supports []Feature
	// NoConflicts says that neighbours may eat together, so the history lists no edges.
	NoConflicts bool
	// Dining says that the protocol is the dining algorithm. It records its own forks and requests, and texts speak of meals.
	Dining bool

	// Targets says where faults are aimed.
	Targets Targets
	// Mutants are the bugs that Build plants when the plan's Mutant names one.
	Mutants []names.Entry
	// Installs and Swaps are the changes that [Node.Apply] can make to the running system.
	Installs, Swaps []names.Entry

	// Topology is the default of --topology. It is a clique unless set. If it is set to "clique",
	// a search draws no other graph. A search also leaves out the graphs that Validate refuses.
	Topology string
	// Lease is the default of --lease.
	Lease time.Duration
	// NoExpiry says that the lock has no lease. Then --lease only sizes the faults, and no explanation says that a lease ran out.
	NoExpiry bool
	// MinPatience is a floor under the patience of a plan that gives none.
	MinPatience time.Duration
	// Mesh says that any node may talk to any other. Otherwise only neighbours have a link.
	Mesh bool
	// Local says that a node waits only for nearby nodes unless the load is
	// saturated, so the default patience need not grow with the size of the graph.
	Local bool
	// Heights says that the system uses the plan's Lower strategy, so that a
	// comparison with no axis compares the strategies.
	Heights bool

	// Servers are started before the nodes. Each node reaches each of them.
	Servers []Server
	// PlanServers says that a plan may list more servers. Otherwise such a plan is refused.
	PlanServers bool
	// Sockets, if above zero, says that the nodes talk over TCP themselves and
	// not through their Env. Each gets that many [Process.Listeners].
	Sockets int
	// Bystanders run beside the plan's nodes. They need Connect, and their Clients cannot go with servers.
	Bystanders Bystanders

	// Configure, if set, fits a copy of the system to one plan, and may refuse the
	// plan. Param is what followed the colon in the system's name. The plan has no
	// graph or faults yet, nor the defaults that depend on the system.
	Configure func(s *System, param string, p plan.Plan) error
	// Validate, if set, may refuse a run once all its settings are known. It must not change the run.
	Validate func(*Run) error
}

// Feature is something that a lock can be asked for only if it says that it supports it.
type Feature = history.Feature

// The features.
const (
	Threads   = history.Threads
	Keys      = history.Keys
	Reentry   = history.Reentry
	Deadline  = history.Deadline
	Cancel    = history.Cancel
	Terminate = history.Terminate
)

// Describe returns the system's line in `chaos list`.
func (s System) Describe() names.Entry {
	return names.Entry{Name: s.Name, Param: s.Param, About: s.About}
}

// ServesLock reports whether the system's nodes ask for a lock, and wait for it.
func (s System) ServesLock() bool { return !s.Promise.NoLock }

// Targets says where a system's faults are aimed, if not only at the usual targets.
type Targets struct {
	// Leader allows the target "leader", which is the node that last called [Node.Lead].
	Leader bool
	// NoNetwork says that nodes never talk, so a fault on the network is refused, and a search draws none.
	NoNetwork bool
	// Aim, if set, may change the target of each fault, and may refuse the schedule.
	// It is given a copy of the plan's faults, and must leave its own result unchanged.
	Aim func(r *Run, faults []nemesis.Fault) error
}

// Server is a process that the harness starts, waits for, faults and stops.
type Server struct {
	plan.Server
	// Wiped, if set, takes the place of Setup and Command once the server has lost
	// its data. In it, {port:NAME} is that server's own {port}, with no proxy before it.
	Wiped *plan.Server
	// Version is a command whose first line of output is the server's version.
	Version []string
	// Install tells a user who lacks the server how to get it.
	Install string
	// Unprivileged servers run as the user nobody when the harness is root.
	// Any other that refuses to start as root is started again in that way.
	Unprivileged bool
	// Started, if set, is called with the data folder once the server listens.
	Started func(data string)
}

// Bystanders are nodes that no fault hits. They are numbered after the plan's
// nodes: first Clients or the servers, then Others.
type Bystanders struct {
	// Clients appear in the history as nodes, and are judged like the plan's.
	Clients []string
	// Others do not. If one of them dies, the run ends with an error and no verdict.
	Others []string
	// Operator, if set, names the bystander that alone is given each install and
	// swap, and that puts it in force for all nodes.
	Operator string
}
