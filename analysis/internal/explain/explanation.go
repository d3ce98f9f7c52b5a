// Package explain says how a failure came about, in a few lines in order of time. It judges nothing,
// and each of its sentences states only what the history shows.
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Explanation tells how one failure came about. Its texts are plain, and whatever writes them must escape them.
type Explanation struct {
	// Checks names the checks that this failure failed.
	Checks []string `json:"checks"`
	// Key names the key that it is about, if that is one among several.
	Key *string `json:"key,omitempty"`
	// Summary is the gist in one sentence. It is empty if the check's reason is that already.
	Summary string `json:"summary,omitempty"`
	// At is the moment of the failure. Span runs from the first step to the last.
	At   time.Duration `json:"at_ns"`
	Span timeline.Span `json:"span"`
	// Nodes names the nodes and the servers that had a part in it.
	Nodes []string `json:"nodes"`
	Steps []Step   `json:"steps"`
	// Chains says whom each starved node waits for.
	Chains []Chain `json:"chains,omitempty"`
	// Logs holds what the nodes and servers printed around then. Only a run folder can supply it.
	Logs []LogLine `json:"logs,omitempty"`
}

// Step is one thing that happened on the way to a failure.
type Step struct {
	At   time.Duration `json:"at_ns"`
	Text string        `json:"text"`
}

// Chain is why one node starved. Nodes begins with that node, and goes on with those that Text names.
type Chain struct {
	Nodes []string `json:"nodes"`
	Text  string   `json:"text"`
}

// LogLine is a line that a node or a server printed.
type LogLine struct {
	At     time.Duration `json:"at_ns"`
	Source string        `json:"source"`
	Text   string        `json:"text"`
}

// Title is the heading of the explanation, as in "Why exclusion failed".
func (e Explanation) Title() string {
	title := "Why " + check.InWords(lists.Map(e.Checks, check.Quote), 5) + " failed"
	if e.Key != nil {
		title += fmt.Sprintf(" on the key %q", check.Clip(*e.Key, check.LongestName))
	}
	return title
}

// String writes the explanation for a terminal or a test's log, with no newline at its end.
func (e Explanation) String() string {
	lines := []string{e.Title() + ": " + cmp.Or(e.Summary, "this is what led up to it")}
	for _, step := range e.Steps {
		lines = append(lines, fmt.Sprintf("%12s  %s", Clock(step.At), step.Text))
	}
	for _, c := range e.otherChains() {
		lines = append(lines, "  Likewise, "+c.Text)
	}
	if len(e.Logs) > 0 {
		lines = append(lines, "  Logged around then:")
	}
	for _, line := range e.Logs {
		lines = append(lines, fmt.Sprintf("%12s  %s | %s", Clock(line.At), check.Quote(line.Source), check.Excerpt(line.Text)))
	}
	return strings.Join(lines, "\n")
}

// otherChains picks the first few chains of nodes that the summary does not name.
func (e Explanation) otherChains() (others []Chain) {
	const most = 2
	var named []string
	for i, c := range e.Chains {
		if i > 0 && len(c.Nodes) > 1 && len(others) < most && !slices.Contains(named, c.Nodes[0]) {
			others = append(others, c)
		}
		named = append(named, c.Nodes...)
	}
	return others
}

// Clock writes a time as the logs do.
func Clock(t time.Duration) string { return fmt.Sprintf("%.6fs", t.Seconds()) }

// failure is a check that failed.
type failure struct {
	Name string
	check.Check
}

// starvedAmong leaves out those that starved on other keys.
func (f failure) starvedAmong(starved []string) []string {
	return lists.Filter(starved, func(name string) bool {
		return f.Key == nil || slices.ContainsFunc(f.Events, func(e check.Event) bool { return e.Node == name && e.Ev == history.Hungry.String() })
	})
}

// All explains the checks that failed, in the given order. Those that are about the same overlap share an explanation.
func All(whole *check.Run, order []string, checks map[string]check.Check, starved []string) (all []Explanation) {
	explained := map[timeline.Overlap]int{}
	for _, name := range order {
		f := failure{name, checks[name]}
		if f.Status != check.Failed || f.Span == nil || whole.End == 0 { // a run that never began has no steps to tell
			continue
		}
		d := newDraft(whole, f)
		o, isOverlap := overlapBehind(d.Run, f)
		if at, known := explained[o]; isOverlap && known {
			all[at].Checks = append(all[at].Checks, f.Name)
			continue
		}
		if isOverlap {
			explained[o] = len(all)
		}
		if d.explain(f, starved) {
			all = append(all, d.Explanation)
		}
	}
	return all
}

