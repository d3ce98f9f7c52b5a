package plan

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// String is the plan as a file that [Read] takes.
func (p Plan) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %d\n", versionKey, Version)
	for _, s := range settings {
		if text := s.value(&p).get(); text != "" {
			fmt.Fprintf(&out, "%s: %s\n", s.Name, quote(text))
		}
	}
	for _, s := range sections() {
		s.write(p, &out)
	}
	return out.String()
}

// Flags spells the plan's settings for the command line. They are not complete if it has more, such as a list of faults.
func (p Plan) Flags() (flags []string, complete bool) {
	for _, s := range settings {
		switch text := s.value(&p).get(); {
		case text == "":
		case s.Arg == "":
			flags = append(flags, "--"+s.Name)
		default:
			flags = append(flags, "--"+s.Name, text)
		}
	}
	var rest strings.Builder
	for _, s := range sections() {
		s.write(p, &rest)
	}
	return flags, rest.Len() == 0
}

func (p Plan) writeEdges(out *strings.Builder) {
	writeList(out, "edges", p.Edges, quoteAll)
}

func (p Plan) writeFaults(out *strings.Builder) {
	writeList(out, "faults", p.Faults, writeFault)
}

func writeList[T any](out *strings.Builder, key string, list []T, format func(T) string) {
	switch {
	case list == nil:
	case len(list) == 0:
		fmt.Fprintf(out, "%s: []\n", key)
	default:
		fmt.Fprintf(out, "%s:\n", key)
		for _, item := range list {
			fmt.Fprintf(out, "  - %s\n", format(item))
		}
	}
}

var plain = regexp.MustCompile(`^[A-Za-z0-9]([-\w.+@µ/]|:\w)*$`)

// quote relies on YAML's escapes including all of Go's.
func quote(text string) string {
	if plain.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

func quoteAll(list []string) string {
	quoted := make([]string, len(list))
	for i, text := range list {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
