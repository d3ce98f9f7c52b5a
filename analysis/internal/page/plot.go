package page

import (
	"cmp"
	"fmt"
	"html"
	"html/template"
	"math"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/names"
)

// The colours are Okabe and Ito's, which stay apart for the colour-blind. Shape
// or dashes always say the same as colour does.
const (
	Blue      = "#0072b2"
	Amber     = "#e69f00"
	Vermilion = "#c44601"
	Purple    = "#a8508a"
	Ink       = "#1c2530"
	Grey      = "#5b6673"
	rule      = "#e3e7ec"
	Shade     = "#ebe7f5"
)

// The size of a chart.
const (
	Width  = 520.0
	Height = 300.0
)

// Figure is a chart on the page. Its SVG carries its own title and legend, to stand alone as a file.
type Figure struct {
	Name, About string // Name is fit for a file's name
	SVG         template.HTML
}

// SVG is a picture being drawn. Users' text enters only through Text and Tip, which escape it.
type SVG struct {
	strings.Builder
	legendWidth float64 // so far
}

// NewSVG begins a chart.
func NewSVG(title string) *SVG {
	s := &SVG{}
	s.Printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g" role="img" aria-label="%s" font-family="system-ui,sans-serif" font-size="12">`, Width, Height, html.EscapeString(title))
	s.Printf(`<rect width="100%%" height="100%%" fill="#fff"/><g font-size="14" font-weight="600">`)
	s.Text(12, 22, "start", Ink, title)
	s.Printf(`</g>`)
	return s
}

// Printf writes markup, which it does not escape.
func (s *SVG) Printf(format string, args ...any) { fmt.Fprintf(s, format, args...) }

// Text writes a label. Its anchor is start, middle or end.
func (s *SVG) Text(x, y float64, anchor, colour, text string) {
	s.Printf(`<text x="%.1f" y="%.1f" text-anchor="%s" fill="%s">%s</text>`, x, y, anchor, colour, html.EscapeString(text))
}

// Tip calls draw, and shows text when the pointer is over what it drew.
func (s *SVG) Tip(text string, draw func()) {
	s.Printf(`<g><title>%s</title>`, html.EscapeString(text))
	draw()
	s.Printf(`</g>`)
}

// Point is a place in a picture, or a pair of values.
type Point struct{ X, Y float64 }

// Pt is shorthand for a Point.
func Pt(x, y float64) Point { return Point{x, y} }

// Pen is how a line is drawn. One with no dashes is solid.
type Pen struct {
	Colour, Dashes string
	Width          float64
}

// The usual pens.
var (
	Solid    = Pen{Blue, "", 1.8}
	Dashed   = Pen{Amber, "5 2", 1.8}
	hairline = Pen{rule, "", 1}
)

// Line breaks at a point that is NaN. A point left alone between two breaks shows as a dash.
func (s *SVG) Line(p Pen, points ...Point) {
	s.Printf(`<path fill="none" stroke="%s" stroke-width="%g" stroke-dasharray="%s" stroke-linejoin="round" d="`, p.Colour, p.Width, cmp.Or(p.Dashes, "none"))
	missing := func(i int) bool { return i < 0 || i == len(points) || math.IsNaN(points[i].Y) }
	for i, at := range points {
		switch {
		case missing(i):
		case !missing(i - 1):
			s.Printf("L%.1f %.1f", at.X, at.Y)
		case missing(i + 1):
			s.Printf("M%.1f %.1fh4", at.X-2, at.Y)
		default:
			s.Printf("M%.1f %.1f", at.X, at.Y)
		}
	}
	s.Printf(`"/>`)
}

// Rect fills a rectangle.
func (s *SVG) Rect(x, y, width, height float64, colour string) {
	s.Printf(`<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`, x, y, width, height, colour)
}

// Circle draws one with an outline.
func (s *SVG) Circle(at Point, radius float64, fill, stroke string) {
	s.Printf(`<circle cx="%.1f" cy="%.1f" r="%g" fill="%s" stroke="%s" stroke-width="1.5"/>`, at.X, at.Y, radius, fill, stroke)
}

// Key adds to the legend; sample draws around the point that it is given.
func (s *SVG) Key(name string, sample func(Point)) {
	const left, y = 12, 42
	sample(Point{left + s.legendWidth + 9, y})
	s.Text(left+s.legendWidth+23, y+4, "start", Grey, name)
	s.legendWidth += 34 + TextWidth(name)
}

// Stroke returns a legend's sample of a line.
func (s *SVG) Stroke(p Pen) func(Point) {
	return func(at Point) { s.Line(p, Point{at.X - 9, at.Y}, Point{at.X + 9, at.Y}) }
}

// Figure ends the picture.
func (s *SVG) Figure(name, about string) Figure {
	return Figure{name, about, template.HTML(s.String() + "</svg>\n")}
}

