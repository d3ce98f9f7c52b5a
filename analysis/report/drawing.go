package report

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/explain"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/page"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
)

// Each list of a drawing has a bound, and the meals get the bytes that are left.
const (
	drawingBudget = 4_000_000
	mostBands     = 10_000
	mostWindows   = 500
	excuseBudget  = 200_000 // bytes
	holderBudget  = 100_000 // bytes, for each sort of overlap
)

// drawing is what the page's script draws the timeline from; assets/model.js
// reads it. Times are nanoseconds.
type drawing struct {
	End       time.Duration `json:"end"`
	Converged time.Duration `json:"converged"`
	Names     []string      `json:"names"`
	// Keys are those that the filter offers. Meals, bands and marks refer to them from 1, and to any other by 0.
	Keys []string `json:"keys"`

	Findings []window `json:"findings"`
	Faults   []window `json:"faults"`
	Stopped  []window `json:"stopped"` // the machine stood still
	Busy     []window `json:"busy"`
	Cycle    []window `json:"cycle"` // its turns
	Marks    []mark   `json:"marks"`
	Starved  []*place `json:"starved"` // the wait of each starved node, with its chain

	Unserved    packed `json:"unserved"` // waits that ended in no meal
	Outages     packed `json:"outages"`
	Suspicions  packed `json:"suspicions"`
	Mistakes    packed `json:"mistakes"`
	Explained   packed `json:"explained"`
	Unexplained packed `json:"unexplained"`
	// Excuses say why overlaps are allowed. ExcuseOf counts from 1 which one each of Explained has, and is 0 where there was no room.
	Excuses  []string `json:"excuses"`
	ExcuseOf packed   `json:"excuseOf"`
	// Permits is 0 unless the lock is a semaphore. The two lists then have, for each of the first overlaps, the number of its holders,
	// and for each of those its lane and how long it stayed.
	Permits            int    `json:"permits"`
	ExplainedHolders   packed `json:"explainedHolders"`
	UnexplainedHolders packed `json:"unexplainedHolders"`

	// Readers are the meals in shared mode. Eating, Hungry and Thinking name a lane's states, in the words of the lock's promise.
	Readers  packed `json:"readers"`
	Eating   string `json:"eating"`
	Hungry   string `json:"hungry"`
	Thinking string `json:"thinking"`

	// Activity says what a node does during one of Activities.
	Activities packed `json:"activities"`
	Activity   string `json:"activity"`

	// Beyond has the key "explained" or "unexplained" if there are too many such overlaps to draw. It says where the drawn ones stop.
	Beyond map[string]time.Duration `json:"beyond"`

	Meals *meals `json:"meals"` // nil if nobody was ever hungry
}

// window is a labelled stretch of the run.
type window struct {
	*place
	Label  string          `json:"label"`
	Detail string          `json:"detail"`
	Status analysis.Status `json:"status,omitempty"`
	// Sides are the lanes of the two groups that a partition kept apart.
	Sides [][]int `json:"sides,omitempty"`
}

// band is a stretch on a node's lane, which may concern a peer.
type band struct {
	analysis.Span
	node, peer history.Node
	key        history.Key
}

// packed is a row of varints, which take a third of the room of JSON's numbers.
type packed []byte

func (p *packed) add(numbers ...int64) {
	for _, n := range numbers {
		*p = binary.AppendUvarint(*p, uint64(n))
	}
}

// encode is for this package's own types, none of which can fail. Its output is safe inside a script element.
func encode[T string | []mark | *place | *drawing](v T) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func (s *builder) drawing() *drawing {
	t := s.timeline
	d := &drawing{End: t.End, Converged: t.Converged, Names: lists.Map(s.shown, s.name), Keys: s.chooseKeys()}
	s.drawOverlaps(d)
	s.drawWindows(d)
	s.drawLanes(d)
	s.drawActivities(d)
	s.drawPromise(d)
	d.Marks = s.marks()
	if s.Results.Meals+s.Results.Wait.Count > 0 {
		const base64Share = 0.75
		d.Meals = s.meals(int(float64(drawingBudget-len(encode(d))) * base64Share))
	}
	return d
}

