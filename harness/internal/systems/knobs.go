package systems

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/trial"
)

// knob is one setting in a system's parameter, as in election:term=2s+noise=5.
// Plus signs join them, since a comma makes an axis of a comparison.
type knob struct {
	names.Entry
	set func(text string) error
}

func knobFor[T any](name string, into *T, parse func(text string, least, most T) (T, error), least, most T) knob {
	return knob{names.Entry{Name: name}, func(text string) (err error) {
		*into, err = parse(text, least, most)
		return err
	}}
}

func spanKnob(name string, into *time.Duration, least time.Duration) knob {
	return knobFor(name, into, names.Duration, least, time.Hour)
}

// offKnob reads on or off.
func offKnob(name string, off *bool) knob {
	return knob{names.Entry{Name: name}, func(text string) error {
		choice, _, err := names.Pick("value", text, []names.Entry{{Name: "on"}, {Name: "off"}})
		*off = choice.Name == "off"
		return err
	}}
}

// turnKnobs applies the parameter of the plan's system.
func turnKnobs(t *trial.Trial, knobs ...knob) error {
	_, param, given := strings.Cut(t.Plan.System, ":")
	if !given {
		return nil
	}
	var turned []string
	for term := range strings.SplitSeq(strings.ReplaceAll(param, ",", "+"), "+") {
		name, value, _ := strings.Cut(term, "=")
		k, _, err := names.Pick("setting of "+t.System.Name, name, knobs)
		if err != nil {
			return t.Plan.Blame("system", err)
		}
		if slices.Contains(turned, k.Name) {
			return t.Plan.Blame("system", fmt.Errorf("%s is given twice", k.Name))
		}
		if turned = append(turned, k.Name); strings.TrimSpace(value) == "" {
			return t.Plan.Blame("system", fmt.Errorf("write %s=VALUE", k.Name))
		}
		if err := k.set(value); err != nil {
			return t.Plan.Blame("system", fmt.Errorf("%s: %w", k.Name, err))
		}
	}
	return nil
}

// judgeWithoutMeals gives a system that serves no lock its own check, in place
// of those that look at meals.
func judgeWithoutMeals(t *trial.Trial, check string) error {
	if t.Header.Checks = []string{"health", check}; t.System.Suspicions {
		t.Header.Checks = append(t.Header.Checks, "accuracy", "completeness")
	}
	if t.Plan.MaxWait > 0 {
		return t.Plan.Blame("max-wait", fmt.Errorf("nobody waits for a meal in %s", t.System.Name))
	}
	return nil
}
