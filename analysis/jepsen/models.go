package jepsen

import (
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

// model is the rules that a history is judged by. The names of the models and
// their rules follow Knossos, and Jepsen's suites for Hazelcast and etcd.
type model struct {
	names.Entry
	functions []function
	holds     int64 // how many times at once a lock's owner may hold it; 0 for a register
	owners    bool  // only the client that holds the lock may release it
	fences    bool  // each new holder's fence is above all earlier ones
	versions  bool  // a register's values are [version value], and each update adds one to the version
}

var (
	lockFunctions = []function{fAcquire, fRelease}
	casFunctions  = []function{fRead, fWrite, fCAS}
)

var models = []model{
	{Entry: names.Entry{Name: "mutex", About: "one lock, free at first: acquire, release"}, functions: lockFunctions, holds: 1},
	{Entry: names.Entry{Name: "register", About: "one value, empty at first: read, write"}, functions: []function{fRead, fWrite}},
	{Entry: names.Entry{Name: "cas-register", About: "a register with compare-and-set: read, write, cas"}, functions: casFunctions},
	{Entry: names.Entry{Name: "versioned-register", About: "etcd's cas-register, whose values are [version value]"}, functions: casFunctions, versions: true},
	{Entry: names.Entry{Name: "owner-aware-mutex", About: "a mutex that only its holder may release"},
		functions: lockFunctions, holds: 1, owners: true},
	{Entry: names.Entry{Name: "fenced-mutex", About: "an owner-aware-mutex whose fences must rise"},
		functions: lockFunctions, holds: 1, owners: true, fences: true},
	{Entry: names.Entry{Name: "reentrant-mutex", Param: "holds", About: "an owner-aware-mutex that its owner may hold that many times (2)"},
		functions: lockFunctions, holds: 2, owners: true},
	{Entry: names.Entry{Name: "reentrant-fenced-mutex", Param: "holds", About: "a reentrant-mutex whose fences must rise, but not on reentry"},
		functions: lockFunctions, holds: 2, owners: true, fences: true},
}

func (m model) isLock() bool { return m.holds > 0 }

// withArticle gives "a mutex", or "an owner-aware-mutex".
func (m model) withArticle() string {
	if strings.ContainsAny(m.Name[:1], "aeiou") {
		return "an " + m.Name
	}
	return "a " + m.Name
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
	return fmt.Errorf("%s has no operation %.40q, only %s%s", m.withArticle(), f, strings.Join(known, ", "), hint)
}

// object is the state of a register or a lock.
type object struct {
	value  value // a register's value, or a lock's owner
	count  int64 // a register's version, or how many times a lock is held
	fence  int64 // the highest so far
	fenced bool  // the lock's present owner was given that fence
}

// effect is all that a model needs to know of an operation. A value that the
// history does not give is [anything], and is not checked.
type effect struct {
	f          function
	needs      value // what a read or a cas found in the register
	leaves     value // what a write or a cas put there
	version    int64 // the register's after the operation, if hasVersion
	hasVersion bool
	owner      value // the client that acquires or releases
	fence      int64 // 0 if it is not known, as in Hazelcast
}

// apply returns the object after e, and whether the model allows e. The counts
// and the fence advance even if it does not, which [history.split] relies on.
func (m model) apply(o object, e effect) (_ object, ok bool) {
	if m.isLock() {
		return m.applyToLock(o, e)
	}
	ok = e.needs == anything || e.needs == o.value
	if e.f != fRead {
		o.value = e.leaves
	} else if e.needs != anything {
		o.value = e.needs
	}
	if m.versions && e.f != fRead {
		o.count++
	}
	return o, ok && (!e.hasVersion || e.version == o.count)
}

func (m model) applyToLock(o object, e effect) (_ object, ok bool) {
	ok = o.count == 0 || o.value == e.owner || o.value == anything || e.owner == anything
	if o.count == 0 || e.owner != anything {
		o.value = e.owner
	}
	if e.fence != 0 {
		ok = ok && (o.fenced && e.fence == o.fence || !o.fenced && e.fence > o.fence)
		o.fence, o.fenced = max(o.fence, e.fence), true
	}
	if e.f == fAcquire {
		o.count++
	} else {
		o.count--
	}
	if o.count == 0 {
		o = object{fence: o.fence}
	}
	return o, ok && 0 <= o.count && o.count <= m.holds
}

func (h *history) describe(op operation) string {
	text := string(op.f)
	switch op.f {
	case fRead:
		text += " of " + h.values.show(op.needs)
	case fWrite:
		text += " of " + h.values.show(op.leaves)
	case fCAS:
		text += " from " + h.values.show(op.needs) + " to " + h.values.show(op.leaves)
	}
	if op.hasVersion {
		text += fmt.Sprint(" at version ", op.version)
	}
	if op.fence != 0 {
		text += fmt.Sprint(" with the fence ", op.fence)
	}
	return text
}

func (h *history) describeObject(o object) string {
	text := h.values.show(o.value)
	switch {
	case h.model.versions:
		text += fmt.Sprint(" at version ", o.count)
	case !h.model.isLock():
	case o.count == 0:
		text = "free"
	case !h.model.owners:
		text = "held"
	default:
		text = fmt.Sprintf("held by %s (holds: %d)", text, o.count)
	}
	if h.model.fences {
		text += fmt.Sprint(", highest fence ", o.fence)
	}
	return text
}

// need says what an order must do for op to take effect.
func (h *history) need(op operation) string {
	switch {
	case op.f == fAcquire:
		text := "leaves the lock free for it"
		if op.fence != 0 {
			text += fmt.Sprint(" with every earlier fence below ", op.fence)
		}
		if h.model.holds > 1 {
			text += fmt.Sprintf(", or held by %s fewer than %d times", h.values.show(op.owner), h.model.holds)
			if op.fence != 0 {
				text += " under that fence"
			}
		}
		return text
	case op.f == fRelease && op.owner != anything:
		return "leaves the lock held by " + h.values.show(op.owner)
	case op.f == fRelease:
		return "leaves the lock held for it"
	case !op.hasVersion:
		return "leaves " + h.values.show(op.needs) + " in the register for it"
	case op.f != fRead:
		op.version--
	}
	return fmt.Sprintf("leaves %s in the register at version %d for it", h.values.show(op.needs), op.version)
}
