package dining

// NoRerequest plants an Action 2 that runs once for each hunger, so a fork
// that was yielded is never asked for again.
func NoRerequest(d *Diner) {
	asked := false
	d.Action(BecomeHungry).Replace(func() {
		d.state, asked = hungry, false
	})
	d.Action(RequestMissingForks).And("once", func() bool { return !asked })
	d.Action(RequestMissingForks).Replace(func() {
		d.requestMissingForks()
		asked = true
	})
}
