package plan

import (
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/nemesis"
)

type faultField struct {
	names.Entry
	value value
}

// faultFields are a fault's keys besides "group", which is a list.
func faultFields(f *nemesis.Fault) []faultField {
	field := func(name string, v value) faultField { return faultField{names.Entry{Name: name}, v} }
	return []faultField{
		field("kind", word{&f.Kind}), field("shape", word{&f.Shape}),
		field("target", word{&f.Target}), field("peer", word{&f.Peer}),
		field("at", span{&f.At, 0}), field("for", span{&f.For, 0}),
		field("when", choice[nemesis.Moment]{&f.When, "moment", nemesis.Moments}), field("step", count{&f.Step, 1, 1000}), field("within", span{&f.Within, 0}),
		field("delay", span{&f.Delay, 0}), field("jitter", span{&f.Jitter, 0}),
		field("loss", chance{&f.Loss}), field("by", jump{&f.By}), field("wipe", toggle{&f.Wipe}), field("replaced", toggle{&f.Replaced}),
		field("optional", toggle{&f.Optional}), field("after-recovery", toggle{&f.AfterRecovery}),
	}
}

func (p *Plan) readFaults(node ast.Node) error {
	p.Faults = []nemesis.Fault{}
	return eachItem(node, func(item ast.Node) error {
		f, err := readFault(item)
		p.lines[faultKey(len(p.Faults))] = lineOf(item)
		p.Faults = append(p.Faults, f)
		return err
	})
}

func readFault(node ast.Node) (f nemesis.Fault, err error) {
	fields := append(faultFields(&f), faultField{Entry: names.Entry{Name: "group"}})
	timed := false
	err = eachKey(node, func(key string, node ast.Node) error {
		field, _, err := names.Pick("key of a fault", key, fields)
		if err != nil {
			return err
		}
		if key == "group" {
			f.Group, err = scalars(node)
			return err
		}
		text, err := scalar(node)
		if err != nil {
			return err
		}
		timed = timed || key == "at"
		return field.value.set(text)
	})
	if err == nil && (f.Kind == "" || !timed) {
		err = errors.New("a fault needs `kind` and `at`")
	}
	if kind, shape, ok := strings.Cut(f.Kind, ":"); ok && f.Shape == "" && strings.EqualFold(kind, "partition") {
		f.Kind, f.Shape = kind, shape // as the nemesis setting spells it
	}
	f.Kind, f.Shape = strings.ToLower(f.Kind), strings.ToLower(f.Shape)
	return f, err
}

func writeFault(f nemesis.Fault) string {
	var parts []string
	for _, field := range faultFields(&f) {
		text := field.value.get()
		if field.Name == "at" {
			text = f.At.String()
		}
		if text != "" {
			parts = append(parts, field.Name+": "+quote(text))
		}
	}
	if f.Group != nil {
		parts = append(parts, "group: "+quoteAll(f.Group))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// firstKinds are those that "all" meant in the first plans of this version.
var firstKinds = []string{"crash", "restart", "pause", "partition", "delay", "reset", "clog"}

// PredatesKindOf reports whether the plan's list of faults may have been saved before "all" came to include that fault's kind.
func (p Plan) PredatesKindOf(f nemesis.Fault) bool {
	return !slices.Contains(firstKinds, f.Kind) && !slices.ContainsFunc(p.Faults, func(listed nemesis.Fault) bool { return listed.Kind == f.Kind })
}
