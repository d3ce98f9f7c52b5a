package check

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// LongestList is the most items of one list that results hold.
const LongestList = 100

// Users' text is cut to this many characters, so that a reason fits a screen.
const (
	LongestName  = 40
	LongestCause = 2500
)

// Quote leaves a plain word alone. Anything else is quoted, with control characters escaped.
func Quote(name string) string {
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("-_.", r)
	}
	name = Clip(name, LongestName)
	if name == "" || strings.ContainsFunc(name, odd) {
		return strconv.Quote(name)
	}
	return name
}

// Excerpt makes a program's output safe to put in a reason. It marks each further line with
// a bar, so that none looks like the harness's own output, and escapes other control characters.
func Excerpt(text string) string {
	var out strings.Builder
	for _, r := range Clip(strings.TrimSpace(text), LongestCause) {
		switch {
		case r == '\n':
			out.WriteString("\n    | ")
		case r != '\t' && !unicode.IsGraphic(r):
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Clip cuts text to at most this many characters, and marks the cut.
func Clip(text string, most int) string {
	if cut := fmt.Sprintf("%.*s", most, text); len(cut) < len(text) {
		return cut + "..."
	}
	return text
}

// Instant writes a time precisely enough to find the event in the history.
func Instant(t time.Duration) string { return t.Round(time.Microsecond).String() }

// Others is the ending of a reason that describes one of n similar cases.
func Others(n int) string {
	if n < 2 {
		return ""
	}
	return fmt.Sprintf(" (and %d more like it)", n-1)
}

// InWords writes "a, b and c". Of more than most items, it writes that many and counts the rest.
func InWords(items []string, most int) string {
	if len(items) > most {
		items = append(items[:most:most], strconv.Itoa(len(items)-most)+" more")
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// AtMoment says which message a fault met.
func AtMoment(when string) string {
	switch when {
	case "renewal": // the harness knows no protocol, so it cannot tell what a holder's message was
		return "with a holder's message on its way"
	case history.Unaware:
		return "to keep a server's fault from the holder"
	}
	return "in the middle of the " + when
}

// Say chooses between the words of the dining paper and those of locks. Only the dining systems
// have meals and forks. Any other lock is acquired, held and released.
func Say(system history.System, ofDiners, ofLocks string) string {
	if system.Dining {
		return ofDiners
	}
	return ofLocks
}

// Say returns the text that suits the run's system.
func (t *Run) Say(ofDiners, ofLocks string) string { return Say(t.System, ofDiners, ofLocks) }

// ScenarioName is the name of a scenario in the words of the run's system.
func (t *Run) ScenarioName(name string) string {
	if name == "eater" {
		return t.Say(name, "holder")
	}
	return name
}

// Words returns the words of the run's promise, or of the dining paper if the system dines.
func (t *Run) Words() history.Words {
	w := t.Promise.Words
	if t.System.Dining && t.Promise.PerEdge {
		w.Asked, w.Acquired, w.Released = "got hungry", "began to eat", "finished its meal"
		w.Idle, w.Waiting, w.Holding = "thinking", "hungry", "eating"
		w.StillHeld, w.Together = "was still eating", "ate together"
	}
	permits := names.Count(t.History.Promise.Permits, "permit")
	w.Together, w.Claim = strings.Replace(w.Together, "PERMITS", permits, 1), strings.Replace(w.Claim, "PERMITS", permits, 1)
	return w
}

// Signed writes the jump of a clock, as in "+3s" or "-3s".
func Signed(d time.Duration) string {
	if d > 0 {
		return "+" + names.Short(d)
	}
	return names.Short(d)
}
