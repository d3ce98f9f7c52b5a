package names

import (
	"fmt"
	"strings"
	"time"
)

// Duration reads a span such as "250ms", from least to most.
func Duration(text string, least, most time.Duration) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(strings.TrimSpace(text), " ", "")))
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration: give a number and a unit, such as 250ms or 1.5s", text)
	}
	if d < least || d > most {
		return 0, fmt.Errorf("%q is not from %v to %v", text, least, most)
	}
	return d, nil
}

// Short writes a span for people, to three significant digits or so.
func Short(d time.Duration) string {
	unit := time.Nanosecond
	for d.Abs() >= 1000*unit && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit).String()
}
