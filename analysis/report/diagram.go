package report

import (
	"html"
	"math"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/explain"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/page"
)

const (
	lineHeight, rowGap = 15.0, 6.0
	phoneWidth         = 350.0
)

// shape is how much room a diagram gives to each node's line and to the words.
type shape struct{ column, words float64 }

var (
	onADesk  = shape{column: 64, words: 300}
	onAPhone = shape{column: 30, words: 130}
)

// diagram is a message sequence chart: a line for each node, time going down, and a row for each event.
// A row's words stand to the right of all lines, where no arrow and no other words can cross them.
type diagram struct {
	*page.SVG
	explain.Sequence
	shape
	// heads names the lines. The last may be that of something which has no events of its own.
	heads []string
	// byLock is true if no message was recorded, so that the arrows are the calls to the lock.
	byLock bool

	left, top, wordsLeft, width, height float64
	y                                   map[int]float64 // of each row's first line, by its Index
	lines                               map[int][]string
}

var fatePens = map[explain.Fate]page.Pen{
	"":           {Colour: page.Grey, Width: 1.2},
	explain.Held: {Colour: page.Purple, Dashes: "6 3", Width: 1.8},
	explain.Late: {Colour: page.Purple, Dashes: "2 3", Width: 1.8},
	explain.Lost: {Colour: page.Vermilion, Width: 1.8},
}

// diagram draws the sequence of a failure that the gist sums up.
func (s *builder) diagram(q explain.Sequence, in shape, name, gist string) *page.Figure {
	d := &diagram{SVG: &page.SVG{}, Sequence: q, shape: in, y: map[int]float64{}, lines: map[int][]string{}}
	d.heads = lists.Map(q.Nodes, func(n history.Node) string { return page.Display(q.Run.History.Nodes[n], page.LongestName) })
	about := "Time goes down, not to scale. The steps of the explanation are in heavier type."
	switch {
	case slices.ContainsFunc(d.Rows, func(r explain.Row) bool { return r.Kind == history.ServiceCall || r.Kind == history.ServiceReply }):
		d.heads = append(d.heads, "services")
	case !s.run.Has(history.Send, history.SendRequest) && s.Results.Meals > 0:
		d.heads, d.byLock = append(d.heads, "lock"), true
		about += " The history has none of this lock's own messages, so the arrows are calls, at the times that the nodes saw."
	case s.History.Suspicions:
		about += " Heartbeats are not recorded."
	}
	d.layOut()
	d.Printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g" width="%[1]g" height="%[2]g" role="img" aria-label="%s" font-family="system-ui,sans-serif" font-size="12">`,
		d.width, d.height, html.EscapeString("Message diagram. "+gist))
	d.Printf(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	d.drawRows()
	d.drawColumns()
	d.drawArrows()
	d.drawLegend()
	return new(d.Figure(name, about))
}

func (d *diagram) layOut() {
	d.left, d.top = math.Ceil(page.TextWidth(explain.Clock(d.Rows[len(d.Rows)-1].T)))+28, 92
	if d.slanted() {
		d.top += math.Ceil(0.65 * slices.Max(lists.Map(d.heads, func(name string) float64 { return page.TextWidth(shortHead(name)) })))
	}
	d.wordsLeft = d.x(history.Nobody) + 18
	d.width = max(d.wordsLeft+d.words, phoneWidth)
	y := d.top
	for _, row := range d.Rows {
		if row.Skipped > 0 {
			y += lineHeight + rowGap
		}
		d.y[row.Index], d.lines[row.Index] = y, page.Wrap(page.Display(row.Text, page.LongestCell), d.width-d.wordsLeft-6)
		y += d.heightOf(row)
	}
	d.height = y
}

func (d *diagram) heightOf(row explain.Row) float64 {
	return lineHeight*float64(len(d.lines[row.Index])) + rowGap
}

func shortHead(name string) string { return page.Abridge(name, 16) }

// slanted reports whether the names are too long to stand side by side.
func (d *diagram) slanted() bool {
	return slices.ContainsFunc(d.heads, func(name string) bool { return page.TextWidth(name) > d.column })
}

// x places the line of a node. Any other end of a message is in the last column.
func (d *diagram) x(n history.Node) float64 {
	column := slices.Index(d.Nodes, n)
	if column < 0 {
		column = len(d.heads) - 1
	}
	return d.left + d.column*float64(column)
}

// inCycle reports whether a row lies in the first turn of the cycle in which a counterexample ends.
func (d *diagram) inCycle(row explain.Row) bool {
	c := d.Run.History.Cycle
	return c.From <= row.T && row.T < c.From+c.Length
}

// drawRows writes the times and the words, and marks the rows of faults, of the failure and of a cycle.
func (d *diagram) drawRows() {
	for i, row := range d.Rows {
		y, colour := d.y[row.Index], page.Grey
		top := y - (lineHeight+rowGap)/2
		if row.Fault != nil || row.Kind == history.Crash || row.Kind == history.Restart {
			d.Rect(0, top+1, d.width, d.heightOf(row)-2, page.Shade)
		}
		if d.inCycle(row) {
			d.Rect(0, top, 4, d.heightOf(row), page.Purple)
		}
		if row.Skipped > 0 {
			d.Text(d.wordsLeft, y-lineHeight-rowGap+4, "start", page.Grey, "⋮ "+page.Number(row.Skipped)+" more")
		}
		if row.Breach {
			colour = page.Vermilion
		} else if row.Cited {
			colour = page.Ink
		}
		if i == 0 || row.Skipped > 0 || row.T != d.Rows[i-1].T || row.Breach {
			d.Text(d.left-16, y+4, "end", colour, explain.Clock(row.T))
		}
		// A stroke makes the words heavier, and unlike bold type no wider.
		if row.Cited {
			d.Printf(`<g class="cited" stroke="%s" stroke-width="0.4">`, colour)
		} else {
			d.Printf(`<g>`)
		}
		for n, line := range d.lines[row.Index] {
			d.Text(d.wordsLeft, y+4+lineHeight*float64(n), "start", colour, line)
		}
		d.Printf(`</g>`)
	}
}