func (s *builder) drawOverlaps(d *drawing) {
	toBand := func(o timeline.Overlap) band {
		return band{o.Span, o.Nodes[0], o.Nodes[1], s.run.MealAt(o.Nodes[1], o.Meals[1].From).Key}
	}
	counts := s.timeline.OverlapCounts
	d.Unexplained = s.pack(lists.Map(s.unexplained, toBand))
	s.omit(len(s.unexplained), counts.Unexplained, "unexplained overlaps are drawn: the earliest")
	explained := thin(s.explained, mostBands, func(o timeline.Overlap) bool { return s.cited(o.Nodes[0], o.Span) })
	s.omit(len(explained), counts.Total-counts.Unexplained, "explained overlaps are drawn")
	explained = slices.SortedStableFunc(slices.Values(explained), func(a, b timeline.Overlap) int { return cmp.Compare(a.From, b.From) })
	d.Explained = s.pack(lists.Map(explained, toBand))
	s.drawExcuses(d, explained)
	if s.run.Promise.HasPermits {
		d.Permits = s.History.Promise.Permits
		d.UnexplainedHolders, d.ExplainedHolders = s.packHolders(s.unexplained, "unexplained"), s.packHolders(explained, "explained")
	}
	d.Beyond = map[string]time.Duration{}
	if held := len(s.unexplained); held < counts.Unexplained {
		d.Beyond["unexplained"] = s.unexplained[held-1].From
	}
	if held := len(s.explained); held < counts.Total-counts.Unexplained {
		d.Beyond["explained"] = s.explained[held-1].From
	}
}

func (s *builder) packHolders(overlaps []timeline.Overlap, sort string) (p packed) {
	for i, o := range overlaps {
		if len(p) > holderBudget {
			s.omit(i, len(overlaps), sort+" overlaps on the timeline name all their holders: the earliest")
			break
		}
		holders := s.run.Holders(o)
		p.add(int64(len(holders)))
		for _, n := range holders {
			held := s.run.MealAt(n, o.From).Shared(o.Span)
			p.add(int64(s.lane(n)+1), int64(max(held.Length(), 0)))
		}
	}
	return p
}

func (s *builder) drawExcuses(d *drawing, explained []timeline.Overlap) {
	numbers, size, given := map[string]int64{}, 0, 0
	for _, o := range explained {
		text := page.Display(s.excuse(o), page.LongestReason)
		if numbers[text] == 0 && size < excuseBudget {
			d.Excuses, size = append(d.Excuses, text), size+len(encode(text))
			numbers[text] = int64(len(d.Excuses))
		}
		d.ExcuseOf.add(numbers[text])
		if numbers[text] > 0 {
			given++
		}
	}
	s.omit(given, len(explained), "explained overlaps on the timeline give their reason: the earliest")
}

func (s *builder) drawLanes(d *drawing) {
	t := s.timeline
	d.Starved = lists.Map(s.starvedTable().Rows, func(r row) *place { return r.Place })
	var open, cut, outages []band
	for _, n := range s.shown {
		if w := t.Lanes[n].Waiting; w != nil {
			open = append(open, band{analysis.Span{From: w.Hungry, To: w.To}, n, history.Nobody, w.Key})
		}
		for _, w := range t.Lanes[n].GaveUp {
			cut = append(cut, band{analysis.Span{From: w.Hungry, To: w.To}, n, history.Nobody, w.Key})
		}
		for _, o := range t.Lanes[n].Down {
			outages = append(outages, band{o.Span, n, history.Nobody, 0})
			if o.Cut != nil {
				cut = append(cut, band{analysis.Span{From: o.Cut.Hungry, To: o.From}, n, history.Nobody, o.Cut.Key})
			}
		}
	}
	d.Unserved = s.pack(append(open, s.some(cut, len(cut), "waits that a crash, a deadline or a cancel cut short")...))
	d.Outages = s.pack(s.some(outages, len(outages), "outages"))
	toBand := func(x timeline.Suspicion) band { return band{x.Span, x.Node, x.Peer, 0} }
	d.Suspicions = s.pack(s.some(lists.Map(t.Suspicions, toBand), len(t.Suspicions), "suspicions"))
	d.Mistakes = s.pack(s.some(lists.Map(t.Mistakes, func(m timeline.Mistake) band { return toBand(m.Suspicion) }), len(t.Mistakes), "mistakes"))
}

func (s *builder) drawWindows(d *drawing) {
	d.Findings = lists.Map(s.findings, func(f checkRow) window {
		return window{place: s.place(*f.Span, f.nodes...), Label: f.Name, Detail: f.Reason, Status: f.Status}
	})
	d.Faults, d.Cycle = s.faultWindows(), s.cycleWindows()
	stopped, busy := s.stalls()
	d.Stopped, d.Busy = s.stallWindows(stopped, "the machine stood still"), s.stallWindows(busy, "the machine was busy")
}

