// Package history holds what a run records, and its file format: JSON Lines,
// a header and then events. It knows no protocol and no check.
package history

import (
	"slices"
	"strings"
	"time"
)

// Version is the newest history format. A history with no threads and no keys is written as
// version 1, so that an older chaos reads all that it would judge rightly, and refuses the rest.
const Version = 2

// Limits on a history. A longer one is refused, never cut.
const (
	MaxNodes  = 100_000
	MaxEdges  = 2_000_000
	MaxEvents = 50_000_000 // counted as lines after the header

	// MaxThreads counts those of all nodes. Every two may conflict, which takes about MaxEdges.
	MaxThreads = 2000
	// MaxOpenKeys is how many keys the threads of one node may hold or wait for at once.
	MaxOpenKeys = 10_000

	// MaxLine, in bytes, admits the header of the largest graph with names of 64 bytes.
	MaxLine = 288 << 20
)

// maxTime, 73 years, keeps every sum of a time and a patience from overflowing.
const maxTime = 1 << 61

// Node is a node's place in [Header.Nodes]. It is also the dining paper's id.
type Node int32

// Nobody stands where an event has no node or no peer.
const Nobody Node = -1

// Edge joins two nodes that must not eat together.
type Edge [2]Node

// Exclusion is the safety promise of a system.
type Exclusion string

// Strict allows no overlap of two neighbours' meals. Eventual allows one that a wrong suspicion or a fault explains.
// Lease allows one with a holder that was paused, and that said on waking that it had lost the lock.
const (
	Strict   Exclusion = "strict"
	Eventual Exclusion = "eventual"
	Lease    Exclusion = "lease"
)

// Unaware is the moment of a pause that only keeps a holder from hearing of a server's fault.
const Unaware = "unaware"

// Header is everything besides the events that a verdict depends on.
type Header struct {
	Nodes      []string
	Edges      []Edge
	Exclusion  Exclusion
	Suspicions bool          // nodes report their detector's output
	Patience   time.Duration // how long a check waits for what must happen eventually
	Global     bool          // one node's wrong suspicion can make two other nodes overlap
	Asking     bool          // every live node goes on asking for meals until the Drain event, or else the end
	Nemesis    []string      // the faults asked for
	NotTried   []string      // what the run leaves out, in words
	Checks     []string      // judge the run in place of the default checks
	Skip       []string      // checks left out
	ExpectFail []string      // checks that must fail for the exit code to be 0
	MaxWait    time.Duration // above zero, adds the check "latency"
	Promise    Promise
	Lease      time.Duration // how long the lock outlives a silent holder, if it has a lease
	Deadlines  bool          // some acquires carry a deadline
	Programs   []Program     // the servers that the run started
	Cycle      Cycle         // set in a counterexample that never ends
	Limit      Limit         // zero if it is not known
	System     *System       // nil in an older or hand-written history; see [Header.SystemFacts]

	MaxOutage    time.Duration // above zero, adds the check "outage"
	Drifts       []float64     // if set, the share by which each node's own clock ran fast, or below 0 slow
	MaxOvertakes *int          // if set, adds the check "bounded-waiting"
	Tuning       Tuning        // zero unless the run was simulated

	// Threads and Keys hold the names that events refer to by number. A file has them in its events.
	Threads, Keys []string
}

// ThreadName names a thread of a node, as in n0.t3. For an event with no thread it is the node's name.
func (h *Header) ThreadName(n Node, thread uint16) string {
	if thread == 0 {
		return h.Nodes[n]
	}
	return h.Nodes[n] + ".t" + h.Threads[thread-1]
}

// NodeOf finds the node that a name in the results stands for, which may be that of one of its threads.
func (h *Header) NodeOf(name string) Node {
	for {
		n, dot := slices.Index(h.Nodes, name), strings.LastIndexByte(name, '.')
		if n >= 0 || dot < 0 || !h.HasClients() {
			return Node(n)
		}
		name = name[:dot]
	}
}

// KeyName is empty for the lock that has no name.
func (h *Header) KeyName(k Key) string {
	if k == 0 {
		return ""
	}
	return h.Keys[k-1]
}

