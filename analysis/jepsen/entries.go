package jepsen

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// entry is one map of a history: an invocation or a completion. Its fields
// are spelt as in the file, and empty if absent.
type entry struct {
	line                         int
	isJSON                       bool
	kind, process, f, value, key string
}

func (e *entry) set(name, text string) error {
	var field *string
	switch name {
	case "type":
		field = &e.kind
	case "process":
		field = &e.process
	case "f":
		field = &e.f
	case "value":
		field = &e.value
	case "key":
		field = &e.key
	case "chaos_history":
		return errors.New("this is a history of chaos's own, not Jepsen's: check it without --model")
	default:
		return nil
	}
	if *field != "" {
		return fmt.Errorf("an entry has two fields named %s", name)
	}
	*field = text
	return nil
}

// word gives :read, "read" and ":read" one spelling.
func word(text string) string { return strings.TrimPrefix(strings.Trim(text, `" `), ":") }

// keyword is a word of Jepsen's own, in which case means nothing.
func keyword(text string) string { return strings.ToLower(word(text)) }

// entries visits the maps of a file, whether they stand alone or in a vector or list.
func (s *scanner) entries(visit func(entry) error) error {
	one := func() error { return s.entry(visit) }
	err := s.skipBlank()
	if err == nil && s.startsWithAny("[(") {
		if err = cmp.Or(s.each(one), s.skipBlank()); err == nil && s.rest() != "" {
			return s.errorf(s.at, "%.20q follows the end of the history; a file holds one history", s.rest())
		}
	}
	for err == nil && s.rest() != "" {
		err = cmp.Or(one(), s.skipBlank())
	}
	return err
}

func (s *scanner) entry(visit func(entry) error) error {
	start := s.at
	if !strings.HasPrefix(s.rest(), "#{") && s.skipTag() { // a record, such as #jepsen.history.Op
		if err := s.skipBlank(); err != nil {
			return err
		}
	}
	if !s.startsWithAny("{") {
		return s.errorf(start, "expected an entry such as {:process 0, :type :invoke, :f :read}, but found %.30q", s.text[start:])
	}
	open, forms := s.at, make([]string, 0, 16)
	err := s.each(func() error {
		from := s.at
		err := s.skipForm()
		forms = append(forms, s.text[from:s.at])
		return err
	})
	if err != nil {
		return err
	}
	e := entry{line: s.line(start), isJSON: len(forms) > 0 && forms[0][0] == '"'}
	if e.isJSON {
		err = e.fromJSON(s.text[open:s.at])
	} else {
		err = e.fromEDN(forms)
	}
	if err != nil {
		return s.errorf(start, "%v", err)
	}
	return visit(e)
}

func (e *entry) fromEDN(forms []string) error {
	if len(forms)%2 != 0 {
		return errors.New("an entry has a key without a value")
	}
	for i := 0; i < len(forms); i += 2 {
		if err := e.set(keyword(forms[i]), forms[i+1]); err != nil {
			return err
		}
	}
	return nil
}

func (e *entry) fromJSON(text string) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &fields); err != nil {
		return fmt.Errorf("not valid JSON: %w", err)
	}
	for name, raw := range fields {
		if err := e.set(keyword(name), string(raw)); err != nil {
			return err
		}
	}
	return nil
}
