package history

// The events of the leader election, the replicator and the poller. All carry Node.
const (
	Ballot Kind = iota + 68 // Value "term", Aux "score" (in quanta): the node enters that term
	Lead                    // Value "term": by the count of that term, the node takes itself to lead
	Follow                  // Peer; Value "term": likewise, it takes the peer to lead

	ServerCap  // Value "max": the most servers that the replicator may keep
	Thresholds // Value "min", Aux "max": RP1's, from now on
	Spawn      // Value "server": the replicator asks for it
	ServerUp   // Value "server": it takes calls, on this node
	ServerDown // Value "server": it has ended
	Calls      // Value "served", Aux "unserved": calls that ended since the last such event

	PollBound // Value "ns": the longest that the node's condition may hold unseen
	Arise     // the condition turns true, until the next Poll
	Poll
)
