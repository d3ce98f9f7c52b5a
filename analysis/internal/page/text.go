package page

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Users' text is cut to this many characters.
const (
	LongestName   = 64
	LongestDetail = 160
	LongestCell   = 320
	LongestReason = 2000
	LongestPlan   = 32_000
)

// Display cuts users' text, and replaces what XML cannot hold or what would
// reorder the words around it. Escaping is left to whatever writes the text.
func Display(text string, most int) string {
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

// Abridge cuts the middle of a name, since names in one run often begin alike.
func Abridge(name string, most int) string {
	runes := []rune(name)
	if len(runes) <= most {
		return name
	}
	return string(runes[:(most-1)/2]) + "…" + string(runes[len(runes)-most/2:])
}

// TextWidth is about the most that a text takes in a chart, whichever font the system has.
func TextWidth(text string) (width float64) {
	for _, r := range text {
		switch {
		case strings.ContainsRune(" .,:;'()fijlrt", r):
			width += 4.4
		case r > unicode.MaxLatin1 || strings.ContainsRune("mwMW@%", r):
			width += 12
		case unicode.IsLower(r) || unicode.IsDigit(r):
			width += 7.6
		default:
			width += 9.5
		}
	}
	return width
}

// Wrap breaks text into lines that fit a width in a chart: after a space where it can, and otherwise anywhere.
func Wrap(text string, width float64) []string {
	lines := []string{""}
	add := func(piece string) {
		if last := len(lines) - 1; lines[last] == "" || TextWidth(lines[last]+strings.TrimSpace(piece)) <= width {
			lines[last] += piece
		} else {
			lines = append(lines, piece)
		}
	}
	for word := range strings.SplitAfterSeq(text, " ") {
		if TextWidth(word) <= width {
			add(word)
			continue
		}
		for _, r := range word {
			add(string(r))
		}
	}
	return lines
}

// Number groups digits in threes.
func Number(n int) string {
	text := strconv.Itoa(n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}