// HasClients reports whether events name threads or keys, so that a node may have several calls open.
func (h *Header) HasClients() bool { return len(h.Threads)+len(h.Keys) > 0 }

// System says what was tested.
type System struct {
	ServesLock bool `json:"serves_lock"` // its nodes ask for a lock, and wait for it
	Dining     bool `json:"dining"`      // it is the dining algorithm, so texts speak of meals and forks
	HasServers bool `json:"has_servers"` // the lock is kept on servers, which are not among the nodes
	// Observed says that its nodes were only watched, from their start, so the history shows no true requests.
	Observed bool `json:"observed,omitempty"`
}

// Tuning names the Lower strategy and the failure detector with which each node of a simulated run starts.
type Tuning struct {
	Lower     string        `json:"lower,omitempty"`
	Detector  string        `json:"detector,omitempty"`
	Heartbeat time.Duration `json:"heartbeat_ns,omitempty"`
}

// Limit is the most meals a second that the graph and the load allow, if all nodes get equal shares.
type Limit struct {
	PerSecond float64 `json:"per_second"`
	// AtMost says that PerSecond is only an upper bound.
	AtMost bool `json:"at_most,omitempty"`
}

// Cycle says that the events from From on repeat for ever, one turn every Length. The history holds the first few turns.
// The zero Cycle says that there is none.
type Cycle struct {
	From   time.Duration `json:"from_ns"`
	Length time.Duration `json:"length_ns"`
}

// Program names a server's software.
type Program struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Note is the text of an event, kept apart so that events hold no pointers.
type Note struct {
	Kind      string      `json:"kind,omitempty"`      // of a fault or a message
	When      string      `json:"when,omitempty"`      // the moment that a fault waited for, and met
	Nodes     []string    `json:"nodes,omitempty"`     // the nodes or servers that a fault hit
	Links     [][2]string `json:"links,omitempty"`     // the directions that a fault hit: from, to
	Component string      `json:"component,omitempty"` // of an install
	Cause     string      `json:"cause,omitempty"`     // of an unplanned crash, a stall or an interruption

	Traits Traits `json:"traits,omitempty"` // what a fault does
	Fault  string `json:"fault,omitempty"`  // the kind of fault that a scenario stages
	// Optional says that any other scenario of the same kind of fault makes up for this one.
	Optional bool `json:"optional,omitempty"`

	Features []Feature `json:"features,omitempty"`

	Sides  [][]string    `json:"sides,omitempty"` // the two groups that a partition keeps apart
	Delay  time.Duration `json:"delay_ns,omitempty"`
	Jitter time.Duration `json:"jitter_ns,omitempty"`
	Loss   float64       `json:"loss,omitempty"`  // the share of packets that are dropped
	By     time.Duration `json:"by_ns,omitempty"` // how far a clock jumped; below 0 for back
	Wipe   bool          `json:"wipe,omitempty"`  // a restarted server lost its data
}

func (n Note) empty() bool { return n.Kind == "" && n.onlyKind() }

func (n Note) onlyKind() bool {
	return len(n.When)+len(n.Nodes)+len(n.Links)+len(n.Component)+len(n.Cause)+len(n.Sides)+len(n.Traits)+len(n.Fault)+len(n.Features) == 0 && n.Delay == 0 && n.Jitter == 0 && n.Loss == 0 && n.By == 0 && !n.Wipe && !n.Optional
}

// History is a run's record. Events are in order of time.
type History struct {
	Header
	Events []Event
	Notes  []Note
}

// Annotate returns e with note attached.
func (h *History) Annotate(e Event, note Note) Event {
	// A run may have a million messages of a few types, which share their notes.
	const recent = 32
	for i := len(h.Notes); i > max(0, len(h.Notes)-recent) && note.onlyKind(); i-- {
		if same := &h.Notes[i-1]; same.Kind == note.Kind && same.onlyKind() {
			e.Note = int32(i)
			return e
		}
	}
	h.Notes = append(h.Notes, note)
	e.Note = int32(len(h.Notes))
	return e
}

// NoteOf returns the text of e, which is empty for most events.
func (h *History) NoteOf(e Event) Note {
	if e.Note == 0 || e.Kind.OfClient() {
		return Note{}
	}
	return h.Notes[e.Note-1]
}