// drawColumns draws each node's line, thick while it waits, holds or is down.
func (d *diagram) drawColumns() {
	for column, name := range d.heads {
		x, y, anchor, turn := d.left+d.column*float64(column), d.top-24, "middle", 0
		if d.slanted() {
			anchor, turn = "start", -40
		}
		d.Printf(`<g transform="rotate(%d %g %g)">`, turn, x, y)
		d.Tip(name, func() { d.Text(x, y, anchor, page.Ink, shortHead(name)) })
		d.Printf(`</g>`)
		d.Line(page.Pen{Colour: page.Grey, Width: 0.8}, page.Pt(x, d.top-16), page.Pt(x, d.height-6))
	}
	for column, n := range d.Nodes {
		d.state(d.Rows[0].Before[column], d.x(n), d.top-16, 16)
		for i, row := range d.Rows {
			from, to := d.y[row.Index], d.height-6
			if i+1 < len(d.Rows) {
				next := d.Rows[i+1]
				to = d.y[next.Index]
				if !next.Steady[column] {
					d.state(row.States[column], d.x(n), from, lineHeight/2)
					d.state(next.Before[column], d.x(n), to-lineHeight/2, lineHeight/2)
					continue
				}
			}
			d.state(row.States[column], d.x(n), from, to-from)
		}
	}
}

func (d *diagram) state(state explain.State, x, y, height float64) {
	switch state {
	case explain.Waiting:
		d.Rect(x-2, y, 4, height, page.Amber)
	case explain.Holding:
		d.Rect(x-5, y, 10, height, page.Blue)
	case explain.Down:
		d.Line(page.Pen{Colour: page.Ink, Dashes: "2 2", Width: 8}, page.Pt(x, y), page.Pt(x, y+height))
	}
}

func (d *diagram) drawArrows() {
	for _, row := range d.Rows {
		if !row.Kind.HasNode() || !slices.Contains(d.Nodes, row.Node) {
			continue
		}
		y := d.y[row.Index]
		switch m := row.Message; {
		case m != nil && row.Index == m.SentIndex && m.Arrived:
			d.arrow(fatePens[m.Fate], page.Pt(d.x(m.From), y), page.Pt(d.x(m.To), d.y[m.ReceivedIndex]))
		case m != nil && row.Index == m.SentIndex:
			from := page.Pt(d.x(m.From), y)
			end := page.Pt(from.X+(d.x(m.To)-from.X)*0.75, y+lineHeight*0.6)
			d.Line(fatePens[m.Fate], from, end)
			if m.Fate == explain.Lost {
				d.cross(end)
			}
		case d.byLock && (row.Kind == history.Hungry || row.Kind == history.Exit):
			d.arrow(fatePens[""], page.Pt(d.x(row.Node), y), page.Pt(d.x(history.Nobody), y))
		case d.byLock && row.Kind == history.Eat:
			d.arrow(fatePens[""], page.Pt(d.x(history.Nobody), y), page.Pt(d.x(row.Node), y))
		}
		d.Circle(page.Pt(d.x(row.Node), y), 2.5, "#fff", page.Ink)
	}
}

// arrow stops short of its end, so that the bar of a hold does not cover its head.
func (d *diagram) arrow(p page.Pen, from, to page.Point) {
	angle := math.Atan2(to.Y-from.Y, to.X-from.X)
	back := func(at page.Point, by, turn float64) page.Point {
		return page.Pt(at.X-by*math.Cos(angle+turn), at.Y-by*math.Sin(angle+turn))
	}
	tip := back(to, 5, 0)
	d.Line(p, from, tip)
	d.Line(page.Pen{Colour: p.Colour, Width: p.Width}, back(tip, 7, 0.45), tip, back(tip, 7, -0.45))
}

func (d *diagram) cross(at page.Point) {
	for _, dy := range []float64{-4, 4} {
		d.Line(fatePens[explain.Lost], page.Pt(at.X-4, at.Y-dy), page.Pt(at.X+4, at.Y+dy))
	}
}

func (d *diagram) drawLegend() {
	d.Printf(`<g font-size="14" font-weight="600">`)
	d.Text(12, 22, "start", page.Ink, "Events around the failure")
	d.Printf(`</g>`)
	words := d.Run.Words()
	for state, name := range []string{explain.Waiting: words.Waiting, explain.Holding: words.Holding, explain.Down: "down"} {
		if name != "" && slices.ContainsFunc(d.Rows, func(r explain.Row) bool { return slices.Contains(r.States, explain.State(state)) }) {
			d.Key(name, func(at page.Point) { d.state(explain.State(state), at.X, at.Y-7, 14) })
		}
	}
	if slices.ContainsFunc(d.Rows, d.inCycle) {
		d.Key("cycle", func(at page.Point) { d.Rect(at.X-2, at.Y-7, 4, 14, page.Purple) })
	}
}
