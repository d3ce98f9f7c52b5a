package history

// The kinds of a run with servers, or with a counter. The counter's store
// stamps its own events, at the instant when each takes effect.
const (
	ServerDied   Kind = iota + 32 // Note.Nodes names a server that no fault ended; Note.Cause
	CounterRead                   // Node; Value "value", Aux "id" (which counter)
	CounterWrite                  // likewise
	CounterStale                  // Node; Value "fence": the store refused a read or a write
)

func init() {
	shapes[ServerDied] = shape{name: "server_died", note: true}
	shapes[CounterRead] = shape{name: "counter_read", node: true, value: addKey("value"), needsValue: true, aux: keyID}
	shapes[CounterWrite] = shape{name: "counter_write", node: true, value: addKey("value"), needsValue: true, aux: keyID}
	shapes[CounterStale] = shape{name: "counter_stale", node: true, value: keyFence}
}
