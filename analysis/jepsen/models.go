package jepsen

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis/names"
)

// function is an operation's :f.
type function string

const (
	fAcquire function = "acquire"
	fRelease function = "release"
	fRead    function = "read"
	fWrite   function = "write"
	fCAS     function = "cas"
)

type model struct {
	names.Entry
	functions []function
}

var models = []model{
	{names.Entry{Name: "mutex", About: "one lock, free at first: acquire, release"}, []function{fAcquire, fRelease}},
	{names.Entry{Name: "register", About: "one value, empty at first: read, write"}, []function{fRead, fWrite}},
	{names.Entry{Name: "cas-register", About: "a register with compare-and-set: read, write, cas"}, []function{fRead, fWrite, fCAS}},
}

// Models returns the models that [Check] knows.
func Models() []names.Entry { return names.Entries(models) }

func (m model) admit(f function) error {
	if slices.Contains(m.functions, f) {
		return nil
	}
	var known []string
	for _, own := range m.functions {
		known = append(known, string(own))
	}
	hint := ""
	if i := slices.IndexFunc(models, func(other model) bool { return slices.Contains(other.functions, f) }); i >= 0 {
		hint = fmt.Sprintf("; the model %s has it", models[i].Name)
	}
	return fmt.Errorf("a %s has no operation %.40q, only %s%s", m.Name, f, strings.Join(known, ", "), hint)
}

// effect is an operation of any model as a guarded write to one cell. A mutex
// is a cell that is either empty or held.
type effect struct {
	needs  value // or anything
	leaves value // or anything, which leaves it alone
}

func (e effect) apply(v value) (_ value, ok bool) {
	if e.needs != anything && e.needs != v {
		return v, false
	}
	if e.leaves == anything {
		return v, true
	}
	return e.leaves, true
}

func effectOf(f function, d datum) (effect, error) {
	switch f {
	case fAcquire:
		return effect{empty, held}, nil
	case fRelease:
		return effect{held, empty}, nil
	case fWrite:
		return effect{anything, d.whole}, nil
	case fCAS:
		if !d.isPair {
			return effect{}, errors.New("a cas needs the value [old new]")
		}
		return effect{d.pair[0], d.pair[1]}, nil
	}
	if d.whole == empty {
		return effect{anything, anything}, nil
	}
	return effect{d.whole, anything}, nil
}

func (h *history) describe(op operation) string {
	switch op.f {
	case fRead:
		return "read of " + h.values.show(op.needs)
	case fWrite:
		return "write of " + h.values.show(op.leaves)
	case fCAS:
		return "cas from " + h.values.show(op.needs) + " to " + h.values.show(op.leaves)
	}
	return string(op.f)
}

func (h *history) describeCell(v value) string {
	if v == empty && slices.Contains(h.model.functions, fAcquire) {
		return "free"
	}
	return h.values.show(v)
}

// need says what an order must do for op to take effect.
func (h *history) need(op operation) string {
	switch op.f {
	case fAcquire:
		return "leaves the lock free for it"
	case fRelease:
		return "leaves the lock held for it"
	}
	return "leaves " + h.values.show(op.needs) + " in the register for it"
}
