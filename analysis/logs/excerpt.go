package logs

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// A history of every hold would not fit in memory. So all are compared here, and it gets the first overlaps, and some of the rest.
const (
	mostOverlaps = 1000
	mostApart    = 20_000
)

// excerpt is the holds that go into the history.
type excerpt struct {
	*scanner
	pairing
	paths []string
	err   error

	first, last int64 // the times of all marks
	keys, total int
	counts      [noAcquire + 1]int
	earliest    [noAcquire + 1][]clash // of each kind
	apart       []hold
	lonely      []hold // of keys that only one node uses, which show nothing
}

func newExcerpt(s *scanner, paths []string, marks []mark) *excerpt {
	x := &excerpt{scanner: s, paths: paths, first: math.MaxInt64}
	x.pairing = pairing{marks: marks, election: s.Promise.Spec().HolderNeverReleases, tolerance: x.toleranceOf, open: make([][]int32, len(s.nodes))}
	for from, to := 0, 0; from < len(marks); from = to {
		shared := false
		for ; to < len(marks) && marks[to].key == marks[from].key; to++ {
			shared = shared || marks[to].node != marks[from].node
		}
		x.first, x.last, x.keys = min(x.first, marks[from].t), max(x.last, marks[to-1].t), x.keys+1
		x.pair(int32(from), int32(to))
		x.total += len(x.holds)
		if shared {
			x.compare(x.keepApart, x.keepClash)
			x.compareLoose(x.keepClash)
			x.keepOpen()
		} else if len(x.holds) > 0 && len(x.lonely) < mostApart {
			x.lonely = append(x.lonely, x.holds[0])
		}
	}
	return x
}

// toleranceOf adds the coarser of two nodes' steps if they differ: 09:00:01 may be later than 09:00:01.5.
func (x *excerpt) toleranceOf(a, b uint16) time.Duration {
	if one, other := x.nodes[a].step, x.nodes[b].step; one != other {
		return x.ClockError + max(one, other) - min(one, other)
	}
	return x.ClockError
}

func (x *excerpt) keepApart(h hold) {
	if len(x.apart) < mostApart {
		x.apart = append(x.apart, h)
	}
}

// keepOpen keeps a hold that the logs cut off at the key's first or last line. It has no length, but shows that the lock passed on.
func (x *excerpt) keepOpen() {
	for _, l := range x.loose {
		if l.from == l.to {
			x.keepApart(hold{l.from, l.from})
		}
	}
}

func (x *excerpt) keepClash(c clash) {
	x.counts[c.kind]++
	x.earliest[c.kind] = append(x.earliest[c.kind], c)
	if len(x.earliest[c.kind]) == 2*mostOverlaps {
		x.earliest[c.kind] = x.firstOf(x.earliest[c.kind])
	}
}

func (x *excerpt) firstOf(list []clash) []clash {
	slices.SortFunc(list, func(a, b clash) int { return cmp.Compare(x.marks[a.second.from].t, x.marks[b.second.from].t) })
	return list[:min(len(list), mostOverlaps)]
}

func (x *excerpt) since(m mark) time.Duration { return time.Duration(m.t - x.first) }

func (x *excerpt) lineOf(i int32) (_ Line, key string) {
	at, key, text, err := x.store.text(x.marks[i])
	x.err = cmp.Or(x.err, err)
	if x.Patterns.Begins.has("key") && (key == "" || !utf8.ValidString(key)) { // which a history could not hold
		key = strconv.Quote(key)
	}
	return Line{fmt.Sprint(x.paths[at.file], ":", at.line), text}, key
}

func (x *excerpt) finish() (*Logs, error) {
	const years = 70
	if x.last-x.first > years*int64(365*24*time.Hour) {
		return nil, fmt.Errorf("the times are more than %d years apart", years)
	}
	logs := &Logs{History: &history.History{Header: x.header()}, Lines: map[Cited]Line{}}
	holds := slices.Concat(x.apart, x.lonely)
	for _, c := range x.firstOf(x.earliest[overlap]) {
		holds = append(holds, c.first, c.second)
	}
	slices.SortFunc(holds, func(a, b hold) int {
		return cmp.Or(cmp.Compare(x.marks[a.from].t, x.marks[b.from].t), cmp.Compare(a.from, b.from))
	})
	holds = slices.Compact(holds)
	h := logs.History
	x.addRemarks(h, len(holds))
	x.addHolds(h, holds)
	for _, c := range x.firstOf(x.earliest[overlap]) {
		for _, i := range []int32{c.first.from, c.first.to, c.second.from, c.second.to} {
			line, key := x.lineOf(i)
			logs.Lines[Cited{x.since(x.marks[i]), x.nodes[x.marks[i].node].name, key}] = line
		}
	}
	slices.SortStableFunc(h.Events, func(a, b history.Event) int { return cmp.Compare(a.T, b.T) })
	h.Events = append(h.Events, history.Event{T: time.Duration(x.last - x.first), Kind: history.End})
	return logs, x.err
}

