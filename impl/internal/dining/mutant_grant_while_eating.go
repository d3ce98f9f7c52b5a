package dining

// GrantWhileEating plants an Action 3 that treats eating as thinking.
func GrantWhileEating(d *Diner) {
	d.Action(SendForkOrDefer).Replace(func() {
		e := d.receiveRequest(d.Message())
		e.token = true
		if d.state != hungry || d.priority().below(e.priority()) {
			d.sendFork(e)
			e.fork = false
		}
	})
}
