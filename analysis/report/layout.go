package report

import (
	"math"
	"slices"

	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

var graphMiddle = point{chartWidth / 2, 174}

// layout starts from a circle. A sparse graph then moves until distances on the
// page match those in the graph: the stress majorization of Gansner, Koren and North.
func layout(vertices int, links [][2]int) []point {
	const rounds = 60
	at := make([]point, vertices)
	for i := range at {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(vertices))
		at[i] = point{sin, -cos}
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
func relaxed(at []point, i int, hops []float64) point {
	var sum point
	var weights float64
	for j, other := range at {
		if j == i {
			continue
		}
		dx, dy := at[i].x-other.x, at[i].y-other.y
		stretch, weight := hops[j]/max(math.Hypot(dx, dy), 1e-6), 1/(hops[j]*hops[j])
		sum.x, sum.y = sum.x+weight*(other.x+dx*stretch), sum.y+weight*(other.y+dy*stretch)
		weights += weight
	}
	return point{sum.x / weights, sum.y / weights}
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
func fit(at []point) []point {
	size := point{220, 190}
	if len(at) > 10 {
		size.x = 380
	}
	xs, ys := lists.Map(at, func(p point) float64 { return p.x }), lists.Map(at, func(p point) float64 { return p.y })
	centred := func(v float64, all []float64) float64 {
		low, high := slices.Min(all), slices.Max(all)
		return (v - (low+high)/2) / max(high-low, 1)
	}
	return lists.Map(at, func(p point) point {
		return point{graphMiddle.x + size.x*centred(p.x, xs), graphMiddle.y + size.y*centred(p.y, ys)}
	})
}
