package dining

// NoLower plants an Action 6 that leaves the height as it is.
func NoLower(d *Diner) {
	d.Action(ExitCriticalSection).Replace(func() {
		d.think()
		d.sendDeferredForks()
	})
}
