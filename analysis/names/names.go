// Package names reads what users type to pick one of several things: a name
// with an optional parameter, such as "decrement:10". It also reads numbers and durations.
package names

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

// Entry is one thing that a user can pick, as `chaos list` shows it.
type Entry struct {
	Name  string
	Param string // how help spells the parameter; empty if there is none
	About string
}

// Describe lets a type that embeds Entry stand in a list for [Pick].
func (e Entry) Describe() Entry { return e }

// Described is anything that embeds an [Entry].
type Described interface{ Describe() Entry }

// Entries returns the descriptions of a list.
func Entries[T Described](list []T) []Entry { return lists.Map(list, T.Describe) }

// Of returns the names in a list.
func Of[T Described](list []T) []string {
	return lists.Map(list, func(item T) string { return item.Describe().Name })
}

// Pick finds "name" or "name:param" in list, whatever its case. The noun, such
// as "topology", goes into errors.
func Pick[T Described](noun, text string, list []T) (item T, param string, err error) {
	name, param, hasParam := strings.Cut(text, ":")
	name, param = strings.TrimSpace(name), strings.TrimSpace(param)
	for _, candidate := range list {
		switch entry := candidate.Describe(); {
		case !strings.EqualFold(entry.Name, name):
		case hasParam && entry.Param == "":
			return item, "", fmt.Errorf("%s %s takes no parameter, but got %q", noun, entry.Name, text)
		case hasParam && param == "":
			return item, "", fmt.Errorf("%s %q needs %s after the colon", noun, text, entry.Param)
		default:
			return candidate, param, nil
		}
	}
	return item, "", Unknown(noun, name, Of(list))
}

// Unknown is the error for a name that is not among valid. It gives the valid
// names, and suggests one only if it is near.
func Unknown(noun, name string, valid []string) error {
	const mostListed = 40
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %.64q: there is none to choose from", noun, name)
	}
	list := strings.Join(lists.Head(valid, mostListed), ", ")
	if len(valid) > mostListed {
		list += ", ..."
	}
	return fmt.Errorf("unknown %s %.64q%s Valid: %s", noun, name, Suggest(name, valid), list)
}

// otherWords are what people and other tools call our things. The nearest spelling would suggest the wrong one, or none.
var otherWords = map[string]string{
	"line": "path", "chain": "path", "cycle": "ring", "circle": "ring", "complete": "clique", "full": "clique", "total": "clique", "lattice": "grid",
	"graph": "topology", "strategy": "lower", "load": "workload", "fault": "nemesis", "faults": "nemesis", "ttl": "lease",
	"kill": "crash", "holder": "eater", "uninstall": "remove", "tex": "latex", "md": "markdown",
}

// Suggest ends a sentence about an unknown name: with "; did you mean ...?" if a
// valid name is near it or means the same, and otherwise with a full stop.
func Suggest(name string, valid []string) string {
	const longestName = 64
	bare := func(s string) string { return strings.ToLower(strings.TrimLeft(s, "-")) }
	typed := bare(name[:min(len(name), longestName)])
	ours := otherWords[typed]
	ending, fewest := ".", math.MaxInt
	for _, candidate := range valid {
		edits, near := distance(typed, bare(candidate))
		if ours != "" && bare(candidate) == ours {
			edits, near = -1, true
		}
		if near && edits < fewest {
			ending, fewest = fmt.Sprintf("; did you mean %q?", candidate), edits
		}
	}
	return ending
}

// distance counts the edits from typed to name. The two are near if typed is the start of the name or
// one of its words, if most of typed is its start, or if typed has at most one slip in three letters.
func distance(typed, name string) (edits int, near bool) {
	if typed == "" {
		return 0, false
	}
	if strings.HasPrefix(name, typed) || slices.Contains(strings.Split(name, "-"), typed) {
		return 0, true
	}
	letters := []rune(typed)
	slips := min(max(1, len(letters)/3), len(letters)-1)
	edits = levenshtein.ComputeDistance(typed, name)
	for i := 1; i < len(letters) && edits == slips+1; i++ { // a swap of two letters is one slip, but two edits
		swapped := slices.Clone(letters)
		swapped[i-1], swapped[i] = swapped[i], swapped[i-1]
		edits = min(edits, 1+levenshtein.ComputeDistance(string(swapped), name))
	}
	return edits, edits <= slips || len(letters) > 3 && strings.HasPrefix(name, string(letters[:len(letters)/2+1]))
}

// Int reads a decimal whole number from least to most.
func Int(text string, least, most int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
	}
	return n, nil
}

// Float reads a number from least to most.
func Float(text string, least, most float64) (float64, error) {
	x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(x) || x < least || x > most {
		return 0, fmt.Errorf("%q is not a number from %g to %g", text, least, most)
	}
	return x, nil
}

// Duration reads a span such as "250ms", from least to most.
func Duration(text string, least, most time.Duration) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(strings.TrimSpace(text), " ", "")))
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration: give a number and a unit, such as 250ms or 1.5s", text)
	}
	if d < least || d > most {
		return 0, fmt.Errorf("%q is not from %v to %v", text, least, most)
	}
	return d, nil
}

// Count writes "1 meal" or "2 meals".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Short writes a span for people, to three significant digits or so.
func Short(d time.Duration) string {
	unit := time.Nanosecond
	for d.Abs() >= 1000*unit && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit).String()
}
