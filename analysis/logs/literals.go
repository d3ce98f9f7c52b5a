package logs

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// literals are texts of which every match of a pattern contains one. Looking for them is many times faster than matching.
// The zero value rules out no line.
type literals struct {
	texts      [][]byte
	ignoreCase bool
}

func literalsOf(tree *syntax.Regexp) literals {
	l := bestLiterals(tree)
	for i := 0; l.ignoreCase && i < len(l.texts); i++ {
		l.texts[i] = bytes.ToLower(l.texts[i])
	}
	return l
}

func bestLiterals(tree *syntax.Regexp) (best literals) {
	switch tree.Op {
	case syntax.OpLiteral:
		text, _, _ := bytes.Cut([]byte(string(tree.Rune)), []byte("\uFFFD")) // which also matches bytes that are not UTF-8
		return literals{[][]byte{text}, tree.Flags&syntax.FoldCase != 0}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range tree.Sub {
			if l := bestLiterals(part); l.shortest() > best.shortest() {
				best = l
			}
		}
	case syntax.OpAlternate:
		for _, choice := range tree.Sub {
			l := bestLiterals(choice)
			if l.shortest() == 0 {
				return literals{}
			}
			best = literals{append(best.texts, l.texts...), best.ignoreCase || l.ignoreCase}
		}
	}
	return best
}

func (l literals) shortest() int {
	if len(l.texts) == 0 {
		return 0
	}
	return len(slices.MinFunc(l.texts, func(a, b []byte) int { return len(a) - len(b) }))
}

// ruleOut reports whether the line cannot match.
func (l literals) ruleOut(line []byte) bool {
	if l.ignoreCase {
		lower := make([]byte, 0, 512)
		for _, b := range line {
			if b >= utf8.RuneSelf { // beyond ASCII a letter may have more than two cases, as s has in ſ
				return false
			}
			if 'A' <= b && b <= 'Z' {
				b += 'a' - 'A'
			}
			lower = append(lower, b)
		}
		line = lower
	}
	return len(l.texts) > 0 && !slices.ContainsFunc(l.texts, func(text []byte) bool { return bytes.Contains(line, text) })
}
