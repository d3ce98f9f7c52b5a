package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

// curvePens get thinner one by one, so that curves which coincide all stay in view.
var curvePens = []pen{
	{blue, "none", 3.4}, {amber, "7 3", 2.8}, {"#009e73", "none", 1.6}, {vermilion, "2 3", 2.2}, {purple, "9 3 2 3", 1.6}, {ink, "4 4", 1.1},
}

func (c Comparison) curveCharts(yield func(figure) bool) {
	count := 0
	for _, group := range c.Curves {
		for from := 0; from < len(group.Names); from += len(curvePens) {
			count++
			p := overlay(Curves{group.Title, lists.Head(group.Names[from:], len(curvePens)), lists.Head(group.Waits[from:], len(curvePens))})
			if !yield(p.figure(fmt.Sprint("percentiles-", count), "")) {
				return
			}
		}
	}
}

const legendWidth = 130

// keyAtSide names the nth of curvePens, to the right of the plot.
func (p *plot) keyAtSide(n int, name string) {
	y := p.top + 6 + 20*float64(n)
	p.tip(display(name, longestDetail), func() {
		p.line(curvePens[n], point{p.right + 10, y}, point{p.right + 34, y})
		p.text(p.right+39, y+4, "start", grey, abridge(name, 15))
	})
}

func overlay(c Curves) *plot {
	count, least, most := 0, time.Duration(math.MaxInt64), time.Duration(0)
	for _, h := range c.Waits {
		count, least, most = max(count, h.Count()), min(least, h.Percentile(10)), max(most, h.Summary().Max)
	}
	x, nines := percentileAxis(count)
	if len(x.ticks) > 4 { // the legend leaves no room for p50 beside p90
		x.ticks = x.ticks[1:]
	}
	if len(x.ticks) > 5 { // or for every long label
		x.ticks = slices.DeleteFunc(x.ticks, func(v float64) bool { return v == 5 })
	}
	p := newPlot(abridge(c.Title, 58), x, waitAxis(least, most))
	p.top, p.right = 42, chartWidth-legendWidth-10
	p.grid()
	for i, h := range c.Waits {
		p.line(curvePens[i], lists.Map(percentileCurve(h, nines), func(v point) point { return p.at(v.x, v.y) })...)
		p.keyAtSide(i, c.Names[i])
	}
	return p
}

const spreadRows = 12 // a chart

// spreadCharts draws every figure of the first rows before any of the next.
func (c Comparison) spreadCharts(yield func(figure) bool) {
	for from := 0; len(c.Spreads) > 0 && from < len(c.Spreads[0].Rows); from += spreadRows {
		for _, s := range c.Spreads {
			name := "seeds-" + s.Name
			if from > 0 {
				name += fmt.Sprint("-", from/spreadRows+1)
			}
			if !yield(s.chart(lists.Head(s.Rows[from:], spreadRows)).figure(name, "")) {
				return
			}
		}
	}
}

// axis is the same in all of a figure's charts. It is logarithmic if the values lie far apart, and the title then says so.
func (s Spread) axis() (_ axis, title string) {
	least, most := math.Inf(1), 0.0
	for _, row := range s.Rows {
		for _, d := range row.Dots {
			if !math.IsInf(d.Value, 1) {
				least, most = min(least, d.Value), max(most, d.Value)
			}
		}
	}
	if least <= 0 || most < 50*least {
		return linearAxis(1.05*cmp.Or(most, 1), func(v float64) string { return s.Text(math.Round(v*1e9) / 1e9) }), s.Title
	}
	return logAxis(least, most, 5, s.Text), s.Title + " (log scale)"
}

func (s Spread) chart(rows []SpreadRow) *plot {
	const letter, longestLabel, neverWidth = 6.6, 32, 44
	x, title := s.axis()
	labels := lists.Map(rows, func(r SpreadRow) string { return abridge(r.Name, longestLabel) })
	widest, endless := 0, false
	for i, row := range rows {
		widest = max(widest, len([]rune(labels[i])))
		endless = endless || slices.ContainsFunc(row.Dots, func(d Dot) bool { return math.IsInf(d.Value, 1) })
	}
	p := newPlot(title, x, rowAxis(labels))
	p.top, p.left = 38, 20+letter*float64(widest)
	if endless {
		p.right -= neverWidth
		p.text(p.right+neverWidth, p.bottom+18, "middle", grey, "never")
	}
	p.grid()
	for i, row := range rows {
		s.drawRow(p, row, func(v float64) point {
			return point{min(p.at(v, 0).x, p.right+neverWidth), p.at(0, float64(i)).y}
		})
	}
	return p
}

// drawRow leaves out a dot that another of its sort would cover, so a chart's size has a bound.
func (s Spread) drawRow(p *plot, row SpreadRow, place func(float64) point) {
	if len(row.Dots) == 0 {
		return
	}
	drawn := map[string]bool{}
	for _, outcome := range []analysis.Status{analysis.Pass, analysis.Unknown, analysis.Fail} {
		for i, d := range row.Dots {
			at := place(d.Value)
			at.y += float64((i+1)%3-1) * 4
			if spot := fmt.Sprint(outcome, int(at.x/2), at.y); d.Outcome == outcome && !drawn[spot] {
				drawn[spot] = true
				p.tip(fmt.Sprintf("seed %d: %s, %s", d.Seed, s.Text(d.Value), outcome), func() { p.dot(at, outcome) })
			}
		}
	}
	at := place(row.Value)
	p.line(pen{ink, "none", 1.5}, point{at.x, at.y - 8}, point{at.x, at.y + 8})
}

func (s *svg) dot(at point, outcome analysis.Status) {
	switch outcome {
	case analysis.Pass:
		s.circle(at, 3, blue+"99", "none")
	case analysis.Fail:
		s.printf(`<path d="M%.1f %.1fl6 6m0-6l-6 6" stroke="%s" stroke-width="1.8"/>`, at.x-3, at.y-3, vermilion)
	default:
		s.circle(at, 3, "#fff", amber)
	}
}

// percentileAxis counts nines, up to as many as that number of waits can show.
func percentileAxis(waits int) (x axis, nines float64) {
	nines = max(math.Ceil(math.Log10(float64(waits))), 1)
	x = axis{
		share: func(v float64) float64 { return v / nines },
		label: func(v float64) string { return fmt.Sprintf("p%.*f", max(int(v)-2, 0), percentileOf(v)) },
		ticks: []float64{math.Log10(2)},
	}
	for v := 1.0; v <= nines; v += math.Ceil(nines / 6) {
		x.ticks = append(x.ticks, v)
	}
	return x, nines
}

func percentileOf(nines float64) float64 { return 100 - 100*math.Pow(10, -nines) }

// percentileCurve ends at the longest wait.
func percentileCurve(h analysis.Histogram, nines float64) []point {
	const steps = 160
	values := make([]point, steps)
	for i := range values {
		v := nines * float64(i+1) / steps
		values[i] = point{v, float64(h.Percentile(percentileOf(v)))}
	}
	values[steps-1].y = float64(h.Summary().Max)
	return values
}
