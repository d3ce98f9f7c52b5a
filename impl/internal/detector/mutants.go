package detector

// StickySuspicion plants an FD3 that is never enabled.
func StickySuspicion(d *Detector) {
	d.Action(Trust).And("never", func() bool { return false })
}
