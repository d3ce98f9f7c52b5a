package ring

// PassWhileHolding plants a Serve that passes the token on as the meal begins.
func PassWhileHolding(r *Ring) {
	r.Action(Serve).Replace(func() {
		r.serve()
		if r.mustPass() {
			r.advance()
		}
	})
}

// ReformWhileHolding plants members that enter a new epoch in the middle of a meal.
func ReformWhileHolding(r *Ring) {
	r.Async("mutant", func() bool { return r.holding && (!r.inEpoch() || r.invited()) }, func() { r.holding = false })
}

// NeverReform plants a leader that begins one epoch and no more, so a lost
// token stays lost.
func NeverReform(r *Ring) {
	r.Action(invite).And("mutant", func() bool { return r.led == 0 && r.Self() == r.members[0] })
}

// DropWant plants a leader that forgets a request which came while the token was on its lap.
func DropWant(r *Ring) {
	r.Action(takeIdle).Replace(func() {
		r.take(r.Message())
		r.busy = r.leads() && r.in == 1
	})
}
