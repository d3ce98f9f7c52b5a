package dining

// KeepFork plants an Action 6 that sends deferred forks and keeps them too.
func KeepFork(d *Diner) {
	d.Action(ExitCriticalSection).Replace(func() {
		d.lower()
		d.think()
		for _, e := range d.edges {
			if e.token && e.fork {
				d.sendFork(e)
			}
		}
	})
}
