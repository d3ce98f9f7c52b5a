package check

import "slices"

// Wording chooses between the words of the dining paper and those of locks. Only the dining systems
// have meals and forks. Any other lock is acquired, held and released.
type Wording struct{ dining bool }

// WordingOf knows a dining system by the checks that judge it, skipped ones included.
func WordingOf(checks []string) Wording {
	return Wording{slices.Contains(checks, "forks") || slices.Contains(checks, "overtaking")}
}

// Say returns the text that suits the system.
func (w Wording) Say(ofDiners, ofLocks string) string {
	if w.dining {
		return ofDiners
	}
	return ofLocks
}

// Dining reports whether the run is spoken of in the words of the dining paper.
func (t *Run) Dining() bool { return WordingOf(t.History.Checks).dining }

// Say returns the text that suits the run's system.
func (t *Run) Say(ofDiners, ofLocks string) string {
	return WordingOf(t.History.Checks).Say(ofDiners, ofLocks)
}
