package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Users' text is cut to this many characters, so that a reason fits a screen.
const (
	longestName  = 40
	longestCause = 2500
)

func pass(format string, args ...any) Check {
	return Check{Status: Pass, Reason: fmt.Sprintf(format, args...)}
}

func unknown(format string, args ...any) Check {
	return Check{Status: Unknown, Reason: fmt.Sprintf(format, args...)}
}

func fail(format string, args ...any) Check {
	return Check{Status: Fail, Reason: fmt.Sprintf(format, args...)}
}

// place points a check at a span, the events in it that matter, and their nodes.
func (t *Timeline) place(c Check, span Span, events ...history.Event) Check {
	c.Span = &span
	slices.SortStableFunc(events, func(a, b history.Event) int { return cmp.Compare(a.T, b.T) })
	for _, e := range events {
		cited := Event{T: e.T, Ev: e.Kind.String()}
		if e.Kind.HasNode() {
			cited.Node = t.History.Nodes[e.Node]
		}
		if e.Kind.HasPeer() {
			cited.Peer = t.History.Nodes[e.Peer]
		}
		c.Events = append(c.Events, cited)
		for _, name := range []string{cited.Node, cited.Peer} {
			if name != "" && !slices.Contains(c.Nodes, name) {
				c.Nodes = append(c.Nodes, name)
			}
		}
	}
	return c
}

func happened(at time.Duration, n history.Node, kind history.Kind) history.Event {
	return history.Event{T: at, Node: n, Kind: kind}
}

// mentionStalls lets users tell their machine from their system. It never changes a status.
func (t *Timeline) mentionStalls(c Check) Check {
	if c.Status == Pass || c.Span == nil {
		return c
	}
	var longest Stall
	for _, s := range t.Stalls {
		if s.From <= c.Span.To && s.To+t.History.Patience > c.Span.From && s.Length() > longest.Length() {
			longest = s
		}
	}
	if longest.Length() > 0 {
		c.Reason += fmt.Sprintf("; note that the host stalled for %s at %s", short(longest.Length()), instant(longest.From))
		if longest.Cause != "" {
			c.Reason += " (" + excerpt(longest.Cause) + ")"
		}
	}
	return c
}

// tooShort says why a run is not long enough to judge what should hold eventually.
func (t *Timeline) tooShort() Check {
	switch {
	case !t.Ended:
		return t.unfinished()
	case slices.ContainsFunc(t.Faults, func(f Fault) bool { return f.Open }):
		return unknown("a fault was never healed, so the run had no calm")
	}
	return unknown("the run ended after %s of calm, less than the patience of %s", short(t.End-t.Calm), short(t.History.Patience))
}

func (t *Timeline) unfinished() Check {
	if events := t.History.Events; len(events) > 0 && events[len(events)-1].Kind == history.Interrupted {
		return unknown("the run was interrupted at %s", instant(t.End))
	}
	return unknown("the history stops at %s with no end event", instant(t.End))
}

func (t *Timeline) name(n history.Node) string { return quote(t.History.Nodes[n]) }

// nameList writes "a, b and c", or the first few and how many more.
func (t *Timeline) nameList(nodes []history.Node) string {
	const most = 5
	var list []string
	for _, n := range nodes[:min(len(nodes), most)] {
		list = append(list, t.name(n))
	}
	if len(nodes) > most {
		list = append(list, fmt.Sprintf("%d more", len(nodes)-most))
	}
	if last := len(list) - 1; last > 0 {
		return strings.Join(list[:last], ", ") + " and " + list[last]
	}
	return strings.Join(list, "")
}

// quote leaves a plain word alone. Anything else is quoted, with control characters escaped.
func quote(name string) string {
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("-_.", r)
	}
	if name = clip(name, longestName); name == "" || strings.ContainsFunc(name, odd) {
		return strconv.Quote(name)
	}
	return name
}

// excerpt keeps the lines of a program's output, set off so that none can pass
// for the harness's own words, and escapes other control characters.
func excerpt(text string) string {
	var out strings.Builder
	for _, r := range clip(strings.TrimSpace(text), longestCause) {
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

func clip(text string, most int) string {
	if cut := fmt.Sprintf("%.*s", most, text); len(cut) < len(text) {
		return cut + "..."
	}
	return text
}

func short(d time.Duration) string { return names.Short(d) }

// instant is precise enough to find the event in the history.
func instant(t time.Duration) string { return t.Round(time.Microsecond).String() }

// count writes "1 meal" or "2 meals".
func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// others ends a reason that tells of one case among n.
func others(n int) string {
	if n < 2 {
		return ""
	}
	return fmt.Sprintf(" (and %d more like it)", n-1)
}
