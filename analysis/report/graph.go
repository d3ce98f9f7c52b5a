package report

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

// mostVertices is as many as can be labelled in one picture.
const mostVertices = 30

var (
	edgePen        = pen{"#aab3be", "none", 1}
	explainedPen   = pen{purple, "4 3", 2}
	unexplainedPen = pen{vermilion, "none", 3.5}
)

func (s *builder) graphChart() figure {
	nodes := s.neighbourhood()
	var links [][2]int // by place in nodes
	for _, e := range s.History.Edges {
		if a, b := slices.Index(nodes, e[0]), slices.Index(nodes, e[1]); a >= 0 && b >= 0 && !slices.Contains(links, [2]int{b, a}) {
			links = lists.AppendNew(links, [2]int{a, b})
		}
	}
	pic, at := newSVG("Conflict graph"), fit(layout(len(nodes), links))
	legend := map[string]func(point){}
	explained, unexplained := edgesOf(s.explained), edgesOf(s.unexplained)
	for _, link := range links {
		with, name := edgePen, ""
		if e := sorted(history.Edge{nodes[link[0]], nodes[link[1]]}); unexplained[e] {
			with, name = unexplainedPen, "unexplained overlap"
		} else if explained[e] {
			with, name = explainedPen, "explained"
		}
		pic.line(with, at[link[0]], at[link[1]])
		legend[name] = pic.stroke(with)
	}
	for i, n := range nodes {
		name, draw := s.vertex(pic, n)
		legend[name] = draw
		pic.tip(s.name(n), func() { draw(at[i]) })
		pic.vertexLabel(at[i], abridge(s.name(n), 10), len(nodes))
	}
	delete(legend, "")
	for _, name := range slices.Sorted(maps.Keys(legend)) {
		pic.key(name, legend[name])
	}
	about := "Two nodes that an edge joins are neighbours."
	if len(nodes) < len(s.History.Nodes) {
		about += fmt.Sprintf(" These are %d of %s nodes, around %s.", len(nodes), number(len(s.History.Nodes)), s.name(s.byInterest()[0]))
	}
	return pic.figure("graph", about)
}

func sorted(e history.Edge) history.Edge { return history.Edge{min(e[0], e[1]), max(e[0], e[1])} }

func edgesOf(overlaps []analysis.Overlap) map[history.Edge]bool {
	edges := map[history.Edge]bool{}
	for _, o := range overlaps {
		edges[sorted(o.Nodes)] = true
	}
	return edges
}

// vertex says what became of a node, and how to draw that.
func (s *builder) vertex(pic *svg, n history.Node) (string, func(point)) {
	switch {
	case slices.Contains(s.Results.Starved, s.History.Nodes[n]):
		return "starved", func(at point) {
			pic.printf(`<path d="M%.1f %.1fl8 8l-8 8l-8 -8z" fill="%s" stroke="%s"/>`, at.x, at.y-8, amber, ink)
		}
	case len(s.timeline.Lanes[n].Down) > 0:
		return "crashed", func(at point) { pic.rect(at.x-6, at.y-6, 12, 12, ink) }
	}
	return "", func(at point) { pic.circle(at, 5.5, "#fff", blue) }
}

// vertexLabel writes on the side away from the middle, where there are the fewest edges.
func (s *svg) vertexLabel(at point, name string, vertices int) {
	size := 12
	if vertices > 12 {
		size = 10
	}
	away := math.Atan2(at.y-graphMiddle.y, at.x-graphMiddle.x)
	anchor := "middle"
	if dx := math.Cos(away); dx > 0.4 {
		anchor = "start"
	} else if dx < -0.4 {
		anchor = "end"
	}
	s.printf(`<g font-size="%d" stroke="#fff" stroke-width="3" paint-order="stroke">`, size)
	s.text(at.x+12*math.Cos(away), at.y+4+15*math.Sin(away), anchor, ink, name)
	s.printf(`</g>`)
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
