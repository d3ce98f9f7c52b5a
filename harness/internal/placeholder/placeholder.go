// Package placeholder fills in the {name} and {name:argument} of a user's commands and files.
package placeholder

import (
	"regexp"
	"strings"
)

// Placeholder is one of them. Arg is empty if it has none.
type Placeholder struct{ Name, Arg string }

// pattern also matches a shell's ${name}, so that it can be told apart and left alone.
var pattern = regexp.MustCompile(`\$?\{[a-z-]+(:[^{}]*)?\}`)

// Fill puts what value returns in the place of each placeholder. Those that value does not know stay as they are.
func Fill(text string, value func(Placeholder) (_ string, known bool)) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '$' {
			return match
		}
		name, arg, _ := strings.Cut(match[1:len(match)-1], ":")
		if filled, known := value(Placeholder{name, arg}); known {
			return filled
		}
		return match
	})
}

// FillAll is Fill for each word of a command.
func FillAll(words []string, value func(Placeholder) (_ string, known bool)) (filled []string) {
	for _, word := range words {
		filled = append(filled, Fill(word, value))
	}
	return filled
}

// Find lists all that look like placeholders.
func Find(texts ...string) (list []Placeholder) {
	FillAll(texts, func(p Placeholder) (string, bool) {
		list = append(list, p)
		return "", false
	})
	return list
}
