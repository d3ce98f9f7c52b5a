package logs

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// stamp is a time as a line gives it. What it lacks is taken to be UTC, and the year 0.
type stamp struct {
	time.Time
	hasZone bool
	step    time.Duration // what its last digit counts
}

type layout struct {
	text    string
	hasZone bool
}

// layouts are those that cannot be mistaken. Go also takes a fraction after the seconds of each.
var layouts = func() (list []layout) {
	for _, start := range []string{
		"2006-01-02T", "2006-01-02 ", "2006/01/02 ", "2006.01.02 ", "02.01.2006 ", "20060102 ",
		"02/Jan/2006:", "02/Jan/2006 ", "2 Jan 2006 ", "02-Jan-2006 ", "Mon, 2 Jan 2006 ", "Jan 2, 2006 ", "Jan _2 2006 ",
		"Jan _2 ", "0102 ", // syslog and klog, which have no year
	} {
		list = append(list, layout{start + time.TimeOnly, false}, layout{start + "3:04:05 PM", false})
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " -0700 MST", " MST"} {
			list = append(list, layout{start + time.TimeOnly + zone, true})
		}
	}
	return append(list, layout{time.ANSIC, false}, layout{time.UnixDate, true}, layout{time.RubyDate, true}, layout{"20060102T150405Z0700", true})
}()

// stampReader tries first the layout that fitted last.
type stampReader struct {
	zone   *time.Location // nil if the user gave none
	layout layout
}

var (
	dayOrMonthFirst = regexp.MustCompile(`^\d\d?[/-]\d\d?[/-]\d\d`)
	timeAlone       = regexp.MustCompile(`^\d\d?:\d\d:\d\d\S*$`)
)

func (r *stampReader) read(text string) (stamp, error) {
	text = strings.Trim(text, ` []"`)
	if s, isNumber := sinceEpoch(text); isNumber {
		return s, nil
	}
	t, err := time.ParseInLocation(r.layout.text, text, time.UTC)
	for i := 0; (err != nil || text == "") && i < len(layouts); i++ {
		r.layout = layouts[i]
		t, err = time.ParseInLocation(r.layout.text, text, time.UTC)
	}
	switch {
	case err != nil && dayOrMonthFirst.MatchString(text):
		return stamp{}, fmt.Errorf("the time %.60q is ambiguous: the day or the month may come first; rewrite it as year-month-day", text)
	case err != nil && timeAlone.MatchString(text):
		return stamp{}, fmt.Errorf("the time %.60q is ambiguous: it has no date; have the group `time` take that in too", text)
	case err != nil:
		return stamp{}, fmt.Errorf("%.60q is no time in a layout that chaos knows, such as 2027-01-02T09:00:00.123Z; the group `time` must match all of it, and no more", text)
	case strings.Contains(r.layout.text, " MST") && !strings.Contains(r.layout.text, "-0700"):
		t, err = r.inNamedZone(text, t)
	}
	return stamp{t, r.layout.hasZone, lastDigit(text)}, err
}

// suggestGroup offers a group that fits the first time in a line, if that is in a known layout.
func (r *stampReader) suggestGroup(line []byte) string {
	const mostWords = 6 // as in Sat Jan 2 09:00:00 UTC 2027
	words := strings.Fields(clip(line))
	for first := range words {
		for count := min(mostWords, len(words)-first); count > 0; count-- {
			text := strings.Join(words[first:first+count], " ")
			if _, err := r.read(text); err == nil {
				return fmt.Sprintf(`. The group (?P<time>\S+%s) fits %q`, strings.Repeat(` +\S+`, count-1), text)
			}
		}
	}
	return ""
}

// inNamedZone refuses a name such as CST or IST, which several zones have, unless it is one of the user's zone.
func (r *stampReader) inNamedZone(text string, t time.Time) (time.Time, error) {
	name, _ := t.Zone()
	if name == "UTC" || name == "GMT" {
		return t, nil
	}
	if r.zone != nil {
		local, err := time.ParseInLocation(r.layout.text, text, r.zone)
		if err == nil && local.Location() == r.zone {
			return local, nil
		}
	}
	return t, fmt.Errorf("the time %.60q is ambiguous: several zones may be called %s; name the one with --zone, as in America/Chicago", text, name)
}

