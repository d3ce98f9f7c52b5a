package dining

// EatOnAnySuspicion plants an oracle by which one suspected neighbour excuses
// every missing fork.
func EatOnAnySuspicion(d *Diner) {
	d.Action(EnterCriticalSection).Or(oracle, func() bool {
		return d.state == hungry && d.some(func(e *edge) bool { return d.suspects(e.peer) })
	})
}
