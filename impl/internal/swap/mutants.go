package swap

// NoDrain plants a switch that destroys the old lock in the middle of a meal.
func NoDrain(s *Switch) { SkipDrain(s.handover) }

// ActivateEarly plants a switch that starts the new lock before the others have drained.
func ActivateEarly(s *Switch) { SkipAgreement(s.handover) }

// SkipDrain plants a handover that retires a lock while its calls still run.
func SkipDrain(h *Handover) { h.drained = func(Place) bool { return true } }

// SkipAgreement plants a handover that waits for no other member.
func SkipAgreement(h *Handover) { h.agreed = func(Place) bool { return true } }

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
