package table

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

// latexOpening does nothing inside a document, where \@nodocument is \relax.
func latexOpening(preamble string) string {
	return `% The next two lines and the last let this file compile alone. In a paper they do nothing, and may go.
\def\chaosend{}\expandafter\ifx\csname @nodocument\endcsname\relax\else\def\chaosend{\end{document}}%
\documentclass{article}` + preamble + "\\begin{document}\\fi\n"
}

const latexClosing = "\\chaosend\n"

func (t *Table) writeLaTeX(out *bytes.Buffer) error {
	g := t.grid().styled(escapeLaTeX, func(text string) string { return `\textbf{` + text + `}` })
	writeLine := func(line []string) { fmt.Fprintf(out, "%s \\\\\n", strings.Join(line, " & ")) }
	out.WriteString(latexOpening(`\usepackage[paperwidth=60cm,paperheight=90cm,margin=1cm]{geometry}`))
	fmt.Fprintf(out, "\\begin{tabular}{%s%s}\n\\hline\n", strings.Repeat("l", g.Labels), strings.Repeat("r", len(g.Headings)-g.Labels))
	writeLine(g.Headings)
	out.WriteString("\\hline\n")
	for _, line := range g.lines() {
		writeLine(line)
	}
	out.WriteString("\\hline\n\\end{tabular}\n")
	if notes := t.notes(true); notes != nil {
		fmt.Fprintf(out, "\\par{\\footnotesize\\noindent\n%s\\par}\n%% %s\n", strings.Join(lists.Map(notes, escapeLaTeX), "\n"), visible(t.data.Command))
	}
	out.WriteString(latexClosing)
	return nil
}

// latexSigns work in the default font encoding. Braces keep a sign from
// joining a ligature, or the \\ of the line before.
var latexSigns = map[rune]string{
	'\\': `\textbackslash{}`, '{': `\{`, '}': `\}`, '$': `\$`, '&': `\&`, '#': `\#`, '%': `\%`, '_': `\_`,
	'^': `\textasciicircum{}`, '~': `\textasciitilde{}`, '<': `\textless{}`, '>': `\textgreater{}`, '|': `\textbar{}`,
	'[': `{[}`, '*': `{*}`, '"': `\texttt{"}`, '`': "{}`{}", '-': `-{}`,
	'–': `--`, 'µ': `$\mu$`, '×': `$\times$`, '≥': `$\geq$`, 'ß': `\ss{}`, 'ø': `\o{}`, 'æ': `\ae{}`, 'ł': `\l{}`,
}

var latexAccents = map[rune]string{
	'\u0300': "`", '\u0301': `'`, '\u0302': `^`, '\u0303': `~`, '\u0308': `"`, '\u030a': `r`, '\u030c': `v`, '\u0327': `c`,
	'\u0304': `=`, '\u0306': `u`, '\u0307': `.`, '\u030b': `H`,
}

// escapeLaTeX escapes text for pdflatex. A character that it cannot typeset is written as its code point.
func escapeLaTeX(text string) string {
	var out strings.Builder
	for _, r := range norm.NFC.String(text) {
		parts := []rune(norm.NFD.String(string(r)))
		switch {
		case latexSigns[r] != "":
			out.WriteString(latexSigns[r])
		case r < unicode.MaxASCII:
			out.WriteRune(r)
		case len(parts) == 2 && parts[0] < unicode.MaxASCII && latexAccents[parts[1]] != "":
			fmt.Fprintf(&out, `\%s{%c}`, latexAccents[parts[1]], parts[0])
		default:
			fmt.Fprintf(&out, "{[%U]}", r)
		}
	}
	return out.String()
}
