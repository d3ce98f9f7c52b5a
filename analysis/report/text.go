package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/dining-chaos/chaos/analysis/internal/check"
)

// Users' text is cut to this many characters.
const (
	longestName   = 64
	longestDetail = 160
	longestCell   = 320
	longestReason = 2000
	longestPlan   = 32_000
)

// display cuts users' text, and replaces what XML cannot hold or what would
// reorder the words around it. Escaping is left to whatever writes the text.
func display(text string, most int) string {
	if cut := fmt.Sprintf("%.*s", most, text); len(cut) < len(text) {
		text = cut + "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' || unicode.In(r, unicode.Bidi_Control, unicode.Noncharacter_Code_Point) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// abridge cuts the middle of a name, since names in one run often begin alike.
func abridge(name string, most int) string {
	runes := []rune(name)
	if len(runes) <= most {
		return name
	}
	return string(runes[:(most-1)/2]) + "…" + string(runes[len(runes)-most/2:])
}

// number groups digits in threes.
func number(n int) string {
	text := strconv.Itoa(n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func inWords(items []string) string { return check.InWords(items, 8) }
