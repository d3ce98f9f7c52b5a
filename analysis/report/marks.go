package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/explain"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/page"
	"github.com/dining-chaos/chaos/analysis/names"
)

const (
	mostMarks  = 6000
	markBudget = 700_000 // bytes
	markReach  = 20      // events on each side of one that a check cites
)

// mark is an event that is not drawn as part of a span.
type mark struct {
	T       time.Duration `json:"t"`
	Lane    int           `json:"lane"` // -1 for the run's own
	Kind    string        `json:"kind"` // in words
	Detail  string        `json:"detail,omitempty"`
	Key     int           `json:"key,omitempty"`
	Routine bool          `json:"routine,omitempty"`
	Install bool          `json:"install,omitempty"`
	Cited   bool          `json:"cited,omitempty"`
}

// spanned reports whether the timeline's spans already show events of a kind.
func spanned(k history.Kind) bool {
	return slices.Contains([]history.Kind{history.Hungry, history.Eat, history.Exit, history.Suspect, history.Trust, history.Crash,
		history.Restart, history.Fault, history.Heal, history.Packets, history.ClockReads, history.SyncsHeld, history.Stall, history.End}, k)
}

// routine events come with every meal or step of a protocol, and would hide the rest. They are drawn only around a finding.
func routine(k history.Kind) bool {
	return slices.Contains([]history.Kind{history.Released, history.Join, history.SendRequest, history.RecvRequest, history.SendFork, history.RecvFork,
		history.Send, history.Receive, history.ServiceCall, history.ServiceReply,
		history.TermLength, history.Ballot, history.ServerCap, history.Calls, history.PollBound, history.Arise, history.GiveUp,
		history.CounterRead, history.CounterWrite, history.Supports, history.SentMessages, history.SentBeats,
		history.Cancelled, history.Reenter, history.Reentered, history.InnerExit}, k)
}

func (s *builder) marks() []mark {
	events, near := s.History.Events, s.nearFindings()
	byKind := map[history.Kind][]int{}
	var always, ifNear [math.MaxUint8 + 1]bool // by kind
	for k := range always {
		always[k], ifNear[k] = !spanned(history.Kind(k)) && !routine(history.Kind(k)), routine(history.Kind(k)) && len(near) > 0
	}
	for i := range events {
		e := &events[i]
		if (always[e.Kind] || ifNear[e.Kind] && near[i]) && (!e.Kind.HasNode() || s.lanes[e.Node] >= 0) {
			byKind[e.Kind] = append(byKind[e.Kind], i)
		}
	}
	// Rare kinds go first, and leave what they do not need to the common ones.
	kinds := slices.SortedFunc(maps.Keys(byKind), func(a, b history.Kind) int {
		return cmp.Or(cmp.Compare(len(byKind[a]), len(byKind[b])), cmp.Compare(a, b))
	})
	s.routine = slices.ContainsFunc(kinds, routine)
	enc, omissions := history.NewEncoder(s.History.Header), s.omissions
	for most := mostMarks; ; most /= 2 {
		var chosen []int
		s.omissions = omissions
		for i, kind := range kinds {
			some := thin(byKind[kind], (most-len(chosen))/(len(kinds)-i), func(i int) bool { return near[i] })
			s.omit(len(some), len(byKind[kind]), "events of the kind “"+explain.Caption(s.run, kind)+"” are drawn: those around a failure, and an even spread")
			chosen = append(chosen, some...)
		}
		slices.Sort(chosen)
		marks := lists.Map(chosen, func(i int) mark { return s.mark(enc, events[i]) })
		if len(encode(marks)) <= markBudget {
			return append(marks, s.citedMarks()...)
		}
	}
}

// nearFindings picks, by index, what each finding's nodes did around the events that it cites.
func (s *builder) nearFindings() map[int]bool {
	const farthest = 200_000
	events, near := s.History.Events, map[int]bool{}
	for _, f := range s.findings {
		times := lists.Map(lists.Head(f.Events, mostCited), func(e check.Event) time.Duration { return e.T })
		for _, at := range append(times, f.Span.From) {
			start := sort.Search(len(events), func(i int) bool { return events[i].T >= at })
			for _, step := range []int{-1, 1} {
				left := markReach
				for i := min(start, len(events)-1); left > 0 && i >= max(0, start-farthest) && i < min(len(events), start+farthest); i += step {
					if e := &events[i]; !spanned(e.Kind) && (len(f.nodes) == 0 || !e.Kind.HasNode() || slices.Contains(f.nodes, e.Node)) {
						near[i], left = true, left-1
					}
				}
			}
		}
	}
	return near
}

func (s *builder) mark(enc *history.Encoder, e history.Event) mark {
	note := s.History.NoteOf(e)
	if e.Kind == history.ScenarioBegan {
		note.Kind = s.run.ScenarioName(note.Kind)
	}
	m := mark{
		T: e.T, Lane: -1, Kind: explain.Caption(s.run, e.Kind), Detail: page.Display(describeFields(enc.Append(nil, e, note)), page.LongestDetail),
		Key: s.keys[e.Key()], Routine: routine(e.Kind), Install: e.Kind == history.Install,
	}
	if e.Kind.HasNode() {
		m.Lane = s.lanes[e.Node]
	}
	return m
}

func (s *builder) citedMarks() (marks []mark) {
	for _, f := range s.findings {
		for _, e := range f.Events {
			m := mark{T: e.T, Lane: -1, Kind: page.Display(explain.PhraseCited(s.run, e), page.LongestDetail), Cited: true}
			if lanes := s.nodes[e.Node]; lanes != nil {
				m.Lane = s.lanes[lanes[0]]
			}
			marks = lists.AppendNew(marks, m)
		}
	}
	return marks
}

// describeFields writes an event's line for people, without its time, kind, node and id.
// It works from the JSON, so a new kind of event needs no code here.
func describeFields(line []byte) string {
	var fields []string
	dec := json.NewDecoder(bytes.NewReader(line)) // a map would lose the order of the keys
	_, _ = dec.Token()                            // the opening brace
	for dec.More() {
		token, _ := dec.Token()
		key, _ := token.(string)
		var value json.RawMessage
		var d time.Duration
		switch err := dec.Decode(&value); {
		case err != nil:
			return ""
		case key == "t" || key == "ev" || key == "node" || key == "id":
		case (key == "ns" || strings.HasSuffix(key, "_ns")) && json.Unmarshal(value, &d) == nil:
			fields = append(fields, strings.ReplaceAll(strings.TrimSuffix(key, "ns"), "_", " ")+names.Short(d))
		case key == "kind" || key == "component" || key == "cause":
			fields = append(fields, describeValue(value))
		case string(value) == "true":
			fields = append(fields, key)
		default:
			fields = append(fields, key+" "+describeValue(value))
		}
	}
	return strings.Join(fields, ", ")
}

func describeValue(value json.RawMessage) (text string) {
	var items []json.RawMessage
	switch {
	case json.Unmarshal(value, &text) == nil:
		return text
	case json.Unmarshal(value, &items) == nil:
		return inWords(lists.Map(items, describeValue))
	}
	return string(value)
}
