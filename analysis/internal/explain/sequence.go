package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Sequence is what a message diagram of one failure shows: a few events of the nodes involved, in the history's order.
type Sequence struct {
	// Run is that of the failure's key, if it has one. Nodes are those that have a line.
	Run   *check.Run
	Nodes []history.Node
	Rows  []Row
}

// Row is one event of a [Sequence], or a step of the explanation that is no event. Such a step has no Kind.
type Row struct {
	history.Event
	// Index is the event's place in the history. That of a step is below 0.
	Index int
	Text  string
	// Cited says that the explanation tells of it, and Breach that it is the grant that made one holder too many.
	Cited, Breach bool
	// Message is the one that the event sends or receives, and Fault the one that it begins or ends.
	Message *Message
	Fault   *timeline.Fault
	// Skipped counts the events that are left out before this one.
	Skipped int
	// Before and States say what each node of the sequence is doing before the event and after it.
	Before, States []State
	// Steady says of each node that its state did not change in the events that are left out.
	Steady []bool
}

// State is what a node is doing.
type State uint8

// The states.
const (
	Idle State = iota
	Waiting
	Holding
	Down
)

// SequenceOf picks every step of the explanation of a failed check, then the faults, suspicions and messages in trouble, and as many of their neighbours as fit.
func SequenceOf(whole *check.Run, name string, c check.Check, starved []string) Sequence {
	if c.Span == nil {
		return Sequence{}
	}
	f := failure{name, c}
	d := newDraft(whole, f)
	if !d.explain(f, starved) || len(d.find(d.Nodes)) == 0 {
		return Sequence{}
	}
	q := Sequence{Run: d.Run, Nodes: lists.Head(d.find(d.Nodes), mostNodes)}
	slices.Sort(q.Nodes)
	all := d.withOtherSteps(d.rowsOf(q.Nodes), len(q.Nodes))
	last := -1
	for _, i := range chooseRows(all, d.At) {
		if all[i].Index >= 0 {
			all[i].Text = d.describeRow(all[i])
		}
		all[i].Skipped = i - last - 1
		if last < 0 {
			all[i].Skipped = 0
		}
		all[i].Steady = make([]bool, len(q.Nodes))
		for column, state := range all[i].Before {
			all[i].Steady[column] = !slices.ContainsFunc(all[max(last, 0):i], func(r Row) bool { return r.States[column] != state })
		}
		q.Rows, last = append(q.Rows, all[i]), i
	}
	return q
}

// rowsOf lists the events that a diagram could show, with both ends of each message.
func (d *draft) rowsOf(nodes []history.Node) (rows []Row) {
	span, told := d.Span, map[time.Duration][]eventStep{}
	for _, s := range d.steps {
		told[s.T] = append(told[s.T], s)
	}
	span.From -= span.Length()/10 + 10*time.Millisecond // for the requests that led to the first step
	messages := map[int]*Message{}
	for _, m := range Messages(d.Run, nodes) {
		if m.Sent <= span.To && max(m.Sent, m.Received) >= span.From {
			messages[m.SentIndex], messages[m.ReceivedIndex] = m, m
		}
	}
	faults := map[int64]*timeline.Fault{}
	for i, f := range d.Faults {
		if told[f.From] != nil || f.From <= span.To && f.To >= span.From && d.hitsAny(f, nodes) {
			faults[f.ID] = &d.Faults[i]
		}
	}
	states := make([]State, len(nodes))
	for i, e := range d.History.Events {
		row, column := Row{Event: e, Index: i, Message: messages[i], Before: states}, -1
		if e.Kind == history.Fault || e.Kind == history.Heal {
			row.Fault = faults[e.Value]
		} else if e.Kind.HasNode() {
			column = slices.Index(nodes, e.Node)
		}
		state, changes := stateAfter(e.Kind)
		changes = changes && column >= 0
		if changes {
			states = slices.Clone(states)
			states[column] = state
		}
		row.States = states
		if span.From <= e.T && e.T <= span.To {
			row.Cited = slices.ContainsFunc(told[e.T], func(s eventStep) bool { return d.is(e, s.Event) })
			row.Breach = row.Cited && d.is(e, d.breach)
		}
		shown := changes || column >= 0 && slices.Contains(notable, e.Kind)
		if row.Cited || row.Message != nil || row.Fault != nil || shown && span.From <= e.T && e.T <= span.To {
			rows = append(rows, row)
		}
	}
	return rows
}

// is reports whether e is the cited event. Its key does not count, since the timeline of one key has none.
func (d *draft) is(e history.Event, cited check.Event) bool {
	own := citation(d.Run, e)
	own.Key = cited.Key
	return own == cited
}

