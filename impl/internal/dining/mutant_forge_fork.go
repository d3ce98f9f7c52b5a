package dining

// ForgeFork plants an Action 5 that claims the forks of suspected neighbours.
func ForgeFork(d *Diner) {
	d.Action(EnterCriticalSection).Replace(func() {
		for _, e := range d.edges {
			e.fork = true
		}
		d.enterCriticalSection()
	})
}
