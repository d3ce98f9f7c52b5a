package report

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/page"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
)

// mostVertices is as many as can be labelled in one picture.
const mostVertices = 30

var (
	edgePen        = page.Pen{Colour: "#aab3be", Width: 1}
	explainedPen   = page.Pen{Colour: page.Purple, Dashes: "4 3", Width: 2}
	unexplainedPen = page.Pen{Colour: page.Vermilion, Width: 3.5}
)

func (s *builder) graphChart() page.Figure {
	nodes := s.neighbourhood()
	var links [][2]int // by place in nodes
	for _, e := range s.History.Edges {
		if a, b := slices.Index(nodes, e[0]), slices.Index(nodes, e[1]); a >= 0 && b >= 0 && !slices.Contains(links, [2]int{b, a}) {
			links = lists.AppendNew(links, [2]int{a, b})
		}
	}
	pic, at := page.NewSVG("Conflict graph"), fit(layout(len(nodes), links))
	legend := map[string]func(page.Point){}
	explained, unexplained := edgesOf(s.explained), edgesOf(s.unexplained)
	for _, link := range links {
		with, name := edgePen, ""
		if e := sorted(history.Edge{nodes[link[0]], nodes[link[1]]}); unexplained[e] {
			with, name = unexplainedPen, "unexplained overlap"
		} else if explained[e] {
			with, name = explainedPen, "explained"
		}
		pic.Line(with, at[link[0]], at[link[1]])
		legend[name] = pic.Stroke(with)
	}
	taken := lists.Map(at, func(p page.Point) box { return box{p.X - 6, p.X + 6, p.Y} })
	for i, n := range nodes {
		name, draw := s.vertex(pic, n)
		legend[name] = draw
		pic.Tip(s.name(n), func() { draw(at[i]) })
		taken = vertexLabel(pic, at[i], page.Abridge(s.name(n), 10), taken)
	}
	delete(legend, "")
	for _, name := range slices.Sorted(maps.Keys(legend)) {
		pic.Key(name, legend[name])
	}
	about := "Two nodes that an edge joins are neighbours."
	if len(nodes) < len(s.History.Nodes) {
		about += fmt.Sprintf(" These are %d of %s nodes, around %s.", len(nodes), page.Number(len(s.History.Nodes)), s.name(s.byInterest()[0]))
	}
	return pic.Figure("graph", about)
}

func sorted(e history.Edge) history.Edge { return history.Edge{min(e[0], e[1]), max(e[0], e[1])} }

func edgesOf(overlaps []timeline.Overlap) map[history.Edge]bool {
	edges := map[history.Edge]bool{}
	for _, o := range overlaps {
		edges[sorted(o.Nodes)] = true
	}
	return edges
}

// vertex says what became of a node, and how to draw that.
func (s *builder) vertex(pic *page.SVG, n history.Node) (string, func(page.Point)) {
	switch {
	case slices.Contains(s.Results.Starved, s.History.Nodes[n]):
		return "starved", func(at page.Point) {
			pic.Printf(`<path d="M%.1f %.1fl8 8l-8 8l-8 -8z" fill="%s" stroke="%s"/>`, at.X, at.Y-8, page.Amber, page.Ink)
		}
	case len(s.timeline.Lanes[n].Down) > 0:
		return "crashed", func(at page.Point) { pic.Rect(at.X-6, at.Y-6, 12, 12, page.Ink) }
	}
	return "", func(at page.Point) { pic.Circle(at, 5.5, "#fff", page.Blue) }
}

// box is the room that a vertex or a label takes, around the height y.
type box struct{ left, right, y float64 }

func (a box) meets(b box) bool { return a.left < b.right && b.left < a.right && math.Abs(a.y-b.y) < 12 }

// vertexLabel writes on the side away from the middle, where there are the fewest edges, or else on the nearest side that is
// free. It returns what is taken then. A vertex with no free side has only its tip.
func vertexLabel(s *page.SVG, at page.Point, name string, taken []box) []box {
	away, half := math.Atan2(at.Y-graphMiddle.Y, at.X-graphMiddle.X), page.TextWidth(name)/2
	for _, eighths := range []float64{0, 1, -1, 2, -2, 3, -3, 4} {
		sin, cos := math.Sincos(away + eighths*math.Pi/4)
		x := at.X + 10*cos + half*max(-1, min(2*cos, 1))
		label := box{x - half, x + half, at.Y + 15*sin}
		if label.left < 0 || label.right > page.Width || slices.ContainsFunc(taken, label.meets) {
			continue
		}
		s.Printf(`<g stroke="#fff" stroke-width="3" paint-order="stroke">`)
		s.Text(x, label.y+4, "middle", page.Ink, name)
		s.Printf(`</g>`)
		return append(taken, label)
	}
	return taken
}

