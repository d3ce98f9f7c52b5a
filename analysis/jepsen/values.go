package jepsen

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"olympos.io/encoding/edn"
)

const longestValue = 64 << 10 // bytes

// value numbers the distinct values of a history, so that the search compares integers.
type value int32

const (
	anything value = iota - 1
	empty          // nil
)

// datum is an entry's :value.
type datum struct {
	whole         value
	pair          *[2]datum // if it is a vector of two
	client, fence value     // if it is a map with those keys, as Hazelcast's locks give
}

type values struct {
	texts   []string // by value, in one canonical spelling
	numbers map[string]value
	decoded map[string]datum // by spelling, as few are distinct and decoding is slow
}

func newValues() *values {
	return &values{texts: []string{empty: "nil"}, numbers: map[string]value{"nil": empty}, decoded: map[string]datum{"": {}}}
}

// integer reads a version or a fence. It takes nil for 0.
func (vs *values) integer(noun string, v value) (int64, error) {
	n, err := strconv.ParseInt(vs.texts[v], 10, 64)
	if err != nil && v != empty {
		return 0, fmt.Errorf("the %s %s is not a whole number of 64 bits", noun, vs.show(v))
	}
	return n, nil
}

func (vs *values) show(v value) string {
	const longest = 60
	if v == anything {
		return "any value"
	}
	if text := []rune(vs.texts[v]); len(text) > longest {
		return string(text[:longest]) + "..."
	}
	return vs.texts[v]
}

func (vs *values) decode(text string, isJSON bool) (datum, error) {
	if d, ok := vs.decoded[text]; ok {
		return d, nil
	}
	if len(text) > longestValue {
		return datum{}, fmt.Errorf("a value is longer than the limit of %d KiB", longestValue>>10)
	}
	tree, err := unmarshal(text, isJSON)
	if err != nil {
		return datum{}, fmt.Errorf("cannot read the value %.40q: %w", text, err)
	}
	d := vs.datum(tree, 0)
	vs.decoded[text] = d
	return d, nil
}

func (vs *values) datum(tree any, depth int) datum {
	const deepestPair = 2 // as in [version [old new]]
	d := datum{whole: vs.number(canonical(tree))}
	var client, fence any
	switch t := tree.(type) {
	case []any:
		if len(t) == 2 && depth < deepestPair {
			d.pair = &[2]datum{vs.datum(t[0], depth+1), vs.datum(t[1], depth+1)}
		}
	case map[any]any:
		client, fence = t[edn.Keyword("client")], t[edn.Keyword("fence")]
	case map[string]any:
		client, fence = t["client"], t["fence"]
	}
	d.client, d.fence = vs.number(canonical(client)), vs.number(canonical(fence))
	return d
}

func unmarshal(text string, isJSON bool) (tree any, err error) {
	if isJSON {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber() // a float64 would make two large integers equal
		err = decoder.Decode(&tree)
		return tree, err
	}
	decoder := edn.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&tree); err != nil {
		return nil, err
	}
	if rest := new(any); !errors.Is(decoder.Decode(rest), io.EOF) {
		return nil, errors.New("it is not one EDN value")
	}
	return tree, nil
}

func (vs *values) number(text string) value {
	v, ok := vs.numbers[text]
	if !ok {
		v = value(len(vs.texts))
		vs.texts, vs.numbers[text] = append(vs.texts, text), v
	}
	return v
}

// canonical spells equal values alike and unequal ones differently. As in
// Clojure, 1 equals 1N but not 1.0, and a list equals a vector.
func canonical(tree any) string {
	switch t := tree.(type) {
	case nil:
		return "nil"
	case *any:
		return canonical(*t)
	case string:
		return strconv.Quote(t)
	case rune:
		return strconv.QuoteRune(t)
	case big.Int:
		return t.String()
	case json.Number:
		if x, err := t.Float64(); err == nil && strings.ContainsAny(t.String(), ".eE") {
			return canonical(x)
		}
	case float64:
		text := strconv.FormatFloat(t, 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return text
	case edn.Tag:
		return "#" + t.Tagname + " " + canonical(t.Value)
	case []any:
		return "[" + strings.Join(lists.Map(t, canonical), " ") + "]"
	case map[any]bool:
		return "#" + unordered(t, func(member any, _ bool) string { return canonical(member) })
	case map[any]any:
		return unordered(t, func(k, v any) string { return canonical(k) + " " + canonical(v) })
	case map[string]any:
		return unordered(t, func(k string, v any) string { return canonical(k) + " " + canonical(v) })
	case []byte:
		return fmt.Sprintf("#bytes %q", t)
	}
	return fmt.Sprint(tree)
}

func unordered[K comparable, V any](m map[K]V, spell func(K, V) string) string {
	var items []string
	for k, v := range m {
		items = append(items, spell(k, v))
	}
	slices.Sort(items)
	return "{" + strings.Join(items, ", ") + "}"
}