// faultWindows has the crashes of nodes too, which a history does not record as faults. One that is for good is an instant.
func (s *builder) faultWindows() []window {
	t := s.timeline
	faults := thin(t.Faults, mostWindows, func(f timeline.Fault) bool { return s.cited(history.Nobody, f.Span) })
	s.omit(len(faults), len(t.Faults), "faults are drawn")
	windows := lists.Map(faults, func(f timeline.Fault) window {
		w := window{place: s.place(f.Span, s.targetNodes(f)...), Label: faultKind(f), Detail: page.Display(explain.DescribeFault(s.run, f), page.LongestDetail)}
		if len(f.Sides) == 2 && len(f.Sides[0])+len(f.Sides[1]) <= mostTargets {
			w.Sides = lists.Map(f.Sides, func(side []string) []int { return s.place(f.Span, s.find(side)...).Lanes })
		}
		return w
	})
	all := lists.Filter(s.crashes(), func(o timeline.Outage) bool { return !o.Terminated }) // that one is a fault from its signal on
	crashes := thin(all, mostWindows, func(o timeline.Outage) bool { return s.cited(history.Nobody, o.Span) })
	s.omit(len(crashes), len(all), "crashes are in the row of faults")
	for _, o := range crashes {
		name := t.ProcessOf(o.Node)
		w := window{place: s.placeOfCrash(o), Label: "crash", Detail: page.Display(name, page.LongestName) + " " + s.crashDescription(o)}
		if !o.Open {
			w.Label, w.Detail = "restart", w.Detail+", and was started again"
		}
		windows = append(windows, w)
	}
	return windows
}

// crashes lists each outage of a process once, however many threads it had.
func (s *builder) crashes() (crashes []timeline.Outage) {
	for _, o := range s.timeline.Outages {
		last := len(crashes) - 1
		if last >= 0 && crashes[last].From == o.From && s.timeline.ProcessOf(crashes[last].Node) == s.timeline.ProcessOf(o.Node) {
			crashes[last].MidMeal = crashes[last].MidMeal || o.MidMeal
		} else {
			crashes = append(crashes, o)
		}
	}
	return crashes
}

func (s *builder) placeOfCrash(o timeline.Outage) *place {
	if o.Open {
		o.To = o.From
	}
	return s.place(o.Span, lists.Head(s.nodes[s.timeline.ProcessOf(o.Node)], mostTargets)...)
}

// mostTargets bounds the nodes that are listed for a fault. One that hit more is drawn across all lanes.
const mostTargets = 32

// targetNodes lists the nodes that a fault hit. A partition into two sides hit both, whichever node it was drawn around.
func (s *builder) targetNodes(f timeline.Fault) []history.Node {
	nodes := s.find(f.Nodes)
	elsewhere := func(link [2]string) bool {
		return !slices.Contains(f.Nodes, link[0]) && !slices.Contains(f.Nodes, link[1])
	}
	if len(nodes) == 0 || f.Sides != nil || f.Partitions() && slices.ContainsFunc(f.Links, elsewhere) {
		nodes = s.find(slices.Concat(f.Sides...))
		for _, link := range f.Links {
			nodes = append(nodes, s.find(link[:])...)
		}
	}
	nodes = slices.Compact(slices.Sorted(slices.Values(nodes)))
	if len(nodes) > mostTargets {
		return nil
	}
	return nodes
}

func faultKind(f timeline.Fault) string {
	return page.Display(cmp.Or(f.Kind, "fault"), page.LongestName)
}

func (s *builder) some(bands []band, all int, what string) []band {
	bands = thin(bands, mostBands, func(b band) bool { return s.cited(b.node, b.Span) })
	s.omit(len(bands), all, what+" are drawn")
	return bands
}

// pack writes, for each band, its start after the one before, its length,
// its two lanes counted from 1, and in a run with keys its key.
func (s *builder) pack(bands []band) packed {
	slices.SortStableFunc(bands, func(a, b band) int { return cmp.Compare(a.From, b.From) })
	p := packed{}
	var last time.Duration
	for _, b := range bands {
		p.add(int64(b.From-last), int64(b.Length()), int64(s.lane(b.node)+1), int64(s.lane(b.peer)+1))
		if s.keys != nil {
			p.add(int64(s.keys[b.key]))
		}
		last = b.From
	}
	return p
}

func (s *builder) lane(n history.Node) int {
	if n == history.Nobody {
		return -1
	}
	return s.lanes[n]
}

// thin keeps at most most items, in order: the first few, which tables point
// to; those that matter, up to half; and an even spread of the rest.
func thin[T any](all []T, most int, matters func(T) bool) []T {
	if len(all) <= most {
		return all
	}
	keep, left := make([]bool, len(all)), most
	for i := 0; i < len(all) && left > most/2; i++ {
		keep[i] = i < min(mostRows, most/4) || matters(all[i])
		if keep[i] {
			left--
		}
	}
	for k := range left {
		keep[(k+1)*(len(all)-1)/left] = true
	}
	var kept []T
	for i, item := range all {
		if keep[i] {
			kept = append(kept, item)
		}
	}
	return kept
}
