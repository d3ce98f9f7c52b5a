package swap

// NoDrain plants a switch that destroys the old lock in the middle of a meal.
func NoDrain(s *Switch) { s.Action(destroy).Or("mutant", s.outdated) }

// ActivateEarly plants a switch that starts the new lock before the others have drained.
func ActivateEarly(s *Switch) {
	s.Action(activate).Or("mutant", func() bool { return s.inner == nil })
}

// DropHeldCall plants a switch that forgets a call which it took back from the old lock.
func DropHeldCall(s *Switch) {
	dropped := false
	s.DeclareState(&dropped)
	s.Action(recall).Replace(func() {
		dropped = s.outdated()
		s.inner.Withdraw()
	})
	s.Action(forward).And("mutant", func() bool { return !dropped })
}
