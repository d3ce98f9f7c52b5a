package trial

import (
	"context"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/plan"
)

// System is something that can be tested: one value in the catalogue.
type System struct {
	names.Entry

	// Defaults for a plan.
	Topology  string
	Exclusion history.Exclusion
	Lease     time.Duration

	Suspicions bool     // nodes report their detector's output
	Global     bool     // one node's mistake can make two others overlap
	Checks     []string // besides the usual ones

	Simulated bool // it touches nothing but its Env
	Mesh      bool // any node may talk to any other, neighbour or not
	Local     bool // a queue spans the graph only under a saturated load
	Elects    bool // nodes report that they lead
	Fences    bool // its grants may carry a fence
	Lockless  bool // it serves no Port, so nodes get no client

	// Servers are started before the nodes. Each node reaches each of them.
	Servers []Server

	Mutants  []names.Entry
	Installs []names.Entry
	Swaps    []names.Entry

	// For, if set, returns the system as a plan makes it, since installs and
	// swaps change how a run is judged. The plan has no defaults yet.
	For func(System, plan.Plan) System
	// Adjust, if set, has the last word on a trial, and may refuse it.
	Adjust func(*Trial) error
	// Build installs the protocol at one node, as that node's first step.
	Build func(*Member) error
	// Connect, if set, runs in a node's process before that is ready, and may
	// block. It returns what stands in for Build.
	Connect func(Site) (build func(*Member) error, err error)
	// Run, if set, stands in for the live runtime.
	Run Runtime
	// Roles are the mains of the processes that it starts, besides nodes.
	Roles []proc.Role
}

// Site is what a node's process has before the run begins.
type Site struct {
	*Trial
	Self      history.Node
	Restarted bool
	Servers   []string // where this node dials each of the system's servers
	// Await says what is missing, should the node not be ready in time.
	Await func(missing string)
	// AtExit calls f when the node fails, once it has killed what it started.
	AtExit func(f func())
}

// Runtime turns a trial into a history. If ctx ends first, it returns the
// history so far. An error is the harness's failure, never the system's.
type Runtime func(ctx context.Context, t *Trial, w Workspace) (*history.History, error)

// Workspace is what a runtime gets besides the trial.
type Workspace struct {
	// Logs is a folder for the files of a live run. If it is empty, none are kept.
	Logs string
	// Progress, if set, is called a few times a second.
	Progress func(Progress)
}

// Progress is how far a run has come.
type Progress struct {
	Elapsed, Length time.Duration
	Phase           string
	Meals           int
	Faults          []string
}
