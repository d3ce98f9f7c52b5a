package history

import "strconv"

// key is a field of an event's line.
type key uint8

const (
	noKey key = iota
	keyT
	keyNode
	keyEv
	keyPeer
	keyHeight
	keyFork
	keyToken
	keySent
	keyDue
	keyFence
	keyID
	keyNS
	keySession
	keyUnplanned
	keyPending
	keyFailed
	keyValue
	keyResource
	keyConsumer
	keyEpoch
	keySlot
	keyLock
	keyCount
	keyTerm
	keyScore
	keyServer
	keyMin
	keyMax
	keyServed
	keyUnserved
	numKeys
)

var keyNames = [numKeys]string{
	keyT: "t", keyNode: "node", keyEv: "ev", keyPeer: "peer", keyHeight: "height", keyFork: "fork",
	keyToken: "token", keySent: "sent", keyDue: "due", keyFence: "fence", keyID: "id", keyNS: "ns",
	keySession: "session", keyUnplanned: "unplanned", keyPending: "pending", keyFailed: "failed",
	keyValue: "value", keyResource: "resource", keyConsumer: "consumer", keyEpoch: "epoch",
	keySlot: "slot", keyLock: "lock", keyCount: "count",
	keyTerm: "term", keyScore: "score", keyServer: "server", keyMin: "min", keyMax: "max",
	keyServed: "served", keyUnserved: "unserved",
}

var flagKeys = [...]struct {
	flag Flags
	key  key
}{{Unplanned, keyUnplanned}, {Pending, keyPending}, {Fork, keyFork}, {Token, keyToken}, {Failed, keyFailed}}

// shape says which fields a kind of event has, for reading and writing alike.
type shape struct {
	name       string
	node, peer bool
	value, aux key
	needsValue bool
	flags      Flags
	note       bool
}

var shapes = [...]shape{
	Hungry:      {name: "hungry", node: true, value: keyHeight, aux: keyDue},
	Eat:         {name: "eat", node: true, value: keyFence},
	Exit:        {name: "exit", node: true, value: keyHeight, aux: keySent, flags: Pending},
	Released:    {name: "released", node: true},
	Suspect:     {name: "suspect", node: true, peer: true},
	Trust:       {name: "trust", node: true, peer: true},
	Crash:       {name: "crash", node: true, flags: Unplanned, note: true},
	Restart:     {name: "restart", node: true},
	Fault:       {name: "fault", value: keyID, needsValue: true, flags: Failed, note: true},
	Heal:        {name: "heal", value: keyID, needsValue: true},
	Install:     {name: "install", note: true},
	Stall:       {name: "stall", value: keyNS, needsValue: true, note: true},
	End:         {name: "end"},
	Join:        {name: "join", node: true, peer: true, value: keySession, needsValue: true, aux: keyHeight, flags: Fork | Token},
	SendRequest: {name: "send_request", node: true, peer: true, value: keyHeight, flags: Fork | Token},
	RecvRequest: {name: "recv_request", node: true, peer: true, value: keyHeight, flags: Fork | Token},
	SendFork:    {name: "send_fork", node: true, peer: true, flags: Fork | Token},
	RecvFork:    {name: "recv_fork", node: true, peer: true, flags: Fork | Token},
	Interrupted: {name: "interrupted"},

	ServerDied:   {name: "server_died", note: true},
	CounterRead:  {name: "counter_read", node: true, value: keyValue, needsValue: true, aux: keyID},
	CounterWrite: {name: "counter_write", node: true, value: keyValue, needsValue: true, aux: keyID},
	CounterStale: {name: "counter_stale", node: true, value: keyFence},

	ResourceUp:   {name: "resource_up", value: keyResource, needsValue: true, note: true},
	ResourceDown: {name: "resource_down", value: keyResource, needsValue: true},
	Use:          {name: "use", value: keyResource, needsValue: true, aux: keyConsumer},
	Used:         {name: "used", value: keyResource, needsValue: true, aux: keyConsumer},
	CallLost:     {name: "call_lost", node: true, value: keyResource, needsValue: true, aux: keyNS, note: true},
	Installing:   {name: "installing", note: true},

	SwapAsk:        ofSwap("swap_ask", keySlot),
	SwapPropose:    ofSwap("swap_propose", keySlot),
	SwapRollback:   ofSwap("swap_rollback", keySlot),
	SwapStop:       ofSwap("swap_stop", keyLock),
	SwapDrained:    ofSwap("swap_drained", keyLock),
	SwapActivate:   ofSwap("swap_activate", keyLock),
	SwapTune:       ofSwap("swap_tune", keySlot),
	MonitorStart:   {name: "monitor_start", node: true, value: keyCount, needsValue: true, aux: keyNS},
	MonitorWitness: {name: "monitor_witness", node: true, flags: Failed},
	OverlapSeen:    {name: "overlap_seen", node: true, peer: true, value: keyCount, needsValue: true},
	AutoSwapStart:  {name: "auto_swap_start", node: true, value: keyNS, needsValue: true},
	Mask:           {name: "mask", node: true},

	TermLength: {name: "term_length", node: true, value: keyNS, needsValue: true},
	Ballot:     {name: "ballot", node: true, value: keyTerm, needsValue: true, aux: keyScore},
	Lead:       {name: "lead", node: true, value: keyTerm, needsValue: true},
	Follow:     {name: "follow", node: true, peer: true, value: keyTerm, needsValue: true},
	ServerCap:  {name: "server_cap", node: true, value: keyMax, needsValue: true},
	Thresholds: {name: "thresholds", node: true, value: keyMin, needsValue: true, aux: keyMax},
	Spawn:      {name: "spawn", node: true, value: keyServer, needsValue: true},
	ServerUp:   {name: "server_up", node: true, value: keyServer, needsValue: true},
	ServerDown: {name: "server_down", node: true, value: keyServer, needsValue: true, flags: Failed},
	Calls:      {name: "calls", node: true, value: keyServed, needsValue: true, aux: keyUnserved},
	PollBound:  {name: "poll_bound", node: true, value: keyNS, needsValue: true},
	Arise:      {name: "arise", node: true},
	Poll:       {name: "poll", node: true},
}

func ofSwap(name string, aux key) shape {
	return shape{name: name, node: true, value: keyEpoch, needsValue: true, aux: aux}
}

func (k Kind) known() bool { return k > 0 && int(k) < len(shapes) }

// String returns the kind's name in a file.
func (k Kind) String() string {
	if !k.known() {
		return "kind " + strconv.Itoa(int(k))
	}
	return shapes[k].name
}

// HasNode reports whether events of this kind happen at a node.
func (k Kind) HasNode() bool { return k.known() && shapes[k].node }

// HasPeer reports whether events of this kind name a second node.
func (k Kind) HasPeer() bool { return k.known() && shapes[k].peer }

// final reports whether nothing may follow an event of this kind.
func (k Kind) final() bool { return k == End || k == Interrupted }

// kindOf returns 0 for a name that this version does not know.
func kindOf(name []byte) Kind {
	for k := Hungry; int(k) < len(shapes) && len(name) > 0; k++ {
		if shapes[k].name == string(name) {
			return k
		}
	}
	return 0
}

// keyOf returns noKey for a name that this version does not know.
func keyOf(name []byte) key {
	for k := keyT; k < numKeys; k++ {
		if known := keyNames[k]; len(known) == len(name) && known[0] == name[0] && known == string(name) {
			return k
		}
	}
	return noKey
}
