package jepsen

import (
	"fmt"
	"strings"
)

const deepestNesting = 100

// scanner finds where the forms of EDN or JSON begin and end, without decoding
// them. The EDN decoder tells no line, has no limit on nesting, and refuses
// much that Clojure prints into an entry's :error, such as #object[Foo 0x1f].
type scanner struct {
	text  string
	at    int
	depth int

	counted, newlines int // lines are counted as far as they were asked for
}

const (
	blanks   = " \t\n\f,"
	openers  = "([{"
	closers  = ")]}"
	atomEnds = blanks + openers + closers + `";`
)

// line needs offsets that never fall.
func (s *scanner) line(offset int) int {
	s.newlines += strings.Count(s.text[s.counted:offset], "\n")
	s.counted = offset
	return s.newlines + 1
}

func (s *scanner) errorf(offset int, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", strings.Count(s.text[:offset], "\n")+1, fmt.Sprintf(format, args...))
}

func (s *scanner) rest() string { return s.text[s.at:] }

func (s *scanner) startsWithAny(set string) bool {
	return s.at < len(s.text) && strings.IndexByte(set, s.text[s.at]) >= 0
}

func (s *scanner) skipUntilAny(set string) {
	for s.at < len(s.text) && !s.startsWithAny(set) {
		s.at++
	}
}

// skipBlank passes over space, comments and discarded forms.
func (s *scanner) skipBlank() error {
	for {
		switch {
		case s.startsWithAny(blanks):
			s.at++
		case s.startsWithAny(";"):
			s.skipUntilAny("\n")
		case strings.HasPrefix(s.rest(), "#_"):
			s.at += 2
			if err := s.nested(s.skipForm); err != nil {
				return err
			}
		default:
			return nil
		}
	}
}

// skipTag passes over a tag, if one stands here.
func (s *scanner) skipTag() bool {
	if !s.startsWithAny("#") || strings.HasPrefix(s.rest(), "##") || strings.HasPrefix(s.rest(), "#'") {
		return false // ##Inf and #'a/var are whole
	}
	s.skipUntilAny(atomEnds)
	return true
}

func (s *scanner) skipForm() error {
	if err := s.skipBlank(); err != nil {
		return err
	}
	switch {
	case s.at == len(s.text):
		return s.errorf(s.at, "the file ends where a value should be")
	case s.startsWithAny(closers):
		return s.errorf(s.at, "unexpected %q", s.text[s.at])
	case s.startsWithAny(openers):
		return s.each(s.skipForm)
	case s.startsWithAny(`"`):
		return s.skipString()
	case s.skipTag():
		return s.nested(s.skipForm)
	case s.startsWithAny(`\`): // a character, which may be a bracket
		s.at = min(s.at+2, len(s.text))
	}
	s.skipUntilAny(atomEnds)
	return nil
}

func (s *scanner) skipString() error {
	for i := s.at + 1; i < len(s.text); i++ {
		switch s.text[i] {
		case '\\':
			i++
		case '"':
			s.at = i + 1
			return nil
		}
	}
	return s.errorf(s.at, "a string is never closed; is the file cut off?")
}

// each calls item at the start of every form of the collection that opens here.
func (s *scanner) each(item func() error) error {
	start := s.at
	closer := closers[strings.IndexByte(openers, s.text[start])]
	s.at++
	return s.nested(func() error {
		for {
			if err := s.skipBlank(); err != nil {
				return err
			}
			if s.at == len(s.text) {
				return s.errorf(start, "%q is never closed; is the file cut off?", s.text[start])
			}
			if s.text[s.at] == closer {
				s.at++
				return nil
			}
			if err := item(); err != nil {
				return err
			}
		}
	})
}

func (s *scanner) nested(scan func() error) error {
	if s.depth == deepestNesting {
		return s.errorf(s.at, "forms nest deeper than the limit of %d", deepestNesting)
	}
	s.depth++
	defer func() { s.depth-- }()
	return scan()
}
