package detector

// StickySuspicion plants an FD3 that is never enabled.
func StickySuspicion(d *Detector) {
	d.Action(Trust).And("never", func() bool { return false })
}

// NeverAdapt plants a detector that forgets at once what a silence taught it.
func NeverAdapt(d *Detector) {
	d.Action(hear).Replace(func() {
		d.hear(d.Message())
		w := d.find(d.Message().From)
		w.estimator = d.config.estimator()
		d.checkBy(w.deadline())
	})
}
