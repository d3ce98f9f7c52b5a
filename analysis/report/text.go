package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Users' text is cut to this many characters.
const (
	longestName   = 64
	longestDetail = 160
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

// instant is precise enough to find an event in the history.
func instant(t time.Duration) string { return t.Round(time.Microsecond).String() }

// number groups digits in threes.
func number(n int) string {
	text := strconv.Itoa(n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// inWords writes "a, b and c", or the first few and how many more.
func inWords(items []string) string {
	const most = 8
	if len(items) > most {
		items = append(items[:most:most], number(len(items)-most)+" more")
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

func head[T any](list []T, most int) []T { return list[:min(len(list), most)] }
