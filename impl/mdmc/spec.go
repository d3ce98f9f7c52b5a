package mdmc

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/internal/detector"
	"github.com/dining-chaos/chaos/impl/internal/replicas"
	"github.com/dining-chaos/chaos/impl/lower"
)

// Mode says what a lock does about a suspected member.
type Mode string

// The modes.
const (
	Wait    Mode = "wait"    // callers get a 503, and exclusion is never broken
	Proceed Mode = "proceed" // wait-free, and exclusion is eventual
)

// DefaultHold is [Spec.Hold] unless it is given. [Sidecar.Leave] may need that long.
const DefaultHold = 30 * time.Second

const (
	defaultDeadline = 10 * time.Second
	defaultQueue    = 1000
)

// ClientHeader is how a client announces itself (6.2.5).
const ClientHeader = "Chaos-Client"

const maxSpec = 16 << 10

// Spec is what to install. Only Component is needed. [SpecSettings] describes the fields.
type Spec struct {
	Component string `json:"component"`
	Name      string `json:"name,omitempty"`
	Template  string `json:"template,omitempty"`

	Acquire   []string      `json:"acquire,omitempty"`
	Release   []string      `json:"release,omitempty"`
	OnSuspect Mode          `json:"on_suspect,omitempty"`
	Deadline  time.Duration `json:"deadline_ns,omitempty"`
	Hold      time.Duration `json:"hold_ns,omitempty"`
	Queue     int           `json:"queue,omitempty"`
	Lower     string        `json:"lower,omitempty"`
	Detector  string        `json:"detector,omitempty"`

	Score   string   `json:"score,omitempty"`
	Of      string   `json:"of,omitempty"`
	Command []string `json:"command,omitempty"`
	Min     int      `json:"min,omitempty"`
	Max     int      `json:"max,omitempty"`
	Cap     int      `json:"cap,omitempty"`
	Health  string   `json:"health,omitempty"`
}

// Setting is a flag, and the key of the same name in a configuration file.
type Setting[T any] struct {
	names.Entry
	List bool // it may be given again, to add to a list
	Set  func(to *T, text string) error
}

func setting[T any](name, param, about string, set func(*T, string) error) Setting[T] {
	return Setting[T]{Entry: names.Entry{Name: name, Param: param, About: about}, Set: set}
}

func textSetting[T any](name, param, about string, field func(*T) *string) Setting[T] {
	return setting(name, param, about, func(to *T, text string) error {
		*field(to) = strings.TrimSpace(text)
		return nil
	})
}

func nameSetting[T any](name, noun, about string, field func(*T) *string) Setting[T] {
	return setting(name, "NAME", about, func(to *T, text string) error {
		*field(to) = strings.TrimSpace(text)
		return checkName(noun, *field(to))
	})
}

func listSetting[T any](name, param, about string, field func(*T) *[]string) Setting[T] {
	s := setting(name, param, about, func(to *T, text string) error {
		*field(to) = append(*field(to), text)
		return nil
	})
	s.List = true
	return s
}

func spanSetting[T any](name, about string, field func(*T) *time.Duration) Setting[T] {
	return setting(name, "DURATION", about, func(to *T, text string) (err error) {
		*field(to), err = names.Duration(text, time.Millisecond, 24*time.Hour)
		return err
	})
}

func countSetting[T any](name, about string, most int, field func(*T) *int) Setting[T] {
	return setting(name, "N", about, func(to *T, text string) (err error) {
		*field(to), err = names.Int(text, 1, most)
		return err
	})
}

// SpecSettings lists what a [Spec] takes besides its component and its command.
func SpecSettings() []Setting[Spec] {
	return []Setting[Spec]{
		nameSetting("group", "group", "the group's name (default: the component's)", func(s *Spec) *string { return &s.Name }),
		textSetting("template", "EXPR", "which targets are relevant, by target, labels, state, users and components (default: all)", func(s *Spec) *string { return &s.Template }),
		listSetting("acquire", "ROUTE", "calls that take the lock, as in \"POST /jobs/*\" (default: all)", func(s *Spec) *[]string { return &s.Acquire }),
		listSetting("release", "ROUTE", "calls whose end frees the lock (default: the call that took it)", func(s *Spec) *[]string { return &s.Release }),
		textSetting("on-suspect", "MODE", "wait for a suspected member (the default), or proceed without it", func(s *Spec) *string { return (*string)(&s.OnSuspect) }),
		spanSetting("deadline", "how long a call may be held before it gets a 503 (default 10s)", func(s *Spec) *time.Duration { return &s.Deadline }),
		spanSetting("hold", "how long the lock is kept for a client that has hung up or gone silent (default 30s)", func(s *Spec) *time.Duration { return &s.Hold }),
		countSetting("queue", "how many calls a sidecar holds for one target (default 1000)", 100_000, func(s *Spec) *int { return &s.Queue }),
		textSetting("lower", "STRATEGY", "dining's Lower strategy (default below-min)", func(s *Spec) *string { return &s.Lower }),
		textSetting("detector", "KIND", "a failure detector of the group's own, as in fixed:2s", func(s *Spec) *string { return &s.Detector }),
		textSetting("score", "EXPR", "election: how good a leader this sidecar would be", func(s *Spec) *string { return &s.Score }),
		textSetting("of", "GROUP", "monitor, auto-swap, mask: the lock group to look after (default: every one)", func(s *Spec) *string { return &s.Of }),
		countSetting("min", "replicas: more are started when this many are left (default 3)", replicas.MaxCap, func(s *Spec) *int { return &s.Min }),
		countSetting("max", "replicas: how many there are then (default min + 1)", replicas.MaxCap, func(s *Spec) *int { return &s.Max }),
		countSetting("cap", "replicas: the most that crashes can raise max to (default 16)", replicas.MaxCap, func(s *Spec) *int { return &s.Cap }),
		textSetting("health", "PATH", "replicas: what a server must answer to stay in use (default: it only has to run)", func(s *Spec) *string { return &s.Health }),
	}
}