func newDraft(whole *check.Run, f failure) *draft {
	return &draft{Run: whole.On(whole.OfKey(f.Key)), Explanation: Explanation{Checks: []string{f.Name}, Key: f.Key, At: f.Span.From}}
}

// explain writes the explanation of a failure, and reports whether there was anything to tell.
func (d *draft) explain(f failure, starved []string) bool {
	o, isOverlap := overlapBehind(d.Run, f)
	switch earlier, later, isCalls := citedCalls(d.Run, f.Check); {
	case isCalls:
		d.calls(earlier, later)
	case isOverlap:
		d.overlap(o)
	case f.Name == "starvation" && slices.ContainsFunc(f.Events, isGrant): // those that waited held a lock, which the reason tells
		d.cited(f.Check)
	case f.Name == "starvation" && len(d.find(f.starvedAmong(starved))) > 0:
		d.starvation(d.find(f.starvedAmong(starved)))
	case f.Name == "starvation":
		d.cited(f.Check)
		if last, ok := d.lastHolder(d.Run.Nodes(), f.Span.From); ok && d.Promise.HolderNeverReleases && last.To <= f.Span.From {
			d.Summary = fmt.Sprintf("for %s nobody took over from %s, %s", names.Short(f.Span.Length()), d.Name(last.node), d.fateOf(last, "which"))
		}
	case f.Name == "latency" && len(d.find(f.Nodes)) > 0:
		d.longWait(d.find(f.Nodes)[0], *f.Span)
	case f.Name == "outage":
		d.unserved(*f.Span)
	default:
		d.cited(f.Check)
	}
	if len(d.steps) > 0 {
		d.finish()
	}
	return len(d.steps) > 0
}

func isGrant(e check.Event) bool { return e.Ev == history.Eat.String() }

// draft is an explanation being written. Steps may be added in any order, and those at one instant keep theirs.
type draft struct {
	*check.Run
	Explanation
	steps []eventStep
	// breach is the grant that made one holder too many, if that is the failure.
	breach check.Event
}

// eventStep is a step with the event that it tells of, so that a diagram can draw that. One that tells of none has only a time.
type eventStep struct {
	check.Event
	text string
}

// say adds a step that is no event of the history.
func (d *draft) say(at time.Duration, format string, args ...any) {
	d.sayOf(check.Event{T: at}, format, args...)
}

func (d *draft) sayOf(e check.Event, format string, args ...any) {
	d.steps = lists.AppendNew(d.steps, eventStep{e, fmt.Sprintf(format, args...)})
}

// event cites what node n did at a time.
func (d *draft) event(at time.Duration, n history.Node, kind history.Kind) check.Event {
	return check.Event{T: at, Node: d.History.Nodes[n], Ev: kind.String()}
}

func (d *draft) involve(nodes ...history.Node) {
	for _, n := range nodes {
		d.Nodes = lists.AppendNew(d.Nodes, d.History.Nodes[n])
	}
}

// find looks up the first nodes of a list of names, and skips any other name.
func (d *draft) find(names []string) (nodes []history.Node) {
	for _, name := range lists.Head(names, check.LongestList) {
		if n := slices.Index(d.History.Nodes, name); n >= 0 {
			nodes = append(nodes, history.Node(n))
		}
	}
	return nodes
}

func (d *draft) finish() {
	slices.SortStableFunc(d.steps, func(a, b eventStep) int { return cmp.Compare(a.T, b.T) })
	for _, s := range d.steps {
		d.Steps = lists.AppendNew(d.Steps, Step{s.T, s.text})
	}
	d.Span = timeline.Between(min(d.At, d.Steps[0].At), max(d.At, d.Steps[len(d.Steps)-1].At))
	d.Nodes = append([]string{}, d.Nodes...) // a list in JSON, even if empty
}

// eventsIn returns the events of a span, its ends included.
func eventsIn(t *check.Run, span timeline.Span) []history.Event {
	first := func(from time.Duration) int {
		i, _ := slices.BinarySearchFunc(t.History.Events, from, func(e history.Event, at time.Duration) int { return cmp.Compare(e.T, at) })
		return i
	}
	return t.History.Events[first(span.From):first(max(span.From, span.To+1))]
}