// neighbourhood is every node of a small graph, and otherwise those nearest to the first failure or incident.
func (s *builder) neighbourhood() (nodes []history.Node) {
	if len(s.History.Nodes) <= mostVertices {
		return s.shown
	}
	nodes = s.byInterest()[:1:1]
	if len(s.findings) > 0 && len(s.findings[0].nodes) > 0 {
		nodes = slices.Clone(s.findings[0].nodes)
	}
	for i := 0; i < len(nodes); i++ {
		for _, e := range s.History.Edges {
			if end := slices.Index(e[:], nodes[i]); end >= 0 && len(nodes) < mostVertices && !slices.Contains(nodes, e[1-end]) {
				nodes = append(nodes, e[1-end])
			}
		}
	}
	slices.Sort(nodes)
	return nodes
}

var graphMiddle = page.Pt(page.Width/2, 174)

// layout starts from a circle. A sparse graph then moves until distances on the
// page match those in the graph: the stress majorization of Gansner, Koren and North.
func layout(vertices int, links [][2]int) []page.Point {
	const rounds = 60
	at := make([]page.Point, vertices)
	for i := range at {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(vertices))
		at[i] = page.Pt(sin, -cos)
	}
	degrees := make([]int, vertices)
	for _, link := range links {
		degrees[link[0]]++
		degrees[link[1]]++
	}
	// A path would end as one straight line, with no room for its labels.
	if len(links) >= 2*vertices || slices.Max(degrees) <= 2 {
		return at
	}
	hops := distances(vertices, links)
	for range rounds {
		for i := range at {
			at[i] = relaxed(at, i, hops[i])
		}
	}
	return at
}

// relaxed is the weighted mean of where each other vertex would have vertex i.
func relaxed(at []page.Point, i int, hops []float64) page.Point {
	var sum page.Point
	var weights float64
	for j, other := range at {
		if j == i {
			continue
		}
		dx, dy := at[i].X-other.X, at[i].Y-other.Y
		stretch, weight := hops[j]/max(math.Hypot(dx, dy), 1e-6), 1/(hops[j]*hops[j])
		sum.X, sum.Y = sum.X+weight*(other.X+dx*stretch), sum.Y+weight*(other.Y+dy*stretch)
		weights += weight
	}
	return page.Pt(sum.X/weights, sum.Y/weights)
}

// distances counts hops up to a limit, which also keeps separate parts of a graph close.
func distances(vertices int, links [][2]int) [][]float64 {
	hops := make([][]float64, vertices)
	for i := range hops {
		hops[i] = slices.Repeat([]float64{2 * math.Sqrt(float64(vertices))}, vertices)
		hops[i][i] = 0
	}
	for _, link := range links {
		hops[link[0]][link[1]], hops[link[1]][link[0]] = 1, 1
	}
	for via := range hops {
		for i := range hops {
			for j := range hops {
				hops[i][j] = min(hops[i][j], hops[i][via]+hops[via][j])
			}
		}
	}
	return hops
}

// fit scales a layout to the picture, wider than it is high if it has many vertices.
func fit(at []page.Point) []page.Point {
	size := page.Pt(220, 190)
	if len(at) > 10 {
		size.X = 380
	}
	xs, ys := lists.Map(at, func(p page.Point) float64 { return p.X }), lists.Map(at, func(p page.Point) float64 { return p.Y })
	centred := func(v float64, all []float64) float64 {
		low, high := slices.Min(all), slices.Max(all)
		return (v - (low+high)/2) / max(high-low, 1)
	}
	return lists.Map(at, func(p page.Point) page.Point {
		return page.Pt(graphMiddle.X+size.X*centred(p.X, xs), graphMiddle.Y+size.Y*centred(p.Y, ys))
	})
}