func (x *excerpt) header() history.Header {
	h := history.Header{
		Exclusion: history.Strict, Patience: time.Second, Promise: x.Promise, Checks: []string{"exclusion", "observation"},
		System:   &history.System{ServesLock: true, Observed: true},
		NotTried: []string{"starvation, waits and outages (logs show no requests)", "any fault that the system did not meet while it wrote them"},
	}
	for b, n := range x.nodes {
		h.Nodes = append(h.Nodes, n.name)
		for a := range b {
			h.Edges = append(h.Edges, history.Edge{history.Node(a), history.Node(b)})
		}
	}
	return h
}

func (x *excerpt) addHolds(h *history.History, holds []hold) {
	keys := map[uint64]history.Key{}
	for _, held := range holds {
		begin, end := x.marks[held.from], x.marks[held.to]
		if x.Patterns.Begins.has("key") && keys[begin.key] == 0 {
			_, name := x.lineOf(held.from)
			h.Keys = append(h.Keys, name)
			keys[begin.key] = history.Key(len(h.Keys))
		}
		add := func(kind history.Kind, m mark) {
			h.Events = append(h.Events, history.Event{T: x.since(m), Kind: kind, Node: history.Node(m.node)}.WithKey(keys[m.key]))
		}
		add(history.Hungry, begin)
		add(history.Eat, begin)
		add(history.Exit, end)
	}
}

func (x *excerpt) addRemarks(h *history.History, kept int) {
	remark := func(heading, format string, args ...any) {
		h.Events = append(h.Events, h.Annotate(history.Event{Kind: history.Remark}, history.Note{Kind: heading, Cause: fmt.Sprintf(format, args...)}))
	}
	remark("lines", "%d in %s, of which %d acquire and %d release", x.lines, names.Count(len(x.paths), "file"), x.matched[Begins], x.matched[Ends])
	remark("holds", "%d whole ones, by %s, of %s; %s", x.total, names.Count(len(x.nodes), "node"), names.Count(x.keys, "lock"), names.Count(x.counts[overlap], "overlap"))
	if kept < x.total {
		remark("kept", "every hold was judged, but the history and the counts in its checks have only %d", kept)
	}
	remark("start", "times count from %s%s", time.Unix(0, x.first).UTC().Format(time.RFC3339Nano), x.calendar.assumed())
	coarsest := slices.MaxFunc(x.nodes, func(a, b *node) int { return cmp.Compare(a.step, b.step) }).step
	if x.ClockError == 0 {
		remark("clocks", "taken to agree, as no --clock-error was given; an overlap of under %s could have been missed", names.Short(coarsest))
	} else {
		remark("clocks", "an overlap of under %s could have been missed", names.Short(x.ClockError+coarsest))
	}
	for kind := closeOverlap; kind <= noAcquire; kind++ {
		if x.counts[kind] > 0 {
			c := x.firstOf(x.earliest[kind])[0]
			e := history.Event{T: x.since(x.marks[c.second.from]), Kind: history.Remark, Flags: history.Failed}
			h.Events = append(h.Events, h.Annotate(e, history.Note{Kind: "doubt", Cause: x.describe(c)}))
		}
	}
}

// assumed says what was added to the logs' times.
func (c *calendar) assumed() (text string) {
	if c.zoneless && c.zone == nil {
		text += "; the times have no zone, so all were read as UTC"
	}
	if c.bare && c.year == 0 {
		text += "; they have no year, so that comes from the file's date"
	}
	return text
}

// describe says why a clash leaves a doubt, and quotes its lines.
func (x *excerpt) describe(c clash) string {
	first, second := x.marks[c.first.to], x.marks[c.second.from]
	one, other := x.nodes[first.node].name, x.nodes[second.node].name
	var text string
	switch c.kind {
	case closeOverlap:
		text = fmt.Sprintf("%.64q and %.64q seem to overlap for %s, but their times may differ by %s",
			one, other, names.Short(time.Duration(min(first.t, x.marks[c.second.to].t)-second.t)), names.Short(x.toleranceOf(first.node, second.node)))
	case noRelease:
		text = fmt.Sprintf("%.64q logged no release of a hold, and %.64q had the lock later; the first may have crashed, its log may end there, or both held it", one, other)
	default:
		text = fmt.Sprintf("%.64q released a lock with no acquire in the logs, and %.64q had it before that; the first's log may begin late, or both held it", one, other)
	}
	for _, i := range []int32{min(c.first.to, c.second.from), max(c.first.to, c.second.from)} {
		line, _ := x.lineOf(i)
		text += fmt.Sprintf("\n%s: %s", line.Place, line.Text)
	}
	return text
}