// Axis maps values to shares of its length.
type Axis struct {
	Share func(float64) float64
	Ticks []float64
	Label func(float64) string
}

// LinearAxis runs from 0 to most.
func LinearAxis(most float64, label func(float64) string) Axis { return SignedAxis(0, most, label) }

// SignedAxis is linear, and may begin below zero.
func SignedAxis(least, most float64, label func(float64) string) Axis {
	length := most - least
	a := Axis{Share: func(v float64) float64 { return (v - least) / length }, Label: label}
	step := math.Pow(10, math.Floor(math.Log10(length/6)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if length/(step*factor) <= 6 {
			step *= factor
			break
		}
	}
	for i := math.Ceil(least / step); i*step <= most; i++ {
		a.Ticks = append(a.Ticks, i*step)
	}
	return a
}

// LogAxis covers whole powers of ten, from least to most. A smaller value lies at its start.
func LogAxis(least, most, mostSteps float64, label func(float64) string) Axis {
	low := math.Floor(math.Log10(least))
	high := max(math.Ceil(math.Log10(most)), low+1)
	a := Axis{Share: func(v float64) float64 { return max(math.Log10(v)-low, 0) / (high - low) }, Label: label}
	for power := low; power <= high; power += math.Ceil((high - low) / mostSteps) {
		a.Ticks = append(a.Ticks, math.Pow(10, power))
	}
	return a
}

// WaitAxis is logarithmic, and starts at a microsecond or more.
func WaitAxis(least, most time.Duration) Axis {
	a := LogAxis(float64(max(least, time.Microsecond)), float64(most), 7, Duration)
	if least < time.Microsecond {
		a.Label = func(v float64) string { return strings.Replace(Duration(v), "1µs", "≤1µs", 1) }
	}
	return a
}

// RowAxis puts the value i in the ith labelled row from the top.
func RowAxis(labels []string) (a Axis) {
	a.Share = func(v float64) float64 { return 1 - (v+0.5)/float64(len(labels)) }
	a.Label = func(v float64) string { return labels[int(v)] }
	for i := range labels {
		a.Ticks = append(a.Ticks, float64(i))
	}
	return a
}

// Duration labels an axis of nanoseconds.
func Duration(ns float64) string { return names.Short(time.Duration(math.Round(ns))) }

// Plot is a picture with two axes.
type Plot struct {
	*SVG
	x, y                     Axis
	Left, Right, Top, Bottom float64
}

// NewPlot begins a chart with the usual margins.
func NewPlot(title string, x, y Axis) *Plot {
	return &Plot{NewSVG(title), x, y, 64, Width - 34, 62, Height - 28}
}

// At places a pair of values.
func (p *Plot) At(x, y float64) Point {
	return Point{p.Left + p.x.Share(x)*(p.Right-p.Left), p.Bottom - p.y.Share(y)*(p.Bottom-p.Top)}
}

// Grid draws the ticks of both axes, and their labels.
func (p *Plot) Grid() {
	for _, v := range p.x.Ticks {
		x := p.At(v, 0).X
		p.Line(hairline, Point{x, p.Top}, Point{x, p.Bottom + 4})
		p.Text(x, p.Bottom+18, "middle", Grey, p.x.Label(v))
	}
	for _, v := range p.y.Ticks {
		y := p.At(0, v).Y
		p.Line(hairline, Point{p.Left - 4, y}, Point{p.Right, y})
		p.Text(p.Left-8, y+4, "end", Grey, p.y.Label(v))
	}
}

// Series draws a line through the values, and adds it to the legend.
func (p *Plot) Series(name string, with Pen, values []Point) {
	p.Line(with, lists.Map(values, func(v Point) Point { return p.At(v.X, v.Y) })...)
	p.Key(name, p.Stroke(with))
}

// PercentileAxis counts nines, up to as many as that number of waits can show.
func PercentileAxis(waits int) (x Axis, nines float64) {
	nines = max(math.Ceil(math.Log10(float64(waits))), 1)
	x = Axis{
		Share: func(v float64) float64 { return v / nines },
		Label: func(v float64) string { return fmt.Sprintf("p%.*f", max(int(v)-2, 0), percentileOf(v)) },
		Ticks: []float64{math.Log10(2)},
	}
	for v := 1.0; v <= nines; v += math.Ceil(nines / 6) {
		x.Ticks = append(x.Ticks, v)
	}
	return x, nines
}

func percentileOf(nines float64) float64 { return 100 - 100*math.Pow(10, -nines) }

// PercentileCurve ends at the longest wait.
func PercentileCurve(h analysis.Histogram, nines float64) []Point {
	const steps = 160
	values := make([]Point, steps)
	for i := range values {
		v := nines * float64(i+1) / steps
		values[i] = Point{v, float64(h.Percentile(percentileOf(v)))}
	}
	values[steps-1].Y = float64(h.Summary().Max)
	return values
}
