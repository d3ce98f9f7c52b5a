package nemesis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis/names"
)

// None and All are what the nemesis setting takes besides the kinds.
const (
	None = "none"
	All  = "all"
)

// List describes what the nemesis setting takes.
func List() []names.Entry {
	list := []names.Entry{{Name: None, About: "no faults"}}
	for _, k := range kinds {
		list = append(append(list, k.Entry), k.variants...)
	}
	return append(list, names.Entry{Name: All, About: "every kind that can act on the system, except rolling, skew, slow-disk and terminate"})
}

// Parse reads a nemesis such as "crash+partition:halves+reset@grant" into faults that have
// no times yet. Commas serve as plus signs. The cluster decides what "all" means.
func Parse(spec string, cluster Cluster) ([]Fault, error) {
	var asked []Fault
	for _, term := range terms(spec) {
		faults, err := parseTerm(term, cluster)
		if err != nil {
			return nil, err
		}
		asked = append(asked, faults...)
	}
	return asked, nil
}

func terms(spec string) []string { return strings.Split(strings.ReplaceAll(spec, ",", "+"), "+") }

// NamesAll reports whether "all" is among the terms of a nemesis.
func NamesAll(spec string) bool {
	return slices.ContainsFunc(terms(spec), func(term string) bool {
		name, _, _ := strings.Cut(term, "@")
		return strings.EqualFold(strings.TrimSpace(name), All)
	})
}

func parseTerm(term string, cluster Cluster) ([]Fault, error) {
	term, when, err := cutMoment(term)
	if err != nil {
		return nil, err
	}
	entry, param, err := names.Pick("nemesis", term, append(names.Entries(kinds), names.Entry{Name: All}, names.Entry{Name: None}))
	switch {
	case err != nil || entry.Name == None:
		return nil, err
	case entry.Name == All:
		return everyKind(cluster, when), nil
	}
	f := Fault{Target: param}
	if parse := (Fault{Kind: entry.Name}).kind().parse; parse != nil {
		f, err = parse(param)
	}
	f.Kind, f.When = entry.Name, when
	if standsFor := f.kind().standsFor; standsFor != nil {
		return standsFor(f, cluster), err
	}
	return []Fault{f}, err
}

// everyKind has a fault of each kind that can act on the cluster at that moment.
func everyKind(cluster Cluster, when Moment) (faults []Fault) {
	for _, k := range kinds {
		noReply := k.hitsReplies && when != "" && !when.ofAMessage()
		if k.unavailable(cluster) == nil && !k.notInAll && !noReply {
			faults = append(faults, Fault{Kind: k.Name, When: when})
		}
	}
	return faults
}

// cutMoment splits "pause:n1@grant". A node's name may hold an @ too, so after a colon only a known moment counts.
func cutMoment(term string) (rest string, when Moment, err error) {
	i := strings.LastIndex(term, "@")
	if i < 0 {
		return term, "", nil
	}
	entry, _, err := names.Pick("moment", term[i+1:], Moments())
	if err != nil && strings.Contains(term[:i], ":") {
		return term, "", nil
	}
	return term[:i], Moment(entry.Name), err
}

// Spell lists the kinds in a schedule in the syntax of the nemesis setting, such as "crash+pause".
func Spell(schedule []Fault) string {
	var list []string
	for _, f := range schedule {
		if name := f.kind().Name; !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return cmp.Or(strings.Join(list, "+"), None)
}

// CheckAsked refuses a schedule that lacks one of the faults asked for, since the run would claim to pass a fault
// that never happened. It accepts an empty schedule, whose run gets the verdict unknown.
func CheckAsked(asked, schedule []Fault) error {
	for _, want := range asked {
		if len(schedule) > 0 && !slices.ContainsFunc(schedule, want.matches) {
			return fmt.Errorf("it asks for %s, and the list of faults has none: remove the key nemesis to run that list, or the key faults to draw a new one",
				strings.TrimSuffix(want.Kind+":"+want.Shape, ":"))
		}
	}
	return nil
}

// matches reports whether a scheduled fault has the kind and the shape that f asks for.
func (f Fault) matches(scheduled Fault) bool {
	return scheduled.kind().Name == f.Kind && (f.Shape == "" || strings.EqualFold(f.Shape, cmp.Or(scheduled.Shape, isolate)))
}
