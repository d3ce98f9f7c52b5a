package dining

// ForgetDeferred plants an Action 6 that sends no forks.
func ForgetDeferred(d *Diner) {
	d.Action(ExitCriticalSection).Replace(func() {
		d.lower()
		d.think()
	})
}
