package dining

// TiesDefer plants an Action 3 that compares heights and forgets the ids.
func TiesDefer(d *Diner) {
	d.Action(SendForkOrDefer).Replace(func() {
		e := d.receiveRequest(d.Message())
		e.token = true
		if d.state == thinking || (d.state == hungry && d.height < e.height) {
			d.sendFork(e)
			e.fork = false
		}
	})
}