// lastDigit is what the last digit of a time's seconds counts.
func lastDigit(text string) time.Duration {
	step := time.Second
	seconds := max(strings.IndexByte(text, ':'), 0)
	if point := strings.IndexAny(text[seconds:], ".,"); point >= 0 {
		for i := seconds + point + 1; i < len(text) && text[i] >= '0' && text[i] <= '9' && step > 1; i++ {
			step /= 10
		}
	}
	return step
}

// sinceEpoch reads a number of seconds since 1970, or of milli-, micro- or nanoseconds, which its length tells apart.
func sinceEpoch(text string) (_ stamp, isNumber bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	const ofSeconds, ofNanoseconds = 10, 19
	if len(whole) < ofSeconds || len(whole) > ofNanoseconds || (len(whole)-ofSeconds)%3 != 0 || whole[4] == '-' {
		return stamp{}, false
	}
	digits := whole + fraction
	nanoseconds, err := strconv.ParseUint((digits + "000000000")[:ofNanoseconds], 10, 63)
	return stamp{time.Unix(0, int64(nanoseconds)), true, lastDigit("." + digits[ofSeconds:])}, err == nil
}

// calendar gives stamps the zone and the year that they lack.
type calendar struct {
	zone *time.Location
	year int
	// around is the first time with no year. The others are taken to be within half a year of it.
	around                       time.Time
	zoned, zoneless, dated, bare bool // what kinds of stamp it has seen
}

// place returns the stamp's instant. Before is that of the same node's last line, and written is when the file last was.
func (c *calendar) place(s stamp, before, written time.Time) (time.Time, error) {
	t, hasYear := s.Time, s.Year() != 0
	c.zoned, c.zoneless = c.zoned || s.hasZone, c.zoneless || !s.hasZone
	c.dated, c.bare = c.dated || hasYear, c.bare || !hasYear
	if !hasYear {
		t = c.addYear(t, written)
	}
	switch {
	case c.dated && c.bare && c.year == 0:
		return t, errors.New("some times have a year and others have none; give that with --year")
	case t.Year() < 1971 || t.Year() > 2200:
		return t, fmt.Errorf("the year %d cannot be right", t.Year())
	case c.zone != nil && !s.hasZone:
		return inZone(t, c.zone)
	case c.zone == nil && c.zoned && c.zoneless:
		return t, errors.New("some times have a zone and others have none; give theirs with --zone, as in UTC or Europe/Berlin")
	case !s.hasZone && looksSetBack(before, t):
		return t, errors.New("the time is ambiguous: it has no zone, and goes back as it does when summer time ends; if the zone has none, give it with --zone")
	}
	return t, nil
}

func (c *calendar) addYear(t, written time.Time) time.Time {
	const halfYear, anyZone = 183 * 24 * time.Hour, 48 * time.Hour
	if c.around.IsZero() && c.year != 0 {
		c.around = t.AddDate(c.year, 0, 0)
	} else if c.around.IsZero() {
		c.around = t.AddDate(written.Year()+1, 0, 0)
		for c.around.After(written.Add(anyZone)) {
			c.around = c.around.AddDate(-1, 0, 0)
		}
	}
	year := c.around.Year()
	if ahead := t.AddDate(year, 0, 0).Sub(c.around); ahead > halfYear {
		year--
	} else if ahead < -halfYear {
		year++
	}
	return t.AddDate(year, 0, 0)
}

// inZone reads a time of day in a zone, unless that zone had it twice.
func inZone(clock time.Time, zone *time.Location) (time.Time, error) {
	t := time.Date(clock.Year(), clock.Month(), clock.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), zone)
	for _, shift := range []time.Duration{-time.Hour, time.Hour} {
		if t.Add(shift).Hour() == t.Hour() {
			return t, fmt.Errorf("the time is ambiguous: %s had it twice, as summer time ended; leave out that hour, or log with an offset", zone)
		}
	}
	return t, nil
}

// looksSetBack reports whether a log repeats one of the small hours of a Sunday in spring or autumn, which is when clocks are set back.
func looksSetBack(before, now time.Time) bool {
	const mostDisorder = time.Minute
	if before.Sub(now) <= mostDisorder || !before.Truncate(time.Hour).Equal(now.Truncate(time.Hour)) {
		return false
	}
	month := now.Month()
	return now.Weekday() == time.Sunday && now.Hour() <= 3 && (month == time.April || month == time.October || month == time.November)
}
