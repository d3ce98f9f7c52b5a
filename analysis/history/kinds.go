package history

import "time"

// Kind is what happened. The comments give the keys of Value and Aux in a file.
type Kind uint8

// The kinds of event.
const (
	Hungry   Kind = iota + 1 // Node; Value "height", Aux "due"
	Eat                      // Node; Value "fence"
	Exit                     // Node; Value "height" (the new one), Aux "sent" (protocol messages of this incarnation so far)
	Released                 // Node: the lock answered a Pending exit
	Suspect                  // Node, Peer; Value "silence_ns", by the node's own clock
	Trust                    // Node, Peer
	Crash                    // Node; Note.Kind: the fault behind it, FailedStart or Supervised; Note.Cause
	Restart                  // Node
	Fault                    // Value "id"; Note.Kind, Nodes, Links and its size; Failed if it was to hit a lease's holder and found none
	Heal                     // Value "id"; for a network fault, Aux "bytes": how many it held or delayed; Failed if no node had sent any
	Install                  // Note.Component
	Stall                    // Value "ns", ending at T; Note.Cause: the host, not the system, stood still
	End

	// Join says that Node set up its end of the edge to Peer, with the Fork and
	// Token shown. Value "session" is the same at both ends, and new whenever
	// either end restarts or the protocol is installed anew. Aux is "height".
	Join
	// SendRequest and the three after it carry Node, Peer, and the Fork and
	// Token that Node held just before. Requests carry Value "height".
	SendRequest
	RecvRequest
	SendFork
	RecvFork

	// Interrupted stands in place of End when the run was stopped early. No
	// event follows it, but it is no evidence that the run lasted long enough.
	Interrupted

	// The kinds of a run with servers, or with a counter. The counter's store
	// stamps its own events, at the instant when each takes effect.

	ServerDied   // Note.Nodes names a server that no fault ended; Note.Cause
	CounterRead  // Node; Value "value", Aux "id" (which counter)
	CounterWrite // likewise
	CounterStale // Node; Value "fence": the store refused a read or a write

	// The events of HTTP services behind sidecars. Resources go by number, and a
	// consumer by its place among the nodes.

	ResourceUp   // Value "resource"; Note.Kind is ExclusiveResource if it must not be shared
	ResourceDown // Value "resource"
	Use          // Value "resource", Aux "consumer": stamped by the resource as a call enters it
	Used         // the same, as the call leaves
	CallLost     // Node; Value "resource", Aux "ns" (how long the call took); Note.Cause
	Installing   // Note.Component: an install or a swap was ordered

	// The events of swaps, the monitor, auto-swap and the mask. All carry Node.
	//
	// Those of a swap carry Value "epoch", which counts the swaps of one slot. Aux
	// is the "slot" (0 the lock, 1 the Lower strategy, 2 the detector) or the "lock"
	// (0 dining, 1 the ring).

	SwapAsk      // Aux "slot": the node was asked to carry out this swap
	SwapPropose  // Aux "slot": it initiates
	SwapRollback // Aux "slot": it gives up its proposal
	SwapStop     // Aux "lock", the new one: it holds calls from now on
	SwapDrained  // Aux "lock", the old one: it has removed that lock
	SwapActivate // Aux "lock": it serves calls from that lock
	SwapTune     // Aux "slot": it has replaced that part in place

	MonitorStart   // the monitor raises its alarm after Value "count" wrong suspicions within Aux "ns"
	MonitorWitness // Failed when the monitor raises its alarm, and without it when the alarm clears
	OverlapSeen    // Peer; Value "count": that many more of the node's meals overlapped the peer's
	AutoSwapStart  // Value "ns": the least time for which it leaves a lock in force
	Mask           // from now on, a suspicion no longer lets the node take the lock

	// The events of the leader election, the replicator and the poller. All carry Node.

	TermLength // Value "ns": the least time for which the node lets a term run
	Ballot     // Value "term", Aux "score" (in quanta): the node enters that term
	Lead       // Value "term": having counted that term's ballots, the node names itself leader
	Follow     // Peer; Value "term": likewise, it names the peer leader

	ServerCap  // Value "max": the most servers that the replicator may keep
	Thresholds // Value "min", Aux "max": the replicator's bounds on its live servers, from now on
	Spawn      // Value "server": the replicator asks for it
	ServerUp   // Value "server": it takes calls, on this node
	ServerDown // Value "server": it has ended; Failed if it was killed as a fault
	Calls      // Value "served", Aux "unserved": calls that ended since the last such event

	PollBound // Value "ns": the longest that the node's condition may hold unseen
	Arise     // work arrives, so the condition holds until the next Poll
	Poll      // the node polls, and finds all work that has arrived

	// The end of a run with clients.

	Drain   // the load stops: from now on, clients finish what they have begun, and ask for nothing new
	Drained // Node: its client has no acquire or release open, and will ask for nothing more

	// What became of a fault, besides Fault and Heal.

	Cut     // Value "id", Aux "count": the connections that a reset cut
	Skipped // Note.Kind, Nodes and Cause: the fault was due, and had nothing to act on; Failed if no other fault can make up for that

	// Other endings of a meal and of a wait.

	Lost   // Node: it has stopped working, since it may no longer have the lock. That ends its meal, and Exit follows
	GiveUp // Node: its acquire reached its deadline with no grant, and it thinks again

	// The events of a network that carries packets.

	Packets  // Value "id", Aux "count": the packets that a fault dropped or delayed; Failed if no node had sent any. Its Heal follows, with no "bytes"
	Overflow // Value "count": packets that no fault dropped, but the harness, which could not keep up

	ServerLeads // Note.Nodes: from now on, that server is the one that last claimed to lead

	// The messages of a protocol that records none of its own. Note.Kind is the type of the message.

	Send         // Node, Peer; Value "id", which no other message of the node has
	Receive      // Node, Peer; Value "id", as it was sent. It has no note
	ServiceCall  // Node sends a request to one of Maelstrom's services
	ServiceReply // Node hears from one of them
	Unrecorded   // Node: it has recorded as many messages as it may, so later ones are left out

	// The events of a service that is locked by key. The service stamps them.

	KeyUse  // Node; Value "key", Aux "fence": a call of that node enters the service
	KeyUsed // Value "key", Aux "use": the call that made that use of the key leaves. A key's uses count from 1

	// What a node's present incarnation had sent to its peers when the load stopped. Bytes include the links' framing.

	SentMessages // Node; Value "bytes", Aux "kept": the most bytes that one of its links still holds in memory
	SentBeats    // Node; Value "bytes", Aux "count"

	// A scenario is the script that brings about the situation in which a fault strikes. Its events carry Value "id".

	ScenarioBegan // Note.Kind: its name; Note.Fault
	Role          // Node; Note.Kind: the part that the node plays in that scenario from now on, such as "holder"
	ScenarioEnded // Failed if it did not reach its end; Note.Cause then says what it waited for in vain. Aux "lease_ns": how long the lock outlived a silent holder, or 0 if it never passed on

	// LoadExtended says that the load was due to stop, and goes on for the nodes that others have long overtaken.
	LoadExtended
	// Recovered says that the faults are over, and that every live node has since had its turn. It stands in for a calm tail.
	Recovered

	Supports // Note.Features: what the lock of every node supports

	// What became of a fault on a clock, a disk or a process. Each carries Value "id", and comes before its Heal.

	ClockReads // Aux "count": above 0 if a process read the clock that was moved
	SyncsHeld  // Aux "count": the calls of fsync and fdatasync that waited
	Exited     // the process that was asked to stop has ended; Failed if it had to be killed

	// More events of a client. All carry Node.

	Cancelled // it has asked the lock to abandon its open acquire or release
	Reenter   // it holds the lock, and asks for it again
	Reentered // it has got it again
	InnerExit // it gives back one such grant, and still holds the lock

	// What is known of a system that was only watched.

	Unobserved // Node; Value "ns", ending at T: the time between two samples of it; Failed if it led at the first, and the second had no answer
	Remark     // Note.Kind and Cause: a heading, and something that logs showed; Failed if that leaves the verdict in doubt
	// ServerLed says that the server in Note.Nodes claimed to lead for Value "ns", ending at T. Aux "gap_ns" is the longest
	// time between two of its answers so far. It is Shared if the plan expects stale leaders.
	ServerLed
)

