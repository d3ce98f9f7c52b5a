package verify

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"unsafe"

	"github.com/dining-chaos/chaos/harness/system"
	"github.com/dining-chaos/chaos/impl/lower"
)

// fingerprint stands for a node's state. Two states share one by chance with odds of 2^-128.
type fingerprint [16]byte

func digest(data []byte) fingerprint {
	sum := sha256.Sum256(data)
	return fingerprint(sum[:16])
}

// encoder writes down all that can be reached from a value, by reflection, so that no variable has to be listed.
// Only the variables of a closure are beyond it. It is not safe for concurrent use.
type encoder struct {
	data    []byte
	visited []visit // a pointer is written as its place here, so that the encoding tells what is shared
	types   map[reflect.Type]*typeInfo
	// unseen says why the encoding may leave something out, if it may.
	unseen string
}

type visit struct {
	at unsafe.Pointer
	as *typeInfo
}

// typeInfo saves asking the reflect package the same things over and over.
type typeInfo struct {
	number uint64
	kind   reflect.Kind
	fields []field
	elem   *typeInfo
	// constant holds for the run's settings, which no node may change.
	constant bool
	strategy bool
}

type field struct {
	index int
	*typeInfo
}

var closureName = regexp.MustCompile(`\.func\d+(\.\d+)*$|-fm$`)

func newEncoder() *encoder { return &encoder{types: map[reflect.Type]*typeInfo{}} }

// fingerprint returns that of a machine, or why the machine may hold more than can be seen.
func (e *encoder) fingerprint(m *machine) (_ fingerprint, unseen string) {
	if c := m.stepper.Undeclared(); c != nil {
		return fingerprint{}, fmt.Sprintf("its component %q does not call DeclareState", c.Name())
	}
	e.data, e.visited, e.unseen = e.data[:0], e.visited[:0], ""
	e.dynamic(reflect.ValueOf(&m.memory))
	return digest(e.data), e.unseen
}

func (e *encoder) info(t reflect.Type) *typeInfo {
	if info := e.types[t]; info != nil {
		return info
	}
	// The address of a type's descriptor names it alike in every encoder.
	info := &typeInfo{
		number: uint64(reflect.ValueOf(t).Pointer()), kind: t.Kind(),
		constant: t == reflect.TypeFor[*system.Run](), strategy: t == reflect.TypeFor[lower.Func](),
	}
	e.types[t] = info
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		info.elem = e.info(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if f := t.Field(i); f.Tag.Get("verify") != "-" {
				info.fields = append(info.fields, field{i, e.info(f.Type)})
			}
		}
	}
	return info
}

func (e *encoder) number(n uint64) { e.data = binary.AppendUvarint(e.data, n) }

// present writes whether v is nil, and reports whether it is not.
func (e *encoder) present(v reflect.Value) bool {
	if v.IsNil() {
		e.number(0)
		return false
	}
	e.number(1)
	return true
}

// dynamic writes a value with its type.
func (e *encoder) dynamic(v reflect.Value) {
	info := e.info(v.Type())
	e.number(info.number)
	e.value(v, info)
}

func (e *encoder) value(v reflect.Value, t *typeInfo) {
	switch t.kind {
	case reflect.Bool:
		if v.Bool() {
			e.number(1)
		} else {
			e.number(0)
		}
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		e.data = binary.AppendVarint(e.data, v.Int())
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		e.number(v.Uint())
	case reflect.Float32, reflect.Float64:
		e.number(math.Float64bits(v.Float()))
	case reflect.String:
		e.number(uint64(v.Len()))
		e.data = append(e.data, v.String()...)
	case reflect.Struct:
		for _, f := range t.fields {
			e.value(v.Field(f.index), f.typeInfo)
		}
	case reflect.Array:
		e.elements(v, t)
	case reflect.Slice:
		if e.present(v) {
			e.elements(v, t)
		}
	case reflect.Interface:
		if e.present(v) {
			e.dynamic(v.Elem())
		}
	case reflect.Pointer:
		if !t.constant && e.present(v) && e.firstVisit(v, t) {
			e.value(v.Elem(), t.elem)
		}
	case reflect.Map:
		if e.present(v) && e.firstVisit(v, t) {
			e.entries(v, t)
		}
	case reflect.Func:
		e.number(uint64(v.Pointer()))
		if t.strategy && !v.IsNil() && closureName.MatchString(runtime.FuncForPC(v.Pointer()).Name()) {
			e.unseen = "its Lower strategy is a closure, whose variables cannot be seen"
		}
	default:
		if !v.IsZero() {
			e.unseen = fmt.Sprintf("its state holds a %s, which cannot be looked into", v.Type())
		}
	}
}

func (e *encoder) elements(v reflect.Value, t *typeInfo) {
	e.number(uint64(v.Len()))
	for i := range v.Len() {
		e.value(v.Index(i), t.elem)
	}
}

func (e *encoder) firstVisit(v reflect.Value, t *typeInfo) bool {
	this := visit{v.UnsafePointer(), t}
	place := slices.Index(e.visited, this)
	if e.number(uint64(place + 1)); place < 0 {
		e.visited = append(e.visited, this)
	}
	return place < 0
}

// entries writes a map in the order of its keys' encodings.
func (e *encoder) entries(v reflect.Value, t *typeInfo) {
	type entry struct {
		order      []byte
		key, value reflect.Value
	}
	var entries []entry
	for key, value := range v.Seq2() {
		size, visits := len(e.data), len(e.visited)
		e.dynamic(key)
		entries = append(entries, entry{slices.Clone(e.data[size:]), key, value})
		e.data, e.visited = e.data[:size], e.visited[:visits]
	}
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.order, b.order) })
	e.number(uint64(len(entries)))
	for _, entry := range entries {
		e.dynamic(entry.key)
		e.value(entry.value, t.elem)
	}
}
