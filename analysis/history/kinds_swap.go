package history

// The events of the components that maintain components. All carry Node.
//
// Those of a swap carry Value "epoch", which counts the swaps of one slot. Aux
// is the "slot" (0 the lock, 1 the Lower strategy, 2 the detector) or the "lock"
// (0 dining, 1 the ring).
const (
	SwapAsk      Kind = iota + 56 // Aux "slot": the node is to see this swap through
	SwapPropose                   // Aux "slot": it initiates
	SwapRollback                  // Aux "slot": it gives up its proposal
	SwapStop                      // Aux "lock", the new one: it holds calls from now on
	SwapDrained                   // Aux "lock", the old one: it has removed that lock
	SwapActivate                  // Aux "lock": it serves calls from that lock
	SwapTune                      // Aux "slot": it has replaced that part in place

	MonitorStart   // its witness holds after Value "count" mistakes within Aux "ns"
	MonitorWitness // Failed while the monitor finds the guarantee broken
	OverlapSeen    // Peer; Value "count": so many more of the node's meals overlapped the peer's
	AutoSwapStart  // Value "ns": the least time for which it leaves a lock in force
	Mask           // the node's unsafe actions have their safety condition
)

func init() {
	epoch, slot, lock, count := addKey("epoch"), addKey("slot"), addKey("lock"), addKey("count")
	ofSwap := func(name string, aux key) shape {
		return shape{name: name, node: true, value: epoch, needsValue: true, aux: aux}
	}
	shapes[SwapAsk] = ofSwap("swap_ask", slot)
	shapes[SwapPropose] = ofSwap("swap_propose", slot)
	shapes[SwapRollback] = ofSwap("swap_rollback", slot)
	shapes[SwapStop] = ofSwap("swap_stop", lock)
	shapes[SwapDrained] = ofSwap("swap_drained", lock)
	shapes[SwapActivate] = ofSwap("swap_activate", lock)
	shapes[SwapTune] = ofSwap("swap_tune", slot)
	shapes[MonitorStart] = shape{name: "monitor_start", node: true, value: count, needsValue: true, aux: keyNS}
	shapes[MonitorWitness] = shape{name: "monitor_witness", node: true, flags: Failed}
	shapes[OverlapSeen] = shape{name: "overlap_seen", node: true, peer: true, value: count, needsValue: true}
	shapes[AutoSwapStart] = shape{name: "auto_swap_start", node: true, value: keyNS, needsValue: true}
	shapes[Mask] = shape{name: "mask", node: true}
}
