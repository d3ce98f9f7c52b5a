package wrap

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/harness/system"
)

// placeholder also matches a shell's ${dir}, so that it can be told apart and left alone.
var placeholder = regexp.MustCompile(`\$?\{(dir|server|mode)(:[^{}]*)?\}`)

// mode is how a lock is asked for. Its value is its place in {mode:SHARED:EXCLUSIVE}.
type mode int

const (
	shared mode = iota
	exclusive
)

// replace puts what value returns in the place of each placeholder of word.
func replace(word string, value func(name string, args []string) string) string {
	return placeholder.ReplaceAllStringFunc(word, func(text string) string {
		if text[0] == '$' {
			return text
		}
		parts := strings.Split(strings.Trim(text, "{}"), ":")
		return value(parts[0], parts[1:])
	})
}

func hasMode(words []string) (found bool) {
	for _, word := range words {
		replace(word, func(name string, _ []string) string {
			found = found || name == "mode"
			return ""
		})
	}
	return found
}

func serverNames(p plan.Plan) (list []string) {
	for _, s := range p.Servers {
		list = append(list, s.Name)
	}
	return list
}

func checkPlaceholders(p plan.Plan) (err error) {
	for _, word := range p.Program {
		replace(word, func(name string, args []string) string {
			switch {
			case name == "dir" && len(args) != 0, name == "server" && len(args) != 1, name == "mode" && len(args) != 2:
				err = fmt.Errorf("in %.64q: a placeholder is {dir}, {server:NAME} or {mode:SHARED:EXCLUSIVE}", word)
			case name == "server" && !slices.Contains(serverNames(p), args[0]):
				err = fmt.Errorf("in %.64q: %w", word, names.Unknown("server", args[0], serverNames(p)))
			}
			return ""
		})
	}
	return err
}

// fill returns the wrapper's words at one node. One that its placeholders leave empty is dropped, so that a mode may be no flag.
func fill(p *system.Process, m mode) (words []string) {
	for _, word := range p.Plan.Program {
		filled := replace(word, func(name string, args []string) string {
			switch name {
			case "server":
				return p.Servers[slices.Index(serverNames(p.Plan), args[0])]
			case "mode":
				return args[m]
			default:
				return p.Dir
			}
		})
		if filled != "" || word == "" {
			words = append(words, filled)
		}
	}
	return words
}
