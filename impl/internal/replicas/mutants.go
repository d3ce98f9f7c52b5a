package replicas

// NeverReplace plants an RP1 that runs at start-up only.
func NeverReplace(r *Replicator) {
	r.Action(Create).And("once", func() bool { return r.last == 0 })
}

// Overshoot plants RP1 as printed, whose loop goes on while there are Max servers.
func Overshoot(r *Replicator) {
	r.Action(Create).Replace(func() {
		r.fill()
		r.create()
	})
}

// NoCap plants RP2 as printed, which may raise the thresholds for ever.
func NoCap(r *Replicator) { r.limits.Cap = MaxCap }
