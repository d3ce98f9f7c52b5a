package keyed

// PermitWhileHolding plants a member that overlooks the keys that it holds.
func PermitWhileHolding(l *Lock) { l.Action(order).Replace(l.serveInOrder) }
