package detector

// Reconfigure replaces the kind of detector while it runs. Silences and
// suspicions carry over, so a crashed peer is never trusted again; what the old
// kind had learnt does not.
func (d *Detector) Reconfigure(config Config) {
	d.config = config
	for _, w := range d.watched {
		w.estimator = config.estimator()
		d.checkBy(w.deadline())
	}
}