// TimeToStarve is for how long a load that was extended must keep a node out, while others get the lock, for it to have starved.
// Under a lock that is polled, waits are down to luck, so it must also have waited far longer than any node that was served.
func TimeToStarve(patience, longestServed time.Duration) time.Duration {
	return max(10*patience, 5*longestServed)
}

// TimeToBlock is for how long a free key must keep a client waiting, while another key is held, to count as blocked by it.
// It is short, since a holder that never renews cannot stay long. A lock that is slow even when it is free gets longer.
func TimeToBlock(patience, quickestGrant time.Duration) time.Duration {
	return max(min(patience/2, time.Second), 10*quickestGrant)
}

// FailedStart is the Note.Kind of an unplanned crash of a node that had yet to become ready.
const FailedStart = "start"

// Supervised is the Note.Kind of an unplanned crash that was a daemon's own exit, soon after a fault. The harness starts such a daemon again.
const Supervised = "supervised"

// StopsMatched is the Note.Kind of a Remark that quotes a line which matched a daemon's --stops.
const StopsMatched = "stops"

// ExclusiveResource is the Note.Kind of a resource that matches the install's template.
const ExclusiveResource = "exclusive"

// HostBusy is the Note.Cause of a stall in which the host was slow, and did not stand still.
const HostBusy = "every processor was busy"

// ShortestStall is how late the harness must be to record that it stood still. It is a good part of a detector's timeout.
const ShortestStall = 100 * time.Millisecond
