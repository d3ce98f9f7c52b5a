package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// headerLine is a header as a file holds it.
type headerLine struct {
	Version     json.RawMessage `json:"chaos_history"`
	Nodes       json.RawMessage `json:"nodes"`
	Edges       json.RawMessage `json:"edges"`
	Exclusion   Exclusion       `json:"exclusion"`
	Suspicions  bool            `json:"suspicions"`
	Patience    json.RawMessage `json:"patience_ns"`
	Attribution string          `json:"attribution,omitempty"`
	Asking      bool            `json:"asking,omitempty"`
	Nemesis     []string        `json:"nemesis,omitempty"`
	NotTried    []string        `json:"not_tried,omitempty"`
	Checks      []string        `json:"checks,omitempty"`
	Skip        []string        `json:"skip,omitempty"`
	ExpectFail  []string        `json:"expect_fail,omitempty"`
	MaxWait     json.RawMessage `json:"max_wait_ns,omitempty"`
	Programs    []Program       `json:"programs,omitempty"`
	Promise     string          `json:"promise,omitempty"`
	Lease       json.RawMessage `json:"lease_ns,omitempty"`
	Deadlines   bool            `json:"deadlines,omitempty"`
	Cycle       Cycle           `json:"cycle,omitzero"`
	Limit       Limit           `json:"limit,omitzero"`
	System      *System         `json:"system,omitempty"`

	MaxOutage    json.RawMessage `json:"max_outage_ns,omitempty"`
	Drifts       []float64       `json:"drifts,omitempty"`
	MaxOvertakes *int            `json:"max_overtakes,omitempty"`
	Tuning       Tuning          `json:"tuning,omitzero"`
}

const global = "global"

// leastLimit keeps a rate that is divided by the limit finite.
const leastLimit = 1e-6

// nodeIndex finds a node by its name.
type nodeIndex map[string]Node

func parseHeader(text []byte) (Header, nodeIndex, error) {
	line, err := decodeHeader(text)
	if err != nil {
		return Header{}, nil, err
	}
	h := Header{
		Exclusion: Exclusion(fold(string(line.Exclusion))), Suspicions: line.Suspicions, Patience: span(string(line.Patience)),
		Global: fold(line.Attribution) == global, Asking: line.Asking, Nemesis: line.Nemesis, NotTried: line.NotTried, Programs: line.Programs,
		Checks: foldAll(line.Checks), Skip: foldAll(line.Skip), ExpectFail: foldAll(line.ExpectFail), Deadlines: line.Deadlines, Cycle: line.Cycle,
		Limit: line.Limit, System: line.System, MaxOvertakes: line.MaxOvertakes, Drifts: line.Drifts, Tuning: line.Tuning,
	}
	if h.Promise, err = ParsePromise(line.Promise); err != nil {
		return h, nil, fmt.Errorf(`"promise": %w`, err)
	}
	if line.Lease != nil && string(line.Lease) != "null" {
		h.Lease = span(string(line.Lease))
	}
	if line.MaxWait != nil && string(line.MaxWait) != "null" {
		h.MaxWait = span(string(line.MaxWait))
	}
	if line.MaxOutage != nil && string(line.MaxOutage) != "null" {
		h.MaxOutage = span(string(line.MaxOutage))
	}
	switch {
	case h.Exclusion != Strict && h.Exclusion != Eventual && h.Exclusion != Lease:
		return h, nil, fmt.Errorf(`"exclusion" must be "strict", "eventual" or "lease", not %.40q`, line.Exclusion)
	case h.Lease < 0 || h.Exclusion == Lease && h.Lease == 0:
		return h, nil, errors.New(`"lease_ns" must be a whole number of nanoseconds, and the exclusion "lease" needs one above 0`)
	case h.Patience <= 0:
		return h, nil, errors.New(`"patience_ns" must be a whole number of nanoseconds, above 0 and under 73 years`)
	case h.MaxWait < 0:
		return h, nil, errors.New(`"max_wait_ns" must be a whole number of nanoseconds`)
	case h.MaxOutage < 0:
		return h, nil, errors.New(`"max_outage_ns" must be a whole number of nanoseconds`)
	case h.MaxOvertakes != nil && *h.MaxOvertakes < 0:
		return h, nil, errors.New(`"max_overtakes" must not be below 0`)
	case h.Cycle != Cycle{} && (h.Cycle.From < 0 || h.Cycle.Length <= 0 || max(h.Cycle.From, h.Cycle.Length) > maxTime):
		return h, nil, errors.New(`"cycle" needs a "from_ns" of 0 or more and a "length_ns" above 0, each under 73 years`)
	case h.Limit != Limit{} && h.Limit.PerSecond < leastLimit:
		return h, nil, errors.New(`"limit" needs a "per_second" of 0.000001 or more`)
	case !h.Global && line.Attribution != "":
		return h, nil, fmt.Errorf(`"attribution" must be "global" or left out, not %.40q`, line.Attribution)
	}
	index, err := h.parseNodes(line.Nodes)
	if err != nil {
		return h, nil, err
	}
	if h.Drifts != nil && len(h.Drifts) != len(h.Nodes) {
		return h, nil, errors.New(`"drifts" must have one number for each node`)
	}
	return h, index, h.parseEdges(line.Edges, index)
}

