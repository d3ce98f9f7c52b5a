// Package logs reads what a system prints about its lock: the lines of a daemon as it runs, or the files that it has left.
package logs

import (
	"bytes"
	"errors"
	"regexp"
	"regexp/syntax"
)

// Edge is what a line says about a hold.
type Edge uint8

// The edges.
const (
	Neither Edge = iota
	Begins
	Ends
)

// Patterns tell the lines that begin a hold, and those that end one.
type Patterns struct{ Begins, Ends Pattern }

// Pattern is a user's regular expression.
type Pattern struct {
	*regexp.Regexp
	literals literals
}

// Compile refuses a pattern that every line would match.
func Compile(text string) (Pattern, error) {
	text = string(plainSpaces([]byte(text)))
	expression, err := regexp.Compile(text)
	if err != nil {
		return Pattern{}, err
	}
	if expression.MatchString("") {
		return Pattern{}, errors.New("it matches an empty line; give words that only the lines in question have")
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	return Pattern{expression, literalsOf(tree)}, err
}

// Match is a line that a pattern has matched.
type Match struct {
	Edge Edge
	// Line has no colours, no non-breaking spaces, and no line end.
	Line []byte

	names  []string
	groups []int
}

var colours = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// plain takes the line end, a terminal's colours and non-breaking spaces out of a line.
func plain(line []byte) []byte {
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = colours.ReplaceAll(line, nil)
	}
	return plainSpaces(bytes.TrimRight(line, "\r\n"))
}

// nonBreaking are the spaces that look like any other, but that neither a space nor \s matches. Java writes the last before AM and PM.
var nonBreaking = [][]byte{[]byte("\u00a0"), []byte("\u2007"), []byte("\u202f")}

func plainSpaces(text []byte) []byte {
	for _, space := range nonBreaking {
		if bytes.IndexByte(text, space[0]) >= 0 {
			text = bytes.ReplaceAll(text, space, []byte(" "))
		}
	}
	return text
}

// Match says what a line is. One that matches both patterns ends a hold, as "no longer the leader" does.
func (p Patterns) Match(line []byte) Match {
	line = plain(line)
	if groups := p.Ends.find(line); groups != nil {
		return Match{Ends, line, p.Ends.SubexpNames(), groups}
	}
	if groups := p.Begins.find(line); groups != nil {
		return Match{Begins, line, p.Begins.SubexpNames(), groups}
	}
	return Match{Line: line}
}

func (p Pattern) find(line []byte) []int {
	if p.literals.ruleOut(line) {
		return nil
	}
	return p.FindSubmatchIndex(line)
}

func (p Pattern) has(group string) bool { return p.SubexpIndex(group) >= 0 }

// group is the text of the first group of that name that took part, or nil.
func (m Match) group(name string) []byte {
	for i, other := range m.names {
		if other == name && m.groups[2*i] >= 0 {
			return m.Line[m.groups[2*i]:m.groups[2*i+1]]
		}
	}
	return nil
}