// withOtherSteps adds a row for each step that no row stands for, ahead of the events of its instant.
func (d *draft) withOtherSteps(rows []Row, columns int) []Row {
	for i, s := range d.steps {
		at := sort.Search(len(rows), func(i int) bool { return rows[i].T > s.T || rows[i].T == s.T && rows[i].Index >= 0 })
		end := sort.Search(len(rows), func(i int) bool { return rows[i].T > s.T })
		if slices.ContainsFunc(rows[at:end], func(r Row) bool { return r.Cited && d.is(r.Event, s.Event) }) {
			continue
		}
		states := make([]State, columns)
		if at < len(rows) {
			states = rows[at].Before
		} else if at > 0 {
			states = rows[at-1].States
		}
		step := Row{Event: history.Event{T: s.T}, Index: -1 - i, Text: strings.TrimPrefix(s.text, InCycle), Cited: true, Before: states, States: states}
		rows = slices.Insert(rows, at, step)
	}
	return rows
}

// notable events change no state, but may be the cause of a failure.
var notable = []history.Kind{
	history.Suspect, history.Trust, history.SwapStop, history.SwapActivate, history.Mask, history.Lead, history.Follow,
	history.Cancelled, history.Reentered, history.InnerExit,
}

func stateAfter(k history.Kind) (_ State, changes bool) {
	switch k {
	case history.Hungry:
		return Waiting, true
	case history.Eat:
		return Holding, true
	case history.Crash:
		return Down, true
	}
	return Idle, k == history.Exit || k == history.Lost || k == history.GiveUp || k == history.Restart
}

// chooseRows returns the places of the rows to draw, in order. Only the neighbours of the others have to fit the room.
func chooseRows(all []Row, failure time.Duration) []int {
	const room, mostCauses, mostInTrouble, reach = 20, 6, 4, 5
	places := map[int]int{}
	for i, row := range all {
		places[row.Index] = i
	}
	chosen := map[int]bool{}
	choose := func(rows ...Row) {
		for _, row := range rows {
			chosen[places[row.Index]] = true
			if m := row.Message; m != nil {
				chosen[places[m.SentIndex]], chosen[places[m.ReceivedIndex]] = true, true
			}
		}
	}
	nearest := func(most int, wanted func(Row) bool) []Row {
		rows := lists.Filter(all, wanted)
		slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare((a.T - failure).Abs(), (b.T - failure).Abs()) })
		return lists.Head(rows, most)
	}
	cited := lists.Filter(all, func(r Row) bool { return r.Cited })
	troubled := nearest(mostInTrouble, func(r Row) bool { return r.Message != nil && r.Message.Fate != "" && r.Index == r.Message.SentIndex })
	choose(slices.Concat(cited, troubled, nearest(mostCauses, func(r Row) bool { return !r.Cited && r.T <= failure && mayBeCause(r.Kind) }))...)
	for step := 1; step <= reach; step++ {
		for _, anchor := range slices.Concat(cited, lists.Head(troubled, 1)) {
			for _, i := range []int{places[anchor.Index] - step, places[anchor.Index] + step} {
				// What came after the failure did not bring it about.
				if i >= 0 && i < len(all) && len(chosen) < room && max(anchor.T, all[i].T) <= failure {
					choose(all[i])
				}
			}
		}
	}
	for i := range all {
		if i > 0 && chosen[i-1] && chosen[i+1] && all[i].Message == nil { // the row that counts what is left out would take the same room
			chosen[i] = true
		}
	}
	return slices.Sorted(maps.Keys(chosen))
}

func mayBeCause(k history.Kind) bool {
	return k == history.Fault || k == history.Crash || k == history.Restart || k == history.Suspect
}

// describeRow says what a row's event is, and what became of a message that it sends.
func (d *draft) describeRow(row Row) string {
	switch {
	case row.Fault != nil && row.Kind == history.Heal:
		return "the " + check.Quote(cmp.Or(row.Fault.Kind, "fault")) + " ended"
	case row.Fault != nil:
		return DescribeFault(d.Run, *row.Fault)
	case row.Message == nil:
		return Phrase(d.Run, row.Event)
	}
	m, text := row.Message, Phrase(d.Run, row.Event)
	switch row.Kind {
	case history.Send, history.Receive:
		text = strings.Replace(text, " a message ", " "+quoteType(m.Type)+" ", 1)
	case history.ServiceCall, history.ServiceReply:
		text += ": " + quoteType(m.Type)
	}
	switch {
	case row.Index != m.SentIndex:
	case m.Fate != "" && m.Arrived:
		text += fmt.Sprintf(" (%s: %s)", m.Fate, names.Short(m.Received-m.Sent))
	case m.Fate != "":
		text += fmt.Sprintf(" (%s)", m.Fate)
	case !m.Arrived:
		text += " (under way)"
	}
	return text
}
