package history

import (
	"fmt"
	"io"
	"slices"
	"sort"
	"time"
)

// Merge joins the files that the processes of a live run wrote into one
// history. The harness's part begins with the header; the others hold events
// only. A last line that is cut off is dropped, and so is whatever comes after
// End or Interrupted.
//
// The harness stamps a crash just before it sends the signal, so the victim may
// still record something. Merge moves such a crash to just after the victim's
// last event.
func Merge(harness io.Reader, nodes []io.Reader) (*History, error) {
	in := reader{sources: append([]io.Reader{harness}, nodes...)}
	if err := in.readPart(harness, "the harness's events, "); err != nil {
		return nil, err
	}
	stop := in.cutAtFinal()
	own := len(in.h.Events)
	for i, part := range nodes {
		from := len(in.h.Events)
		if err := in.readPart(part, fmt.Sprintf("node file %d of %d, ", i+1, len(nodes))); err != nil {
			return nil, err
		}
		if n := slices.IndexFunc(in.h.Events[from:], func(e Event) bool { return e.T > stop }); n >= 0 {
			in.truncate(from + n)
		}
	}
	in.delayCrashes(own)
	return in.finish()
}

func (in *reader) truncate(n int) { in.h.Events, in.lines = in.h.Events[:n], in.lines[:n] }

// cutAtFinal drops the events after the final one, and returns its time.
func (in *reader) cutAtFinal() time.Duration {
	sort.Sort(byTime{in.h.Events, in.lines})
	i := slices.IndexFunc(in.h.Events, func(e Event) bool { return e.Kind.final() })
	if i < 0 {
		return maxTime
	}
	in.truncate(i + 1)
	in.lines[i] |= late
	return in.h.Events[i].T
}

// delayCrashes moves each crash among the harness's own events past what its victim still recorded.
func (in *reader) delayCrashes(own int) {
	type outage struct {
		crash   int
		restart time.Duration
	}
	events := in.h.Events
	outages := make([][]outage, len(in.h.Nodes))
	for i, e := range events[:own] {
		if e.Kind == Crash {
			outages[e.Node] = append(outages[e.Node], outage{i, maxTime + 1})
		} else if e.Kind == Restart && len(outages[e.Node]) > 0 {
			outages[e.Node][len(outages[e.Node])-1].restart = e.T
		}
	}
	for _, e := range events[own:] {
		if !e.Kind.HasNode() {
			continue
		}
		list := outages[e.Node]
		next := sort.Search(len(list), func(i int) bool { return list[i].restart > e.T })
		if next < len(list) && events[list[next].crash].T <= e.T {
			events[list[next].crash].T = e.T
			in.lines[list[next].crash] |= late
		}
	}
}
