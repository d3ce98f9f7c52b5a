package analysis

// checkConvergence never fails, since no finite run refutes "eventually".
func checkConvergence(t *trial) Check {
	if !t.Ended {
		return t.unfinished()
	}
	settled := Span{min(max(t.Calm, t.Converged), t.End), t.End}
	if 2*settled.Length() < t.History.Patience {
		return t.place(unknown("only %s of the run came after its faults and mistakes had settled, less than half the patience of %s",
			short(settled.Length()), short(t.History.Patience)), settled)
	}
	meals := t.mealsBegunFrom(settled.From)
	if meals == 0 {
		return t.place(unknown("no meal began in the last %s, after faults and mistakes had settled", short(settled.Length())), settled)
	}
	return pass("settled at %s; %s began in the %s after that", short(settled.From), count(meals, "meal"), short(settled.Length()))
}
