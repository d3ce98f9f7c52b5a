package report

import (
	"fmt"
	"html"
	"html/template"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/names"
)

// The colours are Okabe and Ito's, which stay apart for the colour-blind. Shape
// or dashes always say the same as colour does.
const (
	blue      = "#0072b2"
	amber     = "#e69f00"
	vermilion = "#c44601"
	purple    = "#a8508a"
	ink       = "#1c2530"
	grey      = "#5b6673"
	rule      = "#e3e7ec"
	shade     = "#ebe7f5"
)

const chartWidth, chartHeight = 520.0, 300.0

// figure is a chart on the page. Its SVG carries its own title and legend, to stand alone as a file.
type figure struct {
	Name, About string
	SVG         template.HTML
}

// svg is a picture being drawn. Users' text enters only through text and tip, which escape it.
type svg struct {
	strings.Builder
	legendEnd float64
}

func newSVG(title string) *svg {
	s := &svg{legendEnd: 12}
	s.printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g" role="img" aria-label="%s" font-family="system-ui,sans-serif" font-size="12">`, chartWidth, chartHeight, html.EscapeString(title))
	s.printf(`<rect width="100%%" height="100%%" fill="#fff"/><g font-size="14" font-weight="600">`)
	s.text(12, 22, "start", ink, title)
	s.printf(`</g>`)
	return s
}

func (s *svg) printf(format string, args ...any) { fmt.Fprintf(s, format, args...) }

func (s *svg) text(x, y float64, anchor, colour, text string) {
	s.printf(`<text x="%.1f" y="%.1f" text-anchor="%s" fill="%s">%s</text>`, x, y, anchor, colour, html.EscapeString(text))
}

// tip calls draw, and shows text when the pointer is over what it drew.
func (s *svg) tip(text string, draw func()) {
	s.printf(`<g><title>%s</title>`, html.EscapeString(text))
	draw()
	s.printf(`</g>`)
}

type point struct{ x, y float64 }

// pen is how a line is drawn.
type pen struct {
	colour, dashes string
	width          float64
}

var (
	solid    = pen{blue, "none", 1.8}
	dashed   = pen{amber, "5 2", 1.8}
	hairline = pen{rule, "none", 1}
)

// line breaks at a point that is NaN. A point left alone between two breaks shows as a dash.
func (s *svg) line(p pen, points ...point) {
	s.printf(`<path fill="none" stroke="%s" stroke-width="%g" stroke-dasharray="%s" stroke-linejoin="round" d="`, p.colour, p.width, p.dashes)
	missing := func(i int) bool { return i < 0 || i == len(points) || math.IsNaN(points[i].y) }
	for i, at := range points {
		switch {
		case missing(i):
		case !missing(i - 1):
			s.printf("L%.1f %.1f", at.x, at.y)
		case missing(i + 1):
			s.printf("M%.1f %.1fh4", at.x-2, at.y)
		default:
			s.printf("M%.1f %.1f", at.x, at.y)
		}
	}
	s.printf(`"/>`)
}

func (s *svg) rect(x, y, width, height float64, colour string) {
	s.printf(`<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`, x, y, width, height, colour)
}

func (s *svg) circle(at point, radius float64, fill, stroke string) {
	s.printf(`<circle cx="%.1f" cy="%.1f" r="%g" fill="%s" stroke="%s" stroke-width="1.5"/>`, at.x, at.y, radius, fill, stroke)
}

// key adds to the legend; sample draws around the point that it is given.
func (s *svg) key(name string, sample func(point)) {
	const y, letter = 42, 6.4
	sample(point{s.legendEnd + 9, y})
	s.text(s.legendEnd+23, y+4, "start", grey, name)
	s.legendEnd += 36 + letter*float64(len(name))
}

// stroke returns a legend's sample of a line.
func (s *svg) stroke(p pen) func(point) {
	return func(at point) { s.line(p, point{at.x - 9, at.y}, point{at.x + 9, at.y}) }
}

func (s *svg) figure(name, about string) figure {
	return figure{name, about, template.HTML(s.String() + "</svg>\n")}
}

// axis maps values to shares of its length.
type axis struct {
	share func(float64) float64
	ticks []float64
	label func(float64) string
}

// linearAxis runs from 0 to most.
func linearAxis(most float64, label func(float64) string) axis {
	a := axis{share: func(v float64) float64 { return v / most }, label: label}
	step := math.Pow(10, math.Floor(math.Log10(most/6)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if most/(step*factor) <= 6 {
			step *= factor
			break
		}
	}
	for i := 0.0; i*step <= most; i++ {
		a.ticks = append(a.ticks, i*step)
	}
	return a
}

// logAxis covers whole powers of ten, from least to most. A smaller value lies at its start.
func logAxis(least, most, mostSteps float64, label func(float64) string) axis {
	low := math.Floor(math.Log10(least))
	high := max(math.Ceil(math.Log10(most)), low+1)
	a := axis{share: func(v float64) float64 { return max(math.Log10(v)-low, 0) / (high - low) }, label: label}
	for power := low; power <= high; power += math.Ceil((high - low) / mostSteps) {
		a.ticks = append(a.ticks, math.Pow(10, power))
	}
	return a
}

// waitAxis is logarithmic, and starts at a microsecond or more.
func waitAxis(least, most time.Duration) axis {
	a := logAxis(float64(max(least, time.Microsecond)), float64(most), 7, duration)
	if least < time.Microsecond {
		a.label = func(v float64) string { return strings.Replace(duration(v), "1µs", "≤1µs", 1) }
	}
	return a
}

// rowAxis puts the value i in the ith labelled row from the top.
func rowAxis(labels []string) (a axis) {
	a.share = func(v float64) float64 { return 1 - (v+0.5)/float64(len(labels)) }
	a.label = func(v float64) string { return labels[int(v)] }
	for i := range labels {
		a.ticks = append(a.ticks, float64(i))
	}
	return a
}

func duration(ns float64) string { return names.Short(time.Duration(math.Round(ns))) }

// roughly writes a rate to three digits or so.
func roughly(x float64) string {
	if x >= 100 {
		return number(int(math.Round(x)))
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

// plot is a picture with two axes.
type plot struct {
	*svg
	x, y                     axis
	left, right, top, bottom float64
}

func newPlot(title string, x, y axis) *plot {
	return &plot{newSVG(title), x, y, 64, chartWidth - 34, 62, chartHeight - 28}
}

func (p *plot) at(x, y float64) point {
	return point{p.left + p.x.share(x)*(p.right-p.left), p.bottom - p.y.share(y)*(p.bottom-p.top)}
}

func (p *plot) grid() {
	for _, v := range p.x.ticks {
		x := p.at(v, 0).x
		p.line(hairline, point{x, p.top}, point{x, p.bottom + 4})
		p.text(x, p.bottom+18, "middle", grey, p.x.label(v))
	}
	for _, v := range p.y.ticks {
		y := p.at(0, v).y
		p.line(hairline, point{p.left - 4, y}, point{p.right, y})
		p.text(p.left-8, y+4, "end", grey, p.y.label(v))
	}
}

func (p *plot) series(name string, with pen, values []point) {
	p.line(with, lists.Map(values, func(v point) point { return p.at(v.x, v.y) })...)
	p.key(name, p.stroke(with))
}