// decodeHeader looks at the version before any other field, whose type a newer version may have changed.
func decodeHeader(text []byte) (line headerLine, err error) {
	err = json.Unmarshal(text, &line)
	var wrongType *json.UnmarshalTypeError
	switch version, isNumber := whole(string(line.Version)); {
	case err != nil && !errors.As(err, &wrongType):
		return line, notJSON(err)
	case isNumber && version > Version:
		return line, fmt.Errorf("the history has version %d, but this chaos reads up to version %d: upgrade chaos", version, Version)
	case line.Version == nil:
		return line, errors.New(`a history begins with a header such as {"chaos_history":1,"nodes":[...],...}`)
	case !isNumber || version < 1:
		return line, fmt.Errorf(`"chaos_history" must be a number from 1 to %d, not %.40q`, Version, line.Version)
	case err != nil:
		return line, fmt.Errorf("the header's %q cannot be %.40s", wrongType.Field, wrongType.Value)
	}
	return line, nil
}

// unknownInHeader warns of a header field that this version does not know, since a misspelt one can drop a check.
func unknownInHeader(text []byte) (warnings []string) {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&headerLine{}); err != nil {
		return []string{fmt.Sprintf("passed over the header's %.80s", strings.TrimPrefix(err.Error(), "json: "))}
	}
	return nil
}

func (h *Header) parseNodes(list json.RawMessage) (nodeIndex, error) {
	index := nodeIndex{}
	err := eachItem(list, "nodes", `["a","b"]`, MaxNodes, func(name string) error {
		if name == "" {
			return errors.New("a node has an empty name")
		}
		if _, taken := index[name]; taken {
			return fmt.Errorf("two nodes have the name %.64q", name)
		}
		index[name] = Node(len(h.Nodes))
		h.Nodes = append(h.Nodes, name)
		return nil
	})
	if err == nil && len(h.Nodes) == 0 {
		err = errors.New(`"nodes" is empty`)
	}
	return index, err
}

func (h *Header) parseEdges(list json.RawMessage, index nodeIndex) error {
	return eachItem(list, "edges", `[["a","b"]]`, MaxEdges, func(ends [3]*string) error {
		if ends[0] == nil || ends[1] == nil || ends[2] != nil {
			return fmt.Errorf("edge %d does not have two ends", len(h.Edges)+1)
		}
		var edge Edge
		for i := range edge {
			var known bool
			edge[i], known = index[*ends[i]]
			if !known {
				return fmt.Errorf(`an edge ends at %.64q, which is not among "nodes"`, *ends[i])
			}
		}
		if edge[0] == edge[1] {
			return fmt.Errorf("an edge joins %.64q to itself", *ends[0])
		}
		h.Edges = append(h.Edges, edge)
		return nil
	})
}

// eachItem decodes a list an item at a time, so that one past the limit is refused before it fills memory.
func eachItem[T any](list json.RawMessage, field, example string, limit int, use func(T) error) error {
	malformed := fmt.Errorf("the header needs %q, a list such as %s", field, example)
	dec := json.NewDecoder(bytes.NewReader(list))
	if open, err := dec.Token(); err != nil || open != json.Delim('[') {
		return malformed
	}
	for n := 0; dec.More(); n++ {
		if n == limit {
			return fmt.Errorf("more than the limit of %d %s", limit, field)
		}
		var item T
		if dec.Decode(&item) != nil {
			return malformed
		}
		if err := use(item); err != nil {
			return err
		}
	}
	return nil
}

// fold lets the format's own words be typed in any case. Names of nodes stay as they are.
func fold(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

func foldAll(words []string) []string {
	for i, word := range words {
		words[i] = fold(word)
	}
	return words
}
