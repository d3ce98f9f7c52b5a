package history

import "strconv"

// key is the name of a field in an event's line.
type key string

// noKey stands where a kind of event has no such field.
const noKey key = ""

var flagKeys = [...]struct {
	flag Flags
	key  key
}{{Unplanned, "unplanned"}, {Pending, "pending"}, {Fork, "fork"}, {Token, "token"}, {Failed, "failed"}, {Shared, "shared"}}

// shape says which fields a kind of event has, for reading and writing alike.
type shape struct {
	name       string
	node, peer bool
	value, aux key
	needsValue bool
	flags      Flags
	note       bool
	client     bool // it may have a "thread" and a "key"
}

var shapes = [...]shape{
	Hungry:      {name: "hungry", node: true, client: true, value: "height", aux: "due", flags: Shared},
	Eat:         {name: "eat", node: true, client: true, value: "fence"},
	Exit:        {name: "exit", node: true, client: true, value: "height", aux: "sent", flags: Pending},
	Released:    {name: "released", node: true, client: true},
	Suspect:     {name: "suspect", node: true, peer: true, value: "silence_ns"},
	Trust:       {name: "trust", node: true, peer: true},
	Crash:       {name: "crash", node: true, flags: Unplanned, note: true},
	Restart:     {name: "restart", node: true},
	Fault:       {name: "fault", value: "id", needsValue: true, flags: Failed, note: true},
	Heal:        {name: "heal", value: "id", needsValue: true, aux: "bytes", flags: Failed},
	Install:     {name: "install", note: true},
	Stall:       {name: "stall", value: "ns", needsValue: true, note: true},
	End:         {name: "end"},
	Join:        {name: "join", node: true, peer: true, value: "session", needsValue: true, aux: "height", flags: Fork | Token},
	SendRequest: {name: "send_request", node: true, peer: true, value: "height", flags: Fork | Token},
	RecvRequest: {name: "recv_request", node: true, peer: true, value: "height", flags: Fork | Token},
	SendFork:    {name: "send_fork", node: true, peer: true, flags: Fork | Token},
	RecvFork:    {name: "recv_fork", node: true, peer: true, flags: Fork | Token},
	Interrupted: {name: "interrupted", note: true},

	ServerDied:   {name: "server_died", note: true},
	CounterRead:  {name: "counter_read", node: true, value: "value", needsValue: true, aux: "id"},
	CounterWrite: {name: "counter_write", node: true, value: "value", needsValue: true, aux: "id"},
	CounterStale: {name: "counter_stale", node: true, value: "fence"},

	ResourceUp:   {name: "resource_up", value: "resource", needsValue: true, note: true},
	ResourceDown: {name: "resource_down", value: "resource", needsValue: true},
	Use:          {name: "use", value: "resource", needsValue: true, aux: "consumer"},
	Used:         {name: "used", value: "resource", needsValue: true, aux: "consumer"},
	CallLost:     {name: "call_lost", node: true, value: "resource", needsValue: true, aux: "ns", note: true},
	Installing:   {name: "installing", note: true},

	SwapAsk:        ofSwap("swap_ask", "slot"),
	SwapPropose:    ofSwap("swap_propose", "slot"),
	SwapRollback:   ofSwap("swap_rollback", "slot"),
	SwapStop:       ofSwap("swap_stop", "lock"),
	SwapDrained:    ofSwap("swap_drained", "lock"),
	SwapActivate:   ofSwap("swap_activate", "lock"),
	SwapTune:       ofSwap("swap_tune", "slot"),
	MonitorStart:   {name: "monitor_start", node: true, value: "count", needsValue: true, aux: "ns"},
	MonitorWitness: {name: "monitor_witness", node: true, flags: Failed},
	OverlapSeen:    {name: "overlap_seen", node: true, peer: true, value: "count", needsValue: true},
	AutoSwapStart:  {name: "auto_swap_start", node: true, value: "ns", needsValue: true},
	Mask:           {name: "mask", node: true},

	TermLength: {name: "term_length", node: true, value: "ns", needsValue: true},
	Ballot:     {name: "ballot", node: true, value: "term", needsValue: true, aux: "score"},
	Lead:       {name: "lead", node: true, value: "term", needsValue: true},
	Follow:     {name: "follow", node: true, peer: true, value: "term", needsValue: true},
	ServerCap:  {name: "server_cap", node: true, value: "max", needsValue: true},
	Thresholds: {name: "thresholds", node: true, value: "min", needsValue: true, aux: "max"},
	Spawn:      {name: "spawn", node: true, value: "server", needsValue: true},
	ServerUp:   {name: "server_up", node: true, value: "server", needsValue: true},
	ServerDown: {name: "server_down", node: true, value: "server", needsValue: true, flags: Failed},
	Calls:      {name: "calls", node: true, value: "served", needsValue: true, aux: "unserved"},
	PollBound:  {name: "poll_bound", node: true, value: "ns", needsValue: true},
	Arise:      {name: "arise", node: true},
	Poll:       {name: "poll", node: true},

	Drain:   {name: "drain"},
	Drained: {name: "drained", node: true},
	Cut:     {name: "cut", value: "id", needsValue: true, aux: "count"},
	Skipped: {name: "skipped", flags: Failed, note: true},

	Lost:   {name: "lost", node: true, client: true},
	GiveUp: {name: "give_up", node: true, client: true},

	Packets:     {name: "packets", value: "id", needsValue: true, aux: "count", flags: Failed},
	Overflow:    {name: "overflow", value: "count", needsValue: true},
	ServerLeads: {name: "server_leads", note: true},

	Send:         {name: "send", node: true, peer: true, value: "id", needsValue: true, note: true},
	Receive:      {name: "receive", node: true, peer: true, value: "id", needsValue: true},
	ServiceCall:  {name: "service_call", node: true, note: true},
	ServiceReply: {name: "service_reply", node: true, note: true},
	Unrecorded:   {name: "unrecorded", node: true},

	KeyUse:  {name: "key_use", node: true, value: "key", needsValue: true, aux: "fence"},
	KeyUsed: {name: "key_used", value: "key", needsValue: true, aux: "use"},

	SentMessages: {name: "sent_messages", node: true, value: "bytes", needsValue: true, aux: "kept"},
	SentBeats:    {name: "sent_beats", node: true, value: "bytes", needsValue: true, aux: "count"},

	ScenarioBegan: {name: "scenario", value: "id", needsValue: true, note: true},
	Role:          {name: "role", node: true, value: "id", needsValue: true, note: true},
	ScenarioEnded: {name: "scenario_end", value: "id", needsValue: true, aux: "lease_ns", flags: Failed, note: true},

	LoadExtended: {name: "load_extended"},
	Recovered:    {name: "recovered"},

	Supports: {name: "supports", note: true},

	ClockReads: {name: "clock_reads", value: "id", needsValue: true, aux: "count"},
	SyncsHeld:  {name: "syncs_held", value: "id", needsValue: true, aux: "count"},
	Exited:     {name: "exited", value: "id", needsValue: true, flags: Failed},

	Cancelled: {name: "cancel", node: true, client: true},
	Reenter:   {name: "reenter", node: true, client: true},
	Reentered: {name: "reentered", node: true, client: true},
	InnerExit: {name: "inner_exit", node: true, client: true},

	Unobserved: {name: "unobserved", node: true, value: "ns", needsValue: true, flags: Failed},
	Remark:     {name: "remark", flags: Failed, note: true},
	ServerLed:  {name: "server_led", value: "ns", needsValue: true, aux: "gap_ns", flags: Shared, note: true},
}

func ofSwap(name string, aux key) shape {
	return shape{name: name, node: true, value: "epoch", needsValue: true, aux: aux}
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

// OfClient reports whether events of this kind are steps in one thread's use of one key.
func (k Kind) OfClient() bool { return k.known() && shapes[k].client }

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
