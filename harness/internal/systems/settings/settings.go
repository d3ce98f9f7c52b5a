// Package settings reads a system's parameter, as in election:term=2s+noise=5.
// Plus signs join the settings, since a comma makes an axis of a comparison.
package settings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
)

// Setting is one NAME=VALUE of a parameter.
type Setting struct {
	names.Entry
	set func(text string) error
}

// Between is a setting that parse reads, and holds from least to most.
func Between[T any](name string, into *T, parse func(text string, least, most T) (T, error), least, most T) Setting {
	return Setting{names.Entry{Name: name}, func(text string) (err error) {
		*into, err = parse(text, least, most)
		return err
	}}
}

// Duration is a setting of up to an hour.
func Duration(name string, into *time.Duration, least time.Duration) Setting {
	return Between(name, into, names.Duration, least, time.Hour)
}

// Off is a setting that takes on or off.
func Off(name string, off *bool) Setting {
	return Setting{names.Entry{Name: name}, func(text string) error {
		choice, _, err := names.Pick("value", text, []names.Entry{{Name: "on"}, {Name: "off"}})
		*off = choice.Name == "off"
		return err
	}}
}

// Read applies the parameter of the named system.
func Read(system, param string, valid ...Setting) error {
	if param == "" {
		return nil
	}
	var given []string
	for term := range strings.SplitSeq(strings.ReplaceAll(param, ",", "+"), "+") {
		name, value, _ := strings.Cut(term, "=")
		s, _, err := names.Pick("setting of "+system, name, valid)
		switch {
		case err != nil:
			return err
		case slices.Contains(given, s.Name):
			return fmt.Errorf("%s is given twice", s.Name)
		case strings.TrimSpace(value) == "":
			return fmt.Errorf("write %s=VALUE", s.Name)
		}
		if err := s.set(value); err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
		given = append(given, s.Name)
	}
	return nil
}
