package table

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/report"
)

// plotStyles have the colours of the page's charts, and marks and dashes that tell lines apart in grey too.
var plotStyles = []struct{ colour, line string }{
	{"red,0;green,114;blue,178", "solid, mark=*"},
	{"red,230;green,159;blue,0", "dashed, mark=square*"},
	{"red,0;green,158;blue,115", "solid, mark=triangle*"},
	{"red,196;green,70;blue,1", "dotted, mark=diamond*"},
	{"red,168;green,80;blue,138", "dashdotted, mark=o"},
	{"red,28;green,37;blue,48", "densely dashed, mark=square"},
}

// plotInLaTeX writes a sweep for pgfplots, so that it takes the paper's fonts and its numbers can be read and edited.
func plotInLaTeX(s report.Sweep, command string) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "%% %s. %s\n%% %s\n%% A paper needs \\usepackage{pgfplots}, and then \\input of this file.\n", s.Title, s.Caption(), visible(command))
	out.WriteString(latexOpening(`\usepackage[paperwidth=14cm,paperheight=8cm,margin=5mm]{geometry}\usepackage{pgfplots}\pagestyle{empty}`))
	fmt.Fprintf(&out, "\\begin{tikzpicture}\n\\begin{axis}[%s]\n", strings.Join(axisOptions(s), ",\n  "))
	var failed []report.Point
	for i, series := range s.Series {
		points, style := series.Finite(), plotStyles[i]
		if len(points) == 0 {
			continue
		}
		back := slices.Clone(points)
		slices.Reverse(back)
		fmt.Fprintf(&out, "\\addplot[draw=none, fill={rgb,255:%s}, fill opacity=0.18, forget plot] coordinates {%s %s};\n", style.colour,
			coordinates(points, func(p report.Point) float64 { return p.High }), coordinates(back, func(p report.Point) float64 { return p.Low }))
		fmt.Fprintf(&out, "\\addplot[color={rgb,255:%s}, thick, %s, mark size=1.5pt, mark options=solid] coordinates {%s};\n", style.colour, style.line, coordinates(points, median))
		if series.Name != "" {
			fmt.Fprintf(&out, "\\addlegendentry{%s}\n", escapeLaTeX(series.Name))
		}
		failed = append(failed, lists.Filter(points, func(p report.Point) bool { return !p.Passed })...)
	}
	if failed != nil {
		fmt.Fprintf(&out, "\\addplot[only marks, mark=x, mark size=4pt, thick, forget plot] coordinates {%s};\n", coordinates(failed, median))
	}
	out.WriteString("\\end{axis}\n\\end{tikzpicture}%\n" + latexClosing)
	return out.Bytes()
}

func median(p report.Point) float64 { return p.Y }

func coordinates(points []report.Point, y func(report.Point) float64) string {
	return strings.Join(lists.Map(points, func(p report.Point) string { return fmt.Sprintf("(%s,%s)", number(p.X).plain(), number(y(p)).plain()) }), " ")
}

func axisOptions(s report.Sweep) []string {
	label := func(m report.Measure) string {
		return escapeLaTeX(m.Title + map[analysis.Unit]string{analysis.Milliseconds: " (ms)", analysis.Percent: " (%)"}[m.Unit])
	}
	options := []string{
		"width=8.5cm, height=6cm, grid=major, grid style={black!10}, scaled ticks=false, log ticks with fixed point",
		"legend pos=outer north east, legend cell align=left, legend style={draw=none, font=\\small}",
		fmt.Sprintf("xlabel={%s}, ylabel={%s}, ylabel near ticks", label(s.X), label(s.Y)),
	}
	logX, logY := s.Logarithmic()
	if logX {
		options = append(options, "xmode=log")
	}
	list := strings.Join(lists.Map(s.Labelled(), func(x float64) string { return number(x).plain() }), ",")
	options = append(options, fmt.Sprintf("xtick={%s}, xticklabels={%[1]s}", list))
	if !slices.ContainsFunc(s.Series, func(line report.Series) bool {
		return slices.ContainsFunc(line.Finite(), func(p report.Point) bool { return p.High > 0 })
	}) {
		options = append(options, "ymax=1") // or pgfplots centres the axis on zero
	}
	if logY {
		return append(options, "ymode=log")
	}
	return append(options, "ymin=0, yticklabel style={/pgf/number format/fixed}")
}
