package dining

// DropLateFork plants an Action 4 that keeps a fork only while hungry.
func DropLateFork(d *Diner) {
	d.Action(ObtainSharedFork).Replace(func() {
		d.receiveFork(d.Message()).fork = d.state == hungry
	})
}