// recipe is a spec that has been checked.
type recipe struct {
	Spec
	factory          Factory
	param            string
	template         *formula
	acquire, release routes // release is empty if each call frees the lock itself
}

// Check says what is wrong with the spec, if anything.
func (s Spec) Check() error {
	_, err := s.compile()
	return err
}

// A counted repeat here would cost every node megabytes at its start.
var plainName = regexp.MustCompile(`^[\pL\pN][\pL\pN_.:@\[\]-]*$`)

func checkName(noun, name string) error {
	if utf8.RuneCountInString(name) > 100 || !plainName.MatchString(name) {
		return fmt.Errorf("%.60q cannot name a %s: use up to 100 letters, digits and _.:@-, with no spaces", name, noun)
	}
	return nil
}

// compile fills in the defaults, so that two spellings of a spec come out equal.
func (s Spec) compile() (r recipe, err error) {
	if size := len(encode(s)); size > maxSpec {
		return r, fmt.Errorf("the install takes %d bytes, past the limit of %d", size, maxSpec)
	}
	if r.factory, r.param, err = names.Pick("component", s.Component, registry); err != nil {
		return r, err
	}
	r.Spec = s
	r.Component = strings.TrimSuffix(r.factory.Name+":"+r.param, ":")
	r.Name = cmp.Or(s.Name, r.factory.Name)
	if r.template, err = compileTemplate(s.Template); err != nil {
		return r, err
	}
	if err := cmp.Or(checkName("group", r.Name), r.checkUnused(), r.checkDetector(), r.compileLock()); err != nil {
		return r, err
	}
	if r.factory.Check != nil {
		err = r.factory.Check(r.Spec, r.param)
	}
	return r, err
}

// checkUnused refuses a setting that would silently do nothing.
func (r *recipe) checkUnused() error {
	lock, meta := r.factory.Kind.locks(), r.factory.tend != nil
	for _, s := range []struct {
		name         string
		given, taken bool
	}{
		{"acquire", r.Acquire != nil, lock}, {"release", r.Release != nil, lock}, {"on-suspect", r.OnSuspect != "", lock},
		{"deadline", r.Deadline != 0, lock}, {"hold", r.Hold != 0, lock}, {"queue", r.Queue != 0, lock}, {"lower", r.Lower != "", lock},
		{"detector", r.Detector != "", r.factory.Kind != Local},
		{"template", r.Template != "", !meta}, {"of", r.Of != "", meta},
		{"score", r.Score != "", false}, {"command", r.Command != nil, false},
		{"min", r.Min != 0, false}, {"max", r.Max != 0, false}, {"cap", r.Cap != 0, false}, {"health", r.Health != "", false},
	} {
		if s.given && !s.taken && !slices.Contains(r.factory.takes, s.name) {
			return fmt.Errorf("%s takes no %s", r.factory.Name, s.name)
		}
	}
	return nil
}

func (r *recipe) checkDetector() error {
	_, err := detector.Parse(cmp.Or(r.Detector, detector.Default), detector.DefaultHeartbeat)
	return err
}

func (r *recipe) compileLock() (err error) {
	if !r.factory.Kind.locks() {
		return nil
	}
	r.Deadline, r.Hold, r.Queue = cmp.Or(r.Deadline, defaultDeadline), cmp.Or(r.Hold, DefaultHold), cmp.Or(r.Queue, defaultQueue)
	r.OnSuspect = cmp.Or(Mode(strings.ToLower(string(r.OnSuspect))), Wait)
	switch {
	case r.OnSuspect != Wait && r.OnSuspect != Proceed:
		return names.Unknown("on-suspect mode", string(r.OnSuspect), []string{string(Wait), string(Proceed)})
	case r.Deadline < 0 || r.Hold < 0 || r.Queue < 0:
		return errors.New("deadline, hold and queue cannot be negative")
	case len(r.Acquire) == 0 && len(r.Release) > 0:
		return errors.New("a release route needs an acquire route")
	case len(r.Acquire) == 0:
		r.Acquire = []string{"*"}
	case slices.Equal(r.Acquire, r.Release):
		r.Release = nil
	}
	if _, err := lower.New(cmp.Or(r.Lower, lower.Default)); err != nil {
		return err
	}
	if r.acquire, err = parseRoutes(r.Acquire); err != nil {
		return err
	}
	r.release, err = parseRoutes(r.Release)
	return err
}
