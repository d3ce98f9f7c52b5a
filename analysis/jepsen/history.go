package jepsen

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	largestFile = 256 << 20 // bytes
	mostEntries = 2_000_000

	never = math.MaxInt32 // the end of an operation that may yet take effect
)

// operation is an invocation with its completion. Its times are places among the entries.
type operation struct {
	effect
	f          function
	process    string
	start, end int
	line       int // of the completion, or else of the invocation
}

// history holds the operations that bear on the verdict, in the order of their invocations.
type history struct {
	model                            model
	values                           *values
	operations                       []operation
	completed, failed, indeterminate int
}

// pairer joins each invocation to the next entry of its process.
type pairer struct {
	*history
	index int
	open  map[string]invocation
	key   string
}

type invocation struct {
	operation
	argument datum
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func read(r io.Reader, m model) (*history, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, encoding.BOMOverride(transform.Nop)), largestFile+1))
	if err != nil {
		return nil, err
	}
	if len(text) > largestFile {
		return nil, fmt.Errorf("the history is larger than the limit of %d MiB", largestFile>>20)
	}
	p := pairer{history: &history{model: m, values: newValues()}, open: map[string]invocation{}}
	if err := (&scanner{text: lineEnds.Replace(string(text))}).entries(p.visit); err != nil {
		return nil, err
	}
	if p.index == 0 {
		return nil, errors.New("the history has no entries")
	}
	for _, call := range p.open {
		p.leaveOpen(call)
	}
	slices.SortFunc(p.operations, func(a, b operation) int { return a.start - b.start })
	return p.history, nil
}

func (p *pairer) visit(e entry) error {
	if err := p.take(e); err != nil {
		return fmt.Errorf("line %d (entry %d): %w", e.line, p.index, err)
	}
	p.index++
	return nil
}

func (p *pairer) take(e entry) error {
	process, f := word(e.process), function(keyword(e.f))
	switch {
	case p.index == mostEntries:
		return fmt.Errorf("more than the limit of %d entries", mostEntries)
	case keyword(process) == "nemesis":
		return nil
	case process == "" || process == "nil" || process == "null" || e.kind == "" || f == "":
		return errors.New("an entry needs a process, a type and an f")
	case len(process) > 64 || !printable(process):
		return fmt.Errorf("the process %.40q is not a number or a short name", process)
	}
	if err := cmp.Or(p.model.admit(f), p.checkKey(e.key)); err != nil {
		return err
	}
	switch kind := keyword(e.kind); kind {
	case "invoke":
		return p.invoke(e, operation{f: f, process: process, start: p.index, end: never, line: e.line})
	case "ok", "fail", "info":
		return p.complete(e, kind, process, f)
	default:
		return fmt.Errorf("the type %.40q is not invoke, ok, fail or info", kind)
	}
}

func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

// errKeyed stops many objects from being judged as one, which would be a false alarm.
var errKeyed = errors.New("the history is of several keys, but a model is of one: check each key's own, as Jepsen saves them in independent/KEY/history.edn")

func (p *pairer) checkKey(key string) error {
	if p.key = cmp.Or(p.key, key); key != "" && key != p.key {
		return errKeyed
	}
	return nil
}

// datum passes over a mutex's values, which mean nothing to the model. It
// knows a history of several keys by the [key nil] of a call that takes no argument.
func (p *pairer) datum(e entry, f function, isCall bool) (datum, error) {
	d, err := p.values.decode(e.value, e.isJSON)
	switch {
	case isCall && f != fWrite && f != fCAS && d.isPair && d.pair[1] == empty:
		return datum{}, errKeyed
	case f == fAcquire || f == fRelease:
		return datum{}, nil
	}
	return d, err
}

func (p *pairer) invoke(e entry, op operation) error {
	if earlier, ok := p.open[op.process]; ok {
		return fmt.Errorf("process %s invokes again, but its %s of line %d has not completed", op.process, earlier.f, earlier.line)
	}
	argument, err := p.datum(e, op.f, true)
	if err != nil {
		return err
	}
	if op.f == fWrite && e.value == "" {
		return errors.New("a write needs a value")
	}
	op.effect, err = effectOf(op.f, argument)
	p.open[op.process] = invocation{op, argument}
	return err
}

func (p *pairer) complete(e entry, kind, process string, f function) error {
	call, ok := p.open[process]
	if !ok {
		return fmt.Errorf("process %s completes a %s that it has not invoked", process, f)
	}
	if call.f != f {
		return fmt.Errorf("process %s completes a %s, but invoked a %s at line %d", process, f, call.f, call.line)
	}
	delete(p.open, process)
	switch kind {
	case "fail":
		p.failed++
	case "info":
		p.leaveOpen(call)
	default:
		return p.succeed(e, call)
	}
	return nil
}

func (p *pairer) succeed(e entry, call invocation) error {
	answer, err := p.datum(e, call.f, false)
	switch {
	case err != nil:
		return err
	case call.f == fRead && e.value == "":
		return errors.New("a read that succeeded needs a value, if only nil")
	case call.f == fRead, call.argument.whole == empty:
		call.effect, err = effectOf(call.f, answer)
	case answer.whole != empty && answer != call.argument:
		return fmt.Errorf("process %s's %s completes with the value %s, but was invoked with %s",
			call.process, call.f, p.values.show(answer.whole), p.values.show(call.argument.whole))
	}
	p.completed++
	if call.end, call.line = p.index, e.line; call.effect != (effect{anything, anything}) {
		p.operations = append(p.operations, call.operation)
	}
	return err
}

func (p *pairer) leaveOpen(call invocation) {
	p.indeterminate++
	if call.f != fRead {
		p.operations = append(p.operations, call.operation)
	}
}
